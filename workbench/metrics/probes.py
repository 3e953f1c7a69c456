"""What agents answered when probed."""

import numpy as np
import pandas as pd
import xarray as xr

from workbench.engine.run import require, study_of, table_of, trait_of
from workbench.errors import WorkbenchError, check_known, suggest

_KEYS = ["name", "replicate", "step", "agent"]


def probes(run: xr.Dataset, name: str | None = None) -> pd.DataFrame:
    """Agents' answers to a study's probes: a row for each agent and each step at which they were asked.

    `answer` is drawn from their chances, or is what they wrote. `value` is the chance of yes, or the expected point
    of a scale. `wobble`, from 0 to 1, is the most that one order or wording alone would have moved their chances.
    With a probe's `name`, each of its options has a column of chances too.

    Parameters
    ----------
    run
        From `wb.simulate`, or a saved one from `wb.load`.
    name
        One probe; by default, all.

    Returns
    -------
    pandas.DataFrame
        Those rows.

    Examples
    --------
    >>> import workbench as wb
    >>> probes = {"trust": {"question": "Do you trust AI?", "sample": 2}}
    >>> study = wb.study("commons", {"model.language": "smollm2-135m", "evaluation.probes": probes})
    >>> len(wb.measures.probes(wb.simulate(study)))
    2
    """
    rows = _rows(run, name)
    value = (rows["value"] * rows["chance"]).groupby([rows[key] for key in _KEYS]).sum(min_count=1)
    table = rows[rows["drawn"]].set_index(_KEYS).assign(value=value)[["answer", "value", "wobble"]]
    if name is not None and rows["chance"].notna().any():
        chances = rows.pivot(index=_KEYS, columns="answer", values="chance")[list(rows["answer"].unique())]
        table = table.join(chances.add_prefix("p(").add_suffix(")"))
    table = table.reset_index().rename(columns={"name": "probe"})
    table.insert(4, "group", trait_of(run, "group", table))
    return table


def probe_metric(run: xr.Dataset, metric: str) -> xr.DataArray:
    """The mean value of a probe, or with "name=option" the mean chance of that option. NaN where no one was asked."""
    name, _, option = metric.partition("=")
    table, column = probes(run, name), f"p({option})" if option else "value"
    if len(table) and (column not in table or table[column].isna().all()):
        options = [f"{name}={each[2:-1]}" for each in table.columns if each.startswith("p(")]
        advice = suggest(metric, options) if options else "Read its answers with wb.measures.probes."
        raise WorkbenchError(f"{metric!r} is not a number. {advice}")
    means = table.groupby(["replicate", "step"])[column if len(table) else "value"].mean().astype(float).to_xarray()
    grid = {dim: np.atleast_1d(run[dim].values) for dim in ("replicate", "step")}
    means = means.reindex(grid).assign_coords(time=("step", np.atleast_1d(run["time"].values)))
    return means.assign_attrs(long_name=f"{study_of(run).evaluation.probes[name].question} {option}".strip())


def as_opinions(run: xr.Dataset, name: str) -> xr.Dataset:
    """The drawn answers to a yes-no or scale probe, in the shape that measures of polarization take."""
    rows = _rows(run, name)
    if rows["value"].isna().all():
        raise WorkbenchError(f"The answers to {name!r} have no order. Polarization needs a yes-no or scale probe.")
    drawn = rows[rows["drawn"]]
    drawn = drawn.assign(membership=pd.Index(run["group_name"].values).get_indexer(trait_of(run, "group", drawn)))
    opinion, membership = (drawn.set_index(_KEYS[1:])[column].to_xarray() for column in ("value", "membership"))
    scale = rows.drop_duplicates("value").sort_values("value")
    coords = {
        "group_name": run["group_name"].values,
        "answer": scale["value"].to_numpy(),
        "time": run["time"].sel(step=opinion["step"]),
    }
    return xr.Dataset({"opinion": opinion, "membership": membership.fillna(-1)}, coords, run.attrs)


def _rows(run: xr.Dataset, name: str | None) -> pd.DataFrame:
    require(run, "Reading probes")
    asked = study_of(run).evaluation.probes
    if not asked or "probe_name" not in run:
        raise WorkbenchError(
            'No one was probed in this run. Add {"evaluation.probes.NAME": {"question": "..."}} to its study.'
        )
    if name is not None:
        check_known("probe", [name], asked)
    rows = table_of(run, "probe")
    return rows if name is None else rows[rows["name"] == name]
