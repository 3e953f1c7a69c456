"""A run's results beside those of people."""

from dataclasses import dataclass

import pandas as pd
import xarray as xr

from workbench.engine.run import require, study_of
from workbench.errors import WorkbenchError
from workbench.files.experiments import experiment_credit
from workbench.worlds.base import described
from workbench.worlds.description import Curve


@dataclass(frozen=True, repr=False)
class Likeness:
    """The result of `wb.measures.against_people`."""

    curves: tuple[Curve, ...]
    responds: bool
    """Whether the agents move with the stimulus as people do, by at least a tenth of the response's range."""
    stimulus: str
    credit: str

    @property
    def distances(self) -> pd.DataFrame:
        """Each figure's distance from people's, and its unit."""
        rows = [(curve.name, curve.distance, curve.unit) for curve in self.curves]
        return pd.DataFrame(rows, columns=["figure", "distance", "unit"]).set_index("figure")

    @property
    def table(self) -> pd.DataFrame:
        """Every point of every figure."""
        parts = {c.name: pd.concat({"agents": c.agents, "people": c.people}, axis=1).sort_index() for c in self.curves}
        return pd.concat(parts, names=["figure", "x"])

    def __repr__(self) -> str:
        lines = [self.distances.round(3).to_string()]
        if self.distances["distance"].isna().any():
            lines.append("NaN: the run lacks some of people's rounds or conditions. Use the preset's settings.")
        return "\n".join([*lines, self.stimulus, f"People: {self.credit}"])


def against_people(run: xr.Dataset) -> Likeness:
    """How far a game's results lie from those of real people, and whether agents react to the stimulus at all.

    Parameters
    ----------
    run
        From `wb.simulate`, or a saved one from `wb.load`.

    Returns
    -------
    Likeness
        `distances` has a row for each figure, `table` every point, and `responds` says whether they heed it.

    Examples
    --------
    >>> import workbench as wb
    >>> run = wb.simulate(wb.study("ultimatum", {"model.mind": "coded"}))
    >>> wb.measures.against_people(run).distances.index.tolist()
    ['share who accept', 'share of offers']
    """
    require(run, "Setting agents beside people")
    world = described(study_of(run))
    if world.against_people is None:
        raise WorkbenchError(
            'This world has no figures from people to set beside its own. The games do: try wb.study("ultimatum").'
        )
    if not {"replicate", "step"} <= set(run.dims) or run.sizes["step"] < 2:
        raise WorkbenchError("Setting agents beside people needs a whole run, with at least one round played.")
    curves, responds = world.against_people(run)
    credit = experiment_credit(world.experiment) if world.experiment else "as the world's author gave them"
    return Likeness(tuple(curves), responds, run.attrs.get("caveat", ""), credit)


def has_people(run: xr.Dataset) -> bool:
    """Whether `against_people` can take it."""
    study = study_of(run)
    return described(study).against_people is not None and study.simulator.record != "shares"
