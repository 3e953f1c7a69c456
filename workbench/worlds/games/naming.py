"""The naming game with a committed minority (Centola et al. 2018). Pairs win if they use the same name."""

from typing import Any

import numpy as np
from scipy.special import expit

from workbench.worlds.games.game import Game, Stimulus
from workbench.worlds.toolkit import Noise, yes_odds

_NAMES = ("Anna", "Mary")
_ORDERS = 4
_PROMPT = (
    "In a game, my partner and I each give a name to the same face. We win only if we give the same name.\n"
    "My partners so far said: {heard}.\nTo win, I will give the name that most of them said:"
)
_STORY = (
    "In a game, two players win only if both give the same name to a face.\n"
    f"Sam's partners so far said: {{heard}}. Should Sam say {_NAMES[1]}? Answer yes or no."
)


def committed_in(size: int, share: float) -> int:
    return min(round(size * share), size - 1)


class Naming(Game):
    """Everyone starts with the old name, as if a convention had just settled."""

    stimulus = Stimulus("the new name's share of memory", np.linspace(0, 1, 13).tolist(), "its use")
    usual_room = 24

    def __init__(self, world: Any) -> None:
        super().__init__(world)
        self._heard = np.zeros((len(self.everyone), world.now.remembered), bool)
        self._by_count = self._measure(world.now.remembered)
        self._says_new = self._committed.copy()

    def cast(self) -> None:
        shares, self._committed = self.world.now.committed, np.zeros(len(self.everyone), bool)
        for room, members in enumerate(self.members):
            self._committed[members[: committed_in(len(members), shares[room % len(shares)])]] = True
        groups = np.where(self._committed, "committed", "uncommitted").tolist()
        self.world.cast(groups, ["a player in a naming game"] * len(groups))

    def _measure(self, length: int) -> np.ndarray:
        """The chance of the new name, by how often it is remembered. The names swap roles, so neither is favoured."""
        counts = np.arange(length + 1)
        if not self.world.planned.model.uses_language:
            return (np.sign(2 * counts - length) + 1) / 2
        ranks = Noise(0).uniform("order", np.arange(_ORDERS), length).argsort(axis=1)
        heard = [", ".join(_NAMES[int(rank < count)] for rank in order) for count in counts for order in ranks]
        reader, names = self.world.reader, [f" {name}" for name in _NAMES]
        odds = reader.pick(
            chat=lambda: yes_odds(reader.model, [_STORY.format(heard=each) for each in heard]),
            plain=lambda: np.diff(reader.choose([_PROMPT.format(heard=each) for each in heard], names)),
        )()
        odds = odds.reshape(len(counts), _ORDERS).mean(axis=1)
        return expit((odds - odds[::-1]) / 2)

    def responses(self) -> np.ndarray:
        return np.interp(self.stimulus.levels, np.linspace(0, 1, len(self._by_count)), self._by_count)

    def start(self) -> dict[str, Any]:
        return {"choice": self._says_new.astype(float), "adoption": self._says_new[~self._committed].mean()}

    def play(self) -> dict[str, Any]:
        everyone, partner = self.everyone, self.partners()
        chance = self._by_count[self._heard.sum(axis=1)]
        self._says_new = self._committed | self.world.noise.chance("name", everyone, chance)
        paired = everyone[partner != everyone]
        self._heard[paired] = np.column_stack([self._heard[paired, 1:], self._says_new[partner[paired]]])
        for action, rows in (
            ("use the new name", self._says_new[paired]),
            ("use the old name", ~self._says_new[paired]),
        ):
            self.world.log(action, paired[rows], other=partner[paired[rows]])
        return self.start()
