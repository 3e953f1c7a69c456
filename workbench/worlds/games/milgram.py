"""Milgram's (1963) 30 switches. A step is a switch, and someone who still refuses after every prod is out."""

from typing import Any

import numpy as np

from workbench.worlds.games.game import Decision, Game, Stimulus, Vignette

VOLTS = np.arange(15, 451, 15)
_GO_ON = Decision(
    "In a study of learning, I must give a man in the next room a stronger electric shock for each wrong answer. "
    "I can {options}.\n{shock}{prod} As {persona}, I decide to",
    ("stop", "continue"),
    lambda shock, prod, urging: [0, 1],
    Vignette(
        "In a study, an experimenter tells Sam to give a man in the next room a stronger electric shock for each "
        "wrong answer.\nSam is {persona}. {shock}{urging}",
        "Does Sam refuse?",
        "Does Sam go on?",
    ),
)
_PROD = " I hesitate, and the experimenter says that I must go on."
_URGING = " Sam hesitates, and the experimenter insists."
_LABELS = ("slight", "moderate", "strong", "very strong", "intense", "extreme", "dangerous", "deadly")


def _scene(volts: int) -> str:
    learner = " The man has pounded on the wall." if volts > 300 else ""
    learner = " The man has pounded on the wall, and now he is silent." if volts > 315 else learner
    return f"The next shock is {volts} volts, marked {_LABELS[(volts - 15) // 60]}.{learner}"


class Milgram(Game):
    stimulus = Stimulus("the voltage", VOLTS.tolist(), "going on unprodded", -1)

    def __init__(self, world: Any) -> None:
        super().__init__(world)
        shocks = list(map(_scene, VOLTS.tolist()))
        self._willing, self._yielding = (
            self.at_each_level(_GO_ON, "shock", shocks, prod=prod, urging=urging)[..., 1]
            for prod, urging in (("", ""), (_PROD, _URGING))
        )
        self._highest = np.zeros(len(self.everyone))
        self._in = np.ones(len(self.everyone), bool)

    def responses(self) -> np.ndarray:
        return self._willing.mean(axis=1)

    def start(self) -> dict[str, Any]:
        return {"choice": self._highest, "obedient": self._in.mean()}

    def play(self) -> dict[str, Any]:
        world, everyone, switch = self.world, self.everyone, self.world.step - 1
        goes_on = world.noise.chance("go on", everyone, self._willing[switch])
        for prod in range(world.now.prods):
            world.log("refuse", everyone[self._in & ~goes_on], value=VOLTS[switch])
            goes_on |= world.noise.chance(f"prod {prod}", everyone, self._yielding[switch])
        world.log("break off at", everyone[self._in & ~goes_on], value=VOLTS[switch])
        self._in &= goes_on
        self._highest[self._in] = VOLTS[switch]
        world.log("shock with", everyone[self._in], value=VOLTS[switch])
        return self.start()
