"""A run's results beside those of people."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd
import xarray as xr

from workbench.engine.report import Figure, Report
from workbench.engine.result import Result, result_of
from workbench.engine.run import require, study_of
from workbench.engine.study import Study
from workbench.errors import WorkbenchError
from workbench.files.experiments import experiment_credit
from workbench.worlds.base import described
from workbench.worlds.description import Curve


@dataclass(frozen=True, repr=False, eq=False)
class Likeness(Result):
    """The result of `wb.measures.against_people`."""

    run: xr.Dataset
    kind = "likeness"

    @property
    def curves(self) -> Sequence[Curve]:
        """Each figure, of agents and of people."""
        return self._compared[0]

    @property
    def responds(self) -> bool:
        """Whether the agents move with the stimulus as people do, by at least a tenth of the response's range."""
        return self._compared[1]

    @property
    def finding(self) -> str:
        """That, in words."""
        moves = "move the same way as people, if not always as far" if self.responds else "do not move as people do"
        return f"When what they are shown changes, these agents {moves}."

    @cached_property
    def _compared(self) -> tuple[Sequence[Curve], bool]:
        compare = described(study_of(self.run)).against_people
        assert compare is not None
        return compare(self.run)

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

    def report(self) -> Report:
        """How near the agents come to people."""
        world, distances = described(study_of(self.run)), self.distances
        lacking = "A blank distance means that the run lacks some of people's rounds or conditions. Use the preset's."
        credit = experiment_credit(world.experiment) if world.experiment else "as the world's author gave them"
        return Report(
            f"{world.title}: agents beside people",
            self.finding,
            "Coming near people in one game does not make agents a substitute for them.",
            notes=[lacking if distances["distance"].isna().any() else "", self.run.attrs.get("caveat", "")],
            tables={"Distance from people": distances},
            figures=[Figure("against_people", self.run, name) for name in distances.index],
            data={"data": self.table.reset_index()},
            credits=[f"People: {credit}"],
        )

    def replay(self) -> "Likeness":
        return Likeness(result_of(self.run).replay())

    @property
    def studies(self) -> list[Study]:
        return [study_of(self.run)]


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
    return Likeness(run)


def has_people(run: xr.Dataset) -> bool:
    """Whether `against_people` can take it."""
    study = study_of(run)
    return described(study).against_people is not None and study.simulator.record != "shares"
