"""Birth cohorts that think differently, of which the oldest give way to the youngest."""

from dataclasses import replace

import numpy as np
from scipy.special import softmax

from workbench.engine.clock import DAYS
from workbench.engine.scenario import ADULT_AGE
from workbench.worlds.feed.core import FeedState
from workbench.worlds.feed.sections import Cohort

_ROUNDS = 12


class Cohorts:
    """An age is always that at the start of the run, so those who come of age later have one under 18."""

    def __init__(self, world: FeedState) -> None:
        self._world, scenario = world, world.study.scenario
        self._table = sorted(scenario.cohorts, key=lambda cohort: cohort.age)
        self._members = [np.flatnonzero(world.agents.home == group) for group in range(len(world.groups))]
        self._age, self._gone = np.zeros(world.humans), np.zeros(len(self._members), int)
        self._offsets = world.noise.uniform("cohort quota", np.arange(len(self._members)))
        self._due = 0.0
        draws = world.noise.uniform("age", world.everyone)
        for members in self._members:
            quantiles = (np.arange(len(members)) + 0.5) / len(members)
            self._age[members[np.argsort(draws[members])]] = _ages_at(quantiles, self._table)
        self._typical = np.mean(self._lean_at(self._age))
        self.set_leans(world.everyone)
        world.population = replace(world.population, base=self._base_that_gives_the_start())

    def set_leans(self, agents: np.ndarray) -> None:
        self._world.agents.cohort_lean[agents] = self._lean_at(self._age[agents]) - self._typical

    def oldest(self, free: np.ndarray) -> np.ndarray:
        """Those whose turn it is to go, whose places now have the age of the newly adult."""
        world = self._world
        self._due += world.study.scenario.replacement * world.clock.step_length
        leaving = []
        for group, members in enumerate(self._members):
            count = int(self._due * len(members) + self._offsets[group]) - self._gone[group]
            self._gone[group] += count
            movable = members[np.isin(members, free)]
            leaving.append(movable[np.argsort(-self._age[movable], kind="stable")[:count]])
        gone = np.sort(np.concatenate(leaving))
        years = world.step * world.clock.step_length * DAYS[world.clock.unit] / DAYS["year"]
        self._age[gone] = ADULT_AGE - years
        self.set_leans(gone)
        return gone

    def _lean_at(self, ages: np.ndarray) -> np.ndarray:
        """Cohorts younger than any in the table think as its youngest does."""
        return np.interp(ages, [cohort.age for cohort in self._table], [cohort.lean for cohort in self._table])

    def _base_that_gives_the_start(self) -> np.ndarray:
        """A mix of cohorts is less of one mind than its typical member, who must therefore be found by fitting."""
        world, wanted = self._world, self._world.population.base
        scenario, base = world.study.scenario, wanted.copy()
        tilts = np.outer(scenario.cohort_weight * world.agents.cohort_lean, scenario.topic.points)
        for group, members in enumerate(self._members):
            for _ in range(_ROUNDS if len(members) else 0):
                base[group] *= wanted[group] / softmax(np.log(base[group]) + tilts[members], axis=1).mean(axis=0)
        return base / base.sum(axis=1, keepdims=True)


def _ages_at(quantiles: np.ndarray, table: list[Cohort]) -> np.ndarray:
    """Each cohort is spread evenly over the adult part of its ten years."""
    present = [cohort for cohort in table if cohort.size]
    ends = np.cumsum([cohort.size for cohort in present])
    which = np.searchsorted(ends, quantiles * ends[-1])
    middle, size = np.array([(cohort.age, cohort.size) for cohort in present])[which].T
    youngest, oldest = np.maximum(middle - 5, ADULT_AGE), np.maximum(middle + 5, ADULT_AGE)
    return oldest - (oldest - youngest) * (ends[which] - quantiles * ends[-1]) / size
