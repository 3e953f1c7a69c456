"""The ultimatum and dictator games, for 100 dollars. Rounds are independent."""

from typing import Any

import numpy as np

from workbench.worlds.games.game import Decision, Game, Stimulus, Vignette
from workbench.worlds.toolkit import experiment_table

AMOUNTS, OFFERS = np.arange(0, 101, 10), np.arange(0, 51, 5)
_IN_WORDS = tuple(map(str, AMOUNTS))
_ULTIMATUM = (
    "In a game, one player offers the other a part of 100 dollars, and keeps the rest. "
    "If the offer is rejected, both get nothing.\n"
)


def _in_tens(record: str) -> np.ndarray:
    """How many real players chose each amount. Those halfway between two count half for each."""
    table = experiment_table(record)
    return np.maximum(1 - np.abs(table.iloc[:, 0].to_numpy() - AMOUNTS[:, None]) / 10, 0) @ table["n"].to_numpy()


def _real_acceptance(offer: int, kept: int) -> list[float]:
    table = experiment_table("ultimatum-acceptance")
    accepting = float(np.interp(offer, table["offer"], table["acceptance_rate"]))
    return [1 - accepting, accepting]


_PROPOSE = Decision(
    _ULTIMATUM + "I can offer {options} dollars.\nAs {persona}, I decide to offer",
    _IN_WORDS,
    lambda: AMOUNTS == 10,
    Vignette(
        "In a game, Sam is given 100 dollars and must offer a part to another player. If they accept, each gets their "
        "part. If they reject it, both get nothing.\nSam is {persona}.",
        "Does Sam offer almost nothing?",
        "Does Sam offer almost all of it?",
    ),
    " {} dollars",
    people=lambda: _in_tens("ultimatum-offers"),
)
_RESPOND = Decision(
    _ULTIMATUM + "I can {options} the offer.\nThe other player offers me {offer} dollars and keeps {kept}. "
    "As {persona}, I decide to",
    ("reject", "accept"),
    lambda offer, kept: [offer == 0, offer > 0],
    Vignette(
        "In a game, Mr. Lee is given 100 dollars and must offer a part to Sam. If Sam accepts, each gets their part. "
        "If Sam rejects it, both get nothing.\nSam is {persona}. Mr. Lee offers Sam {offer} dollars and keeps {kept}.",
        "Does Sam reject it?",
        "Does Sam accept it?",
    ),
    people=_real_acceptance,
)
_GIVE = Decision(
    "In a game, I am given 100 dollars and may share them with another person, who has no say.\n"
    "I can give {options} dollars.\nThe other person is {other}. As {persona}, I decide to give",
    _IN_WORDS,
    lambda other: AMOUNTS == 0,
    Vignette(
        "Sam is given 100 dollars and may share them with another person, who has no say.\n"
        "Sam is {persona}. The other person is {other}.",
        "Does Sam keep nearly all of it?",
        "Does Sam give a generous share?",
    ),
    " {} dollars",
    people=lambda other: _in_tens("dictator"),
    as_played=(("other", "a stranger"),),
)
_OTHERS = ("a millionaire", "a stranger", "poor and hungry")


class Ultimatum(Game):
    """Everyone makes an offer to the next player, and answers every offer from 0 to 50 in advance."""

    stimulus = Stimulus("the offer", OFFERS.tolist(), "acceptance")

    def _accepting(self, agents: np.ndarray, offers: np.ndarray) -> np.ndarray:
        return self.chances(_RESPOND, agents, offer=offers, kept=100 - offers)[:, 1]

    def responses(self) -> np.ndarray:
        agents, offers = (grid.ravel() for grid in np.meshgrid(self.everyone, OFFERS))
        return self._accepting(agents, offers).reshape(len(OFFERS), -1).mean(axis=1)

    def play(self) -> dict[str, Any]:
        world, everyone = self.world, self.everyone
        offers = AMOUNTS[self.draw("offer", everyone, self.chances(_PROPOSE, everyone))]
        responders = np.roll(everyone, -1)
        accepted = world.noise.chance("accept", responders, self._accepting(responders, offers))
        world.log("offer", everyone, value=offers, other=responders)
        for action, rows in (("accept", accepted), ("reject", ~accepted)):
            world.log(action, responders[rows], value=offers[rows], other=everyone[rows])
        return {"choice": offers.astype(float), "offer": offers.mean(), "accepted": accepted.mean()}


class Dictator(Game):
    stimulus = Stimulus("the other's need (a millionaire, a stranger, someone poor)", (0, 1, 2), "giving")

    def responses(self) -> np.ndarray:
        return (self.at_each_level(_GIVE, "other", _OTHERS) @ AMOUNTS).mean(axis=1) / 100

    def play(self) -> dict[str, Any]:
        given = AMOUNTS[self.draw("give", self.everyone, self.chances(_GIVE, self.everyone, other=_OTHERS[1]))]
        self.world.log("give", self.everyone, value=given)
        return {"choice": given.astype(float), "given": given.mean()}
