"""What people feel about others, and what they think others think."""

import numpy as np
import pandas as pd
import xarray as xr

from workbench.errors import WorkbenchError

NEEDS = ("own_group_warmth", "other_group_warmth", "perceived")


def affective_polarization(run: xr.Dataset) -> xr.DataArray:
    """Warmth toward one's own group less warmth toward others"""
    return _mean(run, run["own_group_warmth"] - run["other_group_warmth"])


def norm_gap(run: xr.Dataset) -> xr.DataArray:
    """Perceived mean opinion less the true one"""
    return _mean(run, run["perceived"]) - _mean(run, run["opinion"])


def misperception(run: xr.Dataset) -> xr.DataArray:
    """Mean size of each person's error about the mean opinion"""
    return _mean(run, abs(run["perceived"] - _mean(run, run["opinion"])))


def _mean(run: xr.Dataset, values: xr.DataArray) -> xr.DataArray:
    values = values.astype(float)
    return values.weighted(run["weight"]).mean("agent") if "weight" in run else values.mean("agent")


def constraint(answers: pd.DataFrame) -> float:
    """How consistent people's answers are across questions, as Cronbach's alpha.

    Incomplete rows are left out. Code every question in the same direction first.

    Parameters
    ----------
    answers
        Numbers, with NaN where there is no answer.

    Returns
    -------
    float
        1 where the answers move together perfectly, and about 0 where they are unrelated.

    Examples
    --------
    >>> import workbench as wb
    >>> import pandas as pd
    >>> wb.measures.constraint(pd.DataFrame({"guns": [1, 2, 3], "abortion": [1, 2, 3]}))
    1.0
    """
    table = pd.DataFrame(answers).dropna().astype(float)
    if table.shape[1] < 2:
        raise WorkbenchError("Constraint compares questions, so the table needs at least two columns.")
    totals, items = table.sum(axis=1).to_numpy(), table.shape[1]
    if len(totals) < 2 or np.ptp(totals) == 0:
        return np.nan
    return float(items / (items - 1) * (1 - table.var().sum() / totals.var(ddof=1)))
