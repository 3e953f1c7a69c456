"""Evidence beyond survey trends: an experiment's estimate, and a panel's transitions."""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
import xarray as xr
from pydantic import BeforeValidator, Field, SerializeAsAny, ValidationError
from scipy.special import logit

from workbench.calibration.emulator import Emulator, Likelihood
from workbench.calibration.target import Target
from workbench.engine import loop, registry
from workbench.engine.clock import Moment
from workbench.engine.fingerprint import fingerprint
from workbench.engine.intervention import Intervention, as_intervention
from workbench.engine.registry import is_own
from workbench.engine.run import assemble
from workbench.engine.section import Section, explain
from workbench.engine.study import Study
from workbench.engine.topic import answer_of
from workbench.errors import WorkbenchError
from workbench.experiments.simulate import with_plan
from workbench.metrics.named import check_names, measure, record_for

# Real answers also vary through misreading and mood, which the simulator lacks. This is on the logit scale.
_PANEL_MISFIT = 0.05


class Experiment(Section):
    """A real experiment's result, as evidence for `wb.calibrate`. Pass a list of them as its `experiments`.

    Examples
    --------
    >>> import workbench as wb
    >>> feed = wb.interventions.Rerank("chronological", at=1990)
    >>> wb.Experiment(intervention=feed, metric="group_gap", measured_at=1992, estimate=-0.02, se=0.01).se
    0.01
    """

    intervention: Annotated[SerializeAsAny[Intervention], BeforeValidator(as_intervention)]
    """What the experiment did, on the history's time axis."""
    metric: str
    """What it measured, over the whole society."""
    measured_at: Moment
    """When it measured that."""
    estimate: float
    """Treated less control, in the metric's units."""
    se: float = Field(gt=0)
    """The estimate's standard error."""

    def __init__(self, /, **settings: Any) -> None:
        try:
            super().__init__(**settings)
        except ValidationError as error:
            raise explain(error, "Experiment") from None

    def key(self) -> Any:
        used = [use for use in [*self.intervention.uses(), ("metric", self.metric)] if use in registry.entries]
        own = fingerprint(type(self.intervention)) if is_own(type(self.intervention)) else ""
        return [self.model_dump(mode="json", exclude={"estimate", "se"}), registry.fingerprints(used), own]

    def arms(self, study: Study) -> tuple[Study, Study]:
        check_names([self.metric], study)
        steps = study.clock.step_at(self.measured_at)
        if steps <= max(self.intervention.start_step(study.clock), 0):
            raise WorkbenchError(
                f"measured_at={self.measured_at} must come after the first wave and the intervention's `at`."
            )
        control = study.replace({"simulator.steps": steps, "simulator.record": record_for([self.metric], study)})
        loop.check(treated := with_plan(control, self.intervention))
        return control, treated

    def read(self, study: Study, replicate: int, run: xr.Dataset) -> np.ndarray:
        runs = [assemble(arm, [loop.Replicate(arm, replicate).finished()]) for arm in self.arms(study)]
        control, treated = (measure(each, [self.metric])[self.metric].values[0, -1] for each in runs)
        return np.array([treated - control])

    def observed(self) -> tuple[np.ndarray, np.ndarray]:
        return np.array([self.estimate]), np.array([self.se**2])


@dataclass(frozen=True)
class Panel:
    """The share of people who gave the same answer in successive training waves."""

    steps: tuple[tuple[int, int], ...]
    stayed: tuple[float, ...]
    followed: tuple[float, ...]

    @classmethod
    def of(cls, series: Target) -> "Panel | None":
        if "transitions" not in series.history:
            return None
        # The last training wave's transitions lead into a held-out one.
        tables = np.nan_to_num(series.history["transitions"].values[: series.waves - 1])
        steps = np.round(series.elapsed / series.study.simulator.step_length).astype(int).tolist()
        used = [wave for wave, table in enumerate(tables) if table.sum() > 0]
        if any(steps[wave] == steps[wave + 1] for wave in used):
            raise WorkbenchError("Two panel waves fall within one step. Lower simulator.step_length.")
        pairs = tuple((steps[wave], steps[wave + 1]) for wave in used)
        stayed, followed = np.trace(tables[used], axis1=1, axis2=2), tables[used].sum(axis=(1, 2))
        return cls(pairs, tuple(stayed), tuple(followed)) if used else None

    def key(self) -> Any:
        return ["panel", self.steps]

    def read(self, study: Study, replicate: int, run: xr.Dataset) -> np.ndarray:
        topic = study.scenario.topic
        answers = answer_of(topic.to_position(run["opinion"].values[:, : study.scenario.agents]), len(topic.labels))
        stayed = np.array([(answers[before] == answers[after]).sum() for before, after in self.steps])
        return logit((stayed + 0.5) / (answers.shape[1] + 1))

    def observed(self) -> tuple[np.ndarray, np.ndarray]:
        n = np.array(self.followed)
        share = (np.array(self.stayed) + 0.5) / (n + 1)
        return logit(share), 1 / (n * share * (1 - share)) + _PANEL_MISFIT**2


@dataclass(frozen=True)
class Estimates:
    """Numbers with independent normal errors, whose simulated twins are one variable of the bank."""

    variable: str
    values: np.ndarray
    variances: np.ndarray

    @property
    def training_size(self) -> int:
        return len(self.values)

    def summaries(self, runs: xr.Dataset) -> np.ndarray:
        if not np.isfinite(runs[self.variable]).all():
            raise WorkbenchError("An experiment's metric is undefined in some runs. Use more agents or another metric.")
        return runs[self.variable].values

    def likelihood(self, emulator: Emulator, observed: np.ndarray | None = None) -> Likelihood:
        values = self.values if observed is None else observed
        return Likelihood(emulator, np.arange(len(values)), values, np.diag(self.variances), None)

    def imagine(self, summaries: np.ndarray, discrepancy: float, random: np.random.Generator) -> np.ndarray:
        return random.normal(summaries, np.sqrt(self.variances))
