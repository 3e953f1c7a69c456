"""Evidence with no course over time: an experiment's estimate, and a panel's transitions."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self, cast

import numpy as np
import xarray as xr
from pydantic import BeforeValidator, Field, JsonValue, SerializeAsAny, ValidationError, model_validator
from scipy.special import logit

from workbench.calibration.discrepancy.protocol import Gaussian
from workbench.calibration.emulator.bank import Runs
from workbench.calibration.emulator.regression import Bounded, Emulator, Likelihood
from workbench.calibration.evidence.protocol import Evidence, Series
from workbench.engine import loop, registry
from workbench.engine.clock import Moment
from workbench.engine.fingerprint import fingerprint
from workbench.engine.intervention import Intervention, as_intervention
from workbench.engine.registry import is_own
from workbench.engine.run import assemble
from workbench.engine.study import Study
from workbench.engine.topic import answer_of
from workbench.errors import WorkbenchError
from workbench.experiments.simulate import with_plan
from workbench.metrics.measure import measure, measure_named, record_for
from workbench.metrics.personal import OF_PEOPLE, personal_values, side_by_side
from workbench.section import Section, explain

# Real answers also vary through misreading and mood, which the simulator lacks. This is on the logit scale.
_PANEL_MISFIT = 0.05
Given = Annotated[SerializeAsAny[Intervention], BeforeValidator(as_intervention)]


class Experiment(Section):
    """A real experiment's result, as evidence for `wb.calibrate`: alone, or beside a history as its `experiments`.

    Examples
    --------
    >>> import workbench as wb
    >>> feed = wb.interventions.Rerank("chronological", at=1990)
    >>> wb.Experiment(intervention=feed, metric="group_gap", measured_at=1992, estimate=-0.02, se=0.01).se
    0.01

    A field experiment treats a few users, and may report only that it found next to nothing:

    >>> away = wb.interventions.Deactivate(share=0.05)
    >>> null = wb.Experiment(
    ...     intervention=away, metric="issue_polarization", measured_at=35, among="treated", standardised=True,
    ...     bound=0.03, se=0.015,
    ... )
    """

    intervention: Given
    """What the experiment did, on the history's time axis."""
    metric: str
    """What it measured."""
    measured_at: Moment
    """When it measured that."""
    estimate: float | None
    """Treated less control, in the metric's units."""
    se: float = Field(gt=0)
    """The estimate's standard error."""
    bound: float | None = Field(None, gt=0)
    """In place of `estimate`, where all that is known is that it was nearer to zero than this."""
    among: Literal["everyone", "treated"] = "everyone"
    """Whom it measured. "treated" takes the intervention's targets, beside the same people left untreated."""
    standardised: bool = False
    """Whether the figures are in standard deviations of the metric among people in the control."""
    against: Given | None = None
    """What the control got, if anything."""
    overrides: dict[str, JsonValue] = {}
    """Settings that held where it was run, by dotted key."""
    name: str = Field("", max_length=100)
    """The study that it is from. `fit.leave_one_out` leaves out all the figures with one name together."""

    def __init__(self, /, **settings: Any) -> None:
        try:
            super().__init__(**({"estimate": None} if "bound" in settings else {}) | settings)
        except ValidationError as error:
            raise explain(error, "Experiment") from None

    @model_validator(mode="after")
    def _check_result(self) -> Self:
        if (self.estimate is None) == (self.bound is None):
            raise ValueError("give either an `estimate`, or a `bound` on its size.")
        return self

    def arms(self, study: Study) -> tuple[Study, Study]:
        study = study.replace(self.overrides)
        measure_named(self.metric, with_plan(study, self.intervention))
        steps = study.clock.step_at(self.measured_at)
        if steps <= max(self.intervention.start_step(study.clock), 0):
            raise WorkbenchError(
                f"measured_at={self.measured_at} must come after the first wave and the intervention's `at`."
            )
        shared = study.replace({"simulator.steps": steps, "simulator.record": record_for([self.metric], study)})
        control, treated = with_plan(shared, self.against or []), with_plan(shared, self.intervention)
        loop.check(control)
        loop.check(treated)
        return control, treated


@dataclass(frozen=True)
class Estimates(Evidence):
    """Numbers with independent normal errors, whose simulated twins are one variable of the bank."""

    number: int
    """Its place among the estimates that share a bank."""

    @property
    def variable(self) -> str:
        return f"reading_{self.number}"

    @property
    def bound(self) -> float | None:
        """For a single number: all that is known is that it was within this of its value here."""
        return None

    @property
    def training_size(self) -> int:
        return len(self.observed.values)

    def summaries(self, bank: xr.Dataset) -> np.ndarray:
        if not np.isfinite(bank[self.variable]).all():
            raise WorkbenchError("An experiment's metric is undefined in some runs. Use more agents or another metric.")
        return bank[self.variable].values

    def likelihood(self, emulator: Emulator, observed: Gaussian | None = None) -> Likelihood:
        real = self.observed
        if self.bound is not None and abs((observed or real).values[0] - real.values[0]) < self.bound:
            return Bounded(emulator, real.values, np.diag(real.noise), self.bound)
        return super().likelihood(emulator, observed)


@dataclass(frozen=True)
class Trial(Estimates):
    experiment: Experiment

    @property
    def bound(self) -> float | None:
        return self.experiment.bound

    @property
    def observed(self) -> Gaussian:
        return Gaussian(np.arange(1), np.array([self.experiment.estimate or 0.0]), np.array([[self.experiment.se**2]]))

    def key(self) -> Any:
        given = self.experiment
        plans = [plan for plan in (given.intervention, given.against) if plan]
        used = [use for plan in plans for use in [*plan.uses(), ("metric", given.metric)] if use in registry.entries]
        own = [fingerprint(type(plan)) for plan in plans if is_own(type(plan))]
        design = given.model_dump(mode="json", exclude={"estimate", "se", "bound", "name"})
        return [self.number, design, registry.fingerprints(used), own]

    def read(self, study: Study, replicate: int, runs: Runs) -> dict[str, np.ndarray]:
        given = self.experiment
        arms = [(arm, runs.of(arm, replicate)) for arm in given.arms(study)]
        control, treated = side_by_side(*(assemble(arm, [run.dataset]) for arm, run in arms))
        if given.among == "everyone":
            before, after = (measure(arm, [given.metric])[given.metric].values[0, -1] for arm in (control, treated))
        else:
            targets = arms[1][1].targets
            before, after = (self._of_people(arm).sel(agent=targets).mean().item() for arm in (control, treated))
        unit = self._of_people(control).std().item() if given.standardised else 1.0
        return {self.variable: np.array([(after - before) / unit if unit else np.nan])}

    def _of_people(self, run: xr.Dataset) -> xr.DataArray:
        metric = self.experiment.metric
        values = personal_values(run, metric)
        if values is None and "agent" not in getattr(values := run.get(metric), "dims", ()):
            raise WorkbenchError(
                f"{metric} is a measure of a whole society. With among='treated' or standardised=True, use one "
                f"that each person has: mean, affective_polarization, {', '.join(OF_PEOPLE)}, or one of a story."
            )
        return cast(xr.DataArray, values).isel(step=-1)


@dataclass(frozen=True)
class Panel(Estimates):
    """The share of people who gave the same answer in successive training waves."""

    steps: tuple[tuple[int, int], ...]
    stayed: tuple[float, ...]
    followed: tuple[float, ...]

    @classmethod
    def of(cls, series: Series, number: int) -> "Panel | None":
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
        return cls(number, pairs, tuple(stayed), tuple(followed)) if used else None

    @property
    def observed(self) -> Gaussian:
        n = np.array(self.followed)
        share = (np.array(self.stayed) + 0.5) / (n + 1)
        return Gaussian(np.arange(len(n)), logit(share), np.diag(1 / (n * share * (1 - share)) + _PANEL_MISFIT**2))

    def key(self) -> Any:
        return [self.number, "panel", self.steps]

    def read(self, study: Study, replicate: int, runs: Runs) -> dict[str, np.ndarray]:
        topic, run = study.scenario.topic, runs.of(study.replace({"simulator.record": "opinions"}), replicate).dataset
        answers = answer_of(topic.to_position(run["opinion"].values[:, : study.scenario.agents]), len(topic.labels))
        stayed = np.array([(answers[before] == answers[after]).sum() for before, after in self.steps])
        return {self.variable: logit((stayed + 0.5) / (answers.shape[1] + 1))}
