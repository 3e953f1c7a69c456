"""The repeated public goods game of Herrmann, Thöni and Gächter (2008), in steps of five tokens."""

from typing import Any

import numpy as np

from workbench.worlds.games.game import Decision, Game, Stimulus, Vignette

ENDOWMENT, MULTIPLIER, FINE = 20, 1.6, 3
AMOUNTS = np.arange(0, ENDOWMENT + 1, 5)
_RULES = (
    "In each round of a game, every player gets 20 tokens and may put some into a common pot. "
    "The pot grows by 60% and is shared equally.\n"
)
_CHOICE = "I can put in {options} tokens.\n"
_ENDING = "As {persona}, I decide to put in"


def _near(target: float) -> np.ndarray:
    return np.exp(-(((AMOUNTS - target) / 4) ** 2))


_FIRST = Decision(
    _RULES + _CHOICE + _ENDING,
    tuple(map(str, AMOUNTS)),
    lambda: _near(10),
    Vignette(_RULES + "Sam is {persona}.", "Does Sam put in little?", "Does Sam put in a lot?"),
    " {} tokens",
)
_AGAIN = Decision(
    _RULES + _CHOICE + "Last round the others put in about {others} tokens each.{fined} " + _ENDING,
    _FIRST.options,
    lambda others, fined, told: _near(0.85 * others + 7 * bool(fined)),
    Vignette(
        _RULES + "Sam is {persona}. Last round each of the others put in {others} of their 20 tokens.{told}",
        "Does Sam respond by putting in little?",
        "Does Sam respond by putting in a lot?",
    ),
    _FIRST.spoken,
)
_PUNISH = Decision(
    _RULES + "I can {options} another player. Punishing costs me 1 token and them 3.\n"
    "I put in {own} tokens and this player put in {theirs}. As {persona}, I decide to",
    ("spare", "punish"),
    lambda own, theirs: [1, theirs < own],
    Vignette(
        _RULES + "A player can pay 1 token to take 3 from another.\n"
        "Sam is {persona}. Sam put in {own} tokens, and Mr. Lee put in {theirs}.",
        "Does Sam leave Mr. Lee alone?",
        "Does Sam punish Mr. Lee?",
    ),
)
_FINED = " I was punished for what I put in."
_TOLD_FINED = " Sam was punished for what Sam put in."


class PublicGoods(Game):
    stimulus = Stimulus("what the others put in", AMOUNTS.tolist(), "the contribution")
    usual_room = 4

    def __init__(self, world: Any) -> None:
        super().__init__(world)
        self._seen: np.ndarray | None = None
        self._fined = np.zeros(len(self.everyone), bool)

    def responses(self) -> np.ndarray:
        return (self.at_each_level(_AGAIN, "others", AMOUNTS.tolist(), fined="", told="") @ AMOUNTS).mean(
            axis=1
        ) / ENDOWMENT

    def play(self) -> dict[str, Any]:
        everyone, size = self.everyone, np.bincount(self.room)[self.room]
        if self._seen is None:
            chances = self.chances(_FIRST, everyone)
        else:
            fined, told = (np.where(self._fined, sentence, "") for sentence in (_FINED, _TOLD_FINED))
            chances = self.chances(_AGAIN, everyone, others=self._seen, fined=fined, told=told)
        given = AMOUNTS[self.draw("contribute", everyone, chances)]
        self.world.log("contribute", everyone, value=given)
        pot = np.bincount(self.room, given)[self.room]
        self._seen = AMOUNTS[np.rint((pot - given) / (size - 1) / 5).astype(int)]
        paid, fined = self._punish(given) if self.world.now.punishment else np.zeros((2, len(everyone)))
        self._fined = fined > 0
        earnings = ENDOWMENT - given + MULTIPLIER * pot / size - paid - FINE * fined
        return {"choice": given.astype(float), "contribution": given.mean(), "earnings": earnings.mean()}

    def _punish(self, given: np.ndarray) -> np.ndarray:
        """How often each punishes, and is punished."""
        pairs = [(a, b) for members in self.members for a in members for b in members if a != b]
        agents, others = np.transpose(pairs)
        chances = self.chances(_PUNISH, agents, own=given[agents], theirs=given[others])
        does = self.world.noise.chance("punish", agents << 20 | others, chances[:, 1])
        self.world.log("punish", agents[does], other=others[does])
        return np.array([np.bincount(side[does], minlength=len(given)) for side in (agents, others)])
