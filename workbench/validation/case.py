"""A study under audit, with the runs that its checks share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from workbench.calibration.fit.fit import Fit
from workbench.engine.clock import as_moment
from workbench.engine.intervention import Intervention
from workbench.engine.loop import asks_model
from workbench.engine.run import table_of
from workbench.engine.study import Study
from workbench.experiments.intervals import interval
from workbench.experiments.simulate import simulate, with_plan
from workbench.metrics.corpus import SPOKEN
from workbench.metrics.measure import measure, record_for
from workbench.metrics.personal import (
    SPREAD_IS_UNTESTED,
    is_of_story,
    knowing_of,
    stories_of,
    story_measure_in_words,
    story_named_in,
)
from workbench.validation.candidate import Candidate
from workbench.validation.finding import Finding, Uncheckable
from workbench.words import counted
from workbench.worlds.base import described

# How far a change or an effect may grow or shrink and still be the same result; and a level, such as a mean offer.
_FACTOR, _FACTOR_OF_LEVELS = 2, 1.25


@dataclass(eq=False)
class Case:
    study: Study
    metric: str
    thorough: bool = False
    plan: Sequence[Intervention] = ()
    against: Sequence[Intervention] = ()
    """What the control arm has in the plan's place."""
    history: xr.Dataset | None = None
    train_until: Any = None
    """For a fit, the last wave that it saw."""
    fit: Fit | None = None
    reveals: int = 0
    given_run: xr.Dataset | None = None
    shown: int | None = None
    """The replicate that the paper shows, if it shows just one."""
    texts: Sequence[str] = ()
    paraphrases: Sequence[Mapping[str, Any]] = ()
    other_model: str | None = None

    def __post_init__(self) -> None:
        control, treated = (with_plan(self.study, list(plan)) for plan in (self.against, self.plan))
        self._in_the_control = stories_of(control)
        self.stories = self._in_the_control | stories_of(treated)
        # A story brings settings to vary, and a kind of interaction to switch off, whichever arm plants it.
        self.world = described(next((arm for arm in (treated, control) if stories_of(arm)), self.study))
        # Where the world offers other minds and not this one, it treats this one as it does those.
        is_offered = not self.world.minds or self.study.model.mind in self.world.minds
        self.is_live = self.study.model.needs.fresh_answers and is_offered
        quick, thorough = (3, 10) if self.is_live else (20, 60)
        self.replicates = max(thorough if self.thorough else quick, (self.shown or 0) + 1)
        self.few = min(self.replicates, 12 if self.thorough else 5)
        self._results: dict[str, np.ndarray] = {}

    @cached_property
    def candidate(self) -> Candidate:
        """Other worlds have no topic, so there the model is examined on the default one."""
        self.needs_language()
        return Candidate(self.study if self.world.opinions else Study(model=self.study.model))

    @cached_property
    def asks_model(self) -> bool:
        return asks_model(self.study)

    def needs_language(self) -> None:
        if not self.asks_model:
            raise Uncheckable("These agents use no language model.")

    def needs_opinions(self, why: str) -> None:
        if not self.world.opinions:
            raise Uncheckable(f"The {self.study.environment.world} world has no {why}.")

    def without_peers(self) -> Study:
        if self.world.no_interaction is None:
            raise Uncheckable("With this model.mind, this world declares no setting that switches interaction off.")
        return self.study.replace(self.world.no_interaction)

    def run_of(self, study: Study, record: str, replicates: int) -> xr.Dataset:
        probes = {
            name: probe for name, probe in study.evaluation.probes.items() if name == self.metric.partition("=")[0]
        }
        return simulate(study.replace({"simulator.record": record, "evaluation.probes": probes}), replicates=replicates)

    @cached_property
    def run(self) -> xr.Dataset:
        return self.run_of(self.study, "opinions", self.replicates) if self.world.opinions else self.logged

    @cached_property
    def logged(self) -> xr.Dataset:
        return self.run_of(self.study, "everything", self.few if self.world.opinions else self.replicates)

    @cached_property
    def written(self) -> pd.DataFrame:
        """What agents wrote in the first replicate."""
        events = table_of(self.logged.isel(replicate=[0]), "event")
        return events[events["action"].isin(SPOKEN) & (events["text"] != "")]

    def result(self, study: Study | None = None, plan: Sequence[Intervention] | None = None) -> np.ndarray:
        """By replicate: the intervention's effect at the end; or else the metric's change, or its value."""
        study, plan = study or self.study, self.plan if plan is None else plan
        course = self._course(with_plan(study, list(self.against)) if self.against else study)
        if plan or self.against:
            return self._course(with_plan(study, list(plan)))[:, -1] - course[:, -1]
        return course[:, -1] - np.nan_to_num(course[:, 0])

    def _course(self, study: Study) -> np.ndarray:
        if (key := study.model_dump_json()) not in self._results:
            run = self.run_of(study, record_for([self.metric], study), self.replicates)
            self._results[key] = measure(knowing_of(run, self.stories), [self.metric])[self.metric].values
        return self._results[key]

    @property
    def is_level(self) -> bool:
        """Whether the result is a value at the end, since the metric has none at the start."""
        return not (self.plan or self.against) and bool(np.isnan(self._course(self.study)[:, 0]).all())

    @property
    def conclusion(self) -> str:
        mean, low, high = bounds(self.result(), is_drawn=bool(self.study.drawn))
        name, caveat = f"“{self.study.environment.outcomes.get(self.metric, self.metric)}”", ""
        if is_of_story(self.metric):
            name, caveat = f"the {story_measure_in_words(self.metric)}", f" {SPREAD_IS_UNTESTED}"
            if story_named_in(self.metric) not in self._in_the_control:
                caveat = f" The control has no such story.{caveat}"
        what = "The last value of" if self.is_level else "The change in"
        if self.plan or self.against:
            what = "The difference between the two arms in" if self.against else "The intervention's effect on"
        return (
            f"{what} {name} is {mean:+.3f} (95% interval {low:+.3f} to {high:+.3f}, "
            f"{counted(self.replicates, 'replicate')}).{caveat}"
        )

    @property
    def factor(self) -> float:
        return _FACTOR_OF_LEVELS if self.is_level else _FACTOR

    def agrees(self, result: float, usual: float) -> bool:
        """Whether it has the same sign and rough size."""
        return bool(usual and 1 / self.factor <= result / usual <= self.factor)

    def is_clear(self, values: np.ndarray, level: float = 0.95) -> bool:
        _, low, high = bounds(values, level, is_drawn=bool(self.study.drawn))
        return low > 0 or high < 0

    def survives(self, variants: Mapping[str, Study]) -> Finding:
        """A clear result must keep its sign and rough size. An unclear one cannot pass, or noise would earn passes."""
        own, results = self.result(), {name: self.result(study) for name, study in variants.items()}
        if not np.isfinite([own, *results.values()]).all():
            raise Uncheckable(f"{self.metric} is undefined in some runs. Audit another metric.")
        values = "; ".join(f"{name}: {result.mean():+.2f}" for name, result in results.items())
        if not self.is_clear(own):
            held = [not self.is_clear(result, 1 - 0.05 / len(results)) for result in results.values()]
            detail = (
                f"The result, {own.mean():+.2f}, could be zero. The figure is the share of variants in which it still "
                f"could be. {values}."
            )
            return Finding(float(np.mean(held)), None if all(held) else False, detail)
        held = [self.agrees(result.mean(), own.mean()) for result in results.values()]
        detail = (
            f"The share of variants in which the result, {own.mean():+.2f}, keeps its sign, and its size within a "
            f"factor of {self.factor}. It passes only if all do. {values}."
        )
        return Finding(float(np.mean(held)), all(held), detail)

    @cached_property
    def waves(self) -> xr.Dataset:
        """The real waves that the run passes through after its start or its training, each with its `step`."""
        self.needs_opinions("real data of that kind to compare with")
        if self.history is None:
            raise Uncheckable("There is no survey to compare with. Pass one as `history`.")
        history, clock = self.history, self.study.clock
        times = [as_moment(time) for time in history["time"].values]
        alike = isinstance(times[0], str) == isinstance(clock.start, str)
        steps = np.array([clock.step_at(time) if alike else -1 for time in times])
        first = 0 if self.train_until is None else clock.step_at(self.train_until)
        groups = [group for group in history["group"].values if group in self.run["group_name"].values]
        waves = history.assign_coords(step=("time", steps)).sel(group=groups)
        waves = waves.isel(time=(steps > first) & (steps <= self.study.simulator.steps))
        if not waves["n"].sum() or waves.sizes["answer"] != len(self.study.scenario.topic.labels):
            raise Uncheckable(
                "No real wave with these groups and answers falls within the run, after its start. Set "
                "simulator.start to a wave's time, or pass another `history`. A fit is tested only on the waves after "
                "its train_until."
            )
        return waves


def bounds(values: np.ndarray, level: float = 0.95, *, is_drawn: bool = False) -> tuple[float, float, float]:
    found = interval(xr.DataArray(values, dims="replicate"), level, is_drawn=is_drawn)
    return float(found["mean"]), float(found["low"]), float(found["high"])
