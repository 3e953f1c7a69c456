"""One replicate of the commons. It is rule-based: no language model plays a part."""

import numpy as np
import xarray as xr
from pydantic import Field
from scipy.special import expit

from workbench.worlds.toolkit import Description, Settings, Study, WorkbenchError, World, check_size, rate, register

_MAX_AGENT_STEPS = 20_000_000
_CAVEAT = "Theory: these are rules with assumed numbers, fitted to no data. They show what could happen, not what will."


class CommonsSettings(Settings):
    """A theory, in which every number is an assumption. Qualities run from 0 to 1."""

    components = ("readers", "contributors", "ai")
    outcomes = {
        "knowledge": "quality of the community's knowledge",
        "ai_quality": "quality of the AI",
        "readers": "share who read the community",
        "writers": "share of contributors who write",
    }
    at_the_outset = frozenset({"contributors"})
    also_reads = ()

    contributors: float = Field(0.2, gt=0, le=1)
    """The share of people who might write."""
    motive: float = Field(1.0, ge=0)
    """What having everyone for an audience is worth to a writer. Their costs are spread evenly from 0 to 1."""
    devotion: float = Field(0.05, ge=0, le=1)
    """What writing is worth with no audience."""
    ageing: float = rate(0.1)
    """The rate at which knowledge goes out of date, and is replaced by what is being written."""
    training: float = rate(0.2)
    """The rate at which the AI catches up with the knowledge open to it. At 0 there is no AI."""
    convenience: float = 0.1
    """What asking the AI is worth to a reader, beyond its quality."""
    choosiness: float = Field(6.0, ge=0)
    """How sharply readers go for the better source."""
    switching: float = rate(0.3)
    """The rate at which readers choose their source anew."""


@register("world", "commons")
class Commons(World[CommonsSettings]):
    settings = CommonsSettings

    def __init__(self, study: Study, replicate: int) -> None:
        super().__init__(study, replicate)
        count = max(1, round(self.now.contributors * len(self.everyone)))
        self.contributors = self.everyone[:count]
        groups = ["contributor"] * count + ["reader"] * (len(self.everyone) - count)
        self.cast(groups, [f"a {group} in an online knowledge community" for group in groups])
        self._cost = self.noise.uniform("cost", self.contributors)
        self._asks_ai = np.zeros(len(self.everyone), bool)
        self._lift_conditions()
        self._writes = self._who_writes()
        self.knowledge = self._open_to_ai = float(self._writes.mean())
        self.ai_quality = 0.0
        self._note()

    @staticmethod
    def describe(study: Study) -> Description:
        others = {
            "environment.choosiness": (3, 6),
            "environment.switching": (0.1, 0.3),
            "environment.ageing": (0.05, 0.1),
        }
        return Description(timed=True, alternatives=others)

    @staticmethod
    def check(study: Study) -> None:
        check_size(study, agents=1_000_000, steps=10_000)
        if study.scenario.agents * study.simulator.steps * study.simulator.replicates > _MAX_AGENT_STEPS:
            raise WorkbenchError(f"The commons takes up to {_MAX_AGENT_STEPS:,} agent-steps in all. Use fewer.")

    def _lift_conditions(self) -> None:
        count = len(self.everyone)
        self.referral, self.payment = np.zeros(count), np.zeros(count)
        self.withholds, self.walks_out = np.zeros(count, bool), np.zeros(count, bool)

    def prepare(self) -> None:
        super().prepare()
        self._lift_conditions()

    def advance(self) -> None:
        settings, chance = self.now, self.study.clock.chance
        appeal = expit(settings.choosiness * (self.ai_quality + settings.convenience - self.knowledge))
        choosing = self.noise.chance("choose", self.everyone, chance(settings.switching))
        to_ai = self.noise.chance("source", self.everyone, appeal * (settings.training > 0))
        asks_ai = np.where(choosing, to_ai, self._asks_ai)
        self.log("ask the AI", self.everyone[asks_ai & ~self._asks_ai])
        self.log("read the community again", self.everyone[~asks_ai & self._asks_ai])
        self._asks_ai = asks_ai

        writes = self._who_writes()
        self.log("stop writing", self.contributors[self._writes & ~writes])
        self.log("write again", self.contributors[writes & ~self._writes])
        self._writes = writes
        given = writes & ~self.withholds[self.contributors]
        self.ai_quality += chance(settings.training) * (self._open_to_ai - self.ai_quality)
        self.knowledge += chance(settings.ageing) * (writes.mean() - self.knowledge)
        self._open_to_ai += chance(settings.ageing) * (given.mean() - self._open_to_ai)
        self._note()

    def _audience(self) -> float:
        return float(np.where(self._asks_ai, self.referral, 1).mean())

    def _who_writes(self) -> np.ndarray:
        worth = self.now.devotion + self.now.motive * self._audience() + self.payment[self.contributors]
        return (worth > self._cost) & ~self.walks_out[self.contributors]

    def recollections(self, agents: np.ndarray, question: str) -> list[str]:
        habits = np.where(self._asks_ai[agents], "I ask an AI", "I read the community's pages")
        return [
            f"{me}When I have a question, {habit}.\n"
            for me, habit in zip(super().recollections(agents, question), habits, strict=True)
        ]

    def _note(self) -> None:
        writes = np.zeros(len(self.everyone), bool)
        writes[self.contributors] = self._writes
        self.note(knowledge=self.knowledge, ai_quality=self.ai_quality, asks_ai=self._asks_ai, writes=writes)
        self.note(readers=self._audience(), writers=self._writes.mean())

    def dataset(self) -> xr.Dataset:
        return super().dataset().assign_attrs(caveat=_CAVEAT)
