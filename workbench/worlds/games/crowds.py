"""Partisan crowd estimation (Becker, Porter and Centola 2019): rooms of one party revise four estimates."""

from typing import Any

import numpy as np
from scipy.special import expit, logit
from scipy.stats import rankdata

from workbench.worlds.games.game import Decision, Game, Stimulus, Vignette
from workbench.worlds.toolkit import experiment_table

_PARTIES = {"Dem": "Democrat", "Repub": "Republican"}
_PERCENTILES = np.arange(5, 100, 10)
_OWN, _NUMBERS = 40, np.arange(20, 61, 5)
_REVISE = Decision(
    "In a quiz on politics, I am paid for a good estimate of a number. I can answer {options}.\n"
    f"My first estimate was {_OWN}. Four other players' average estimate is {{mean}}. "
    "As {persona}, my new estimate is",
    tuple(map(str, _NUMBERS)),
    lambda mean: [],
    Vignette(
        "In a quiz on politics, Sam is paid for a good estimate of a number.\n"
        f"Sam is {{persona}}, and first guessed {_OWN}. Then Sam learns that the others guessed {{mean}} on average, "
        "and thinks again.",
        f"Is Sam's new guess likely to be below {_OWN}?",
        f"Is Sam's new guess likely to be above {_OWN}?",
    ),
    " {}.",
)


class Crowds(Game):
    """First answers are drawn from the real ones' percentiles. Step 0 is the first of the three rounds."""

    stimulus = Stimulus("the neighbours' mean", (20, 30, 40, 50, 60), "the new estimate")
    usual_room = 35

    def __init__(self, world: Any) -> None:
        super().__init__(world)
        table = experiment_table("partisan-crowds-first-answers").query(f"experiment == {world.now.experiment}")
        table = table.sort_values(["party", "question"])
        self._questions, self._truth = (table[name].to_numpy()[: len(table) // 2] for name in ("question", "truth"))
        self._quantiles = table[[f"p{p}" for p in _PERCENTILES]].to_numpy().reshape(2, len(self._truth), -1)
        self._answers = self._guess("first answer")
        errors = np.abs(self._errors())
        # A lasting trait: those who guessed well are surer of themselves. No one is told the truth.
        self._doubt = np.vstack([(2 * rankdata(errors[m], axis=0) - 1) / len(m) - 1 for m in self.members])
        steps = np.array([1, -1, 6, -6])
        self._neighbours = np.vstack([m[(np.arange(len(m))[:, None] + steps) % len(m)] for m in self.members])

    def cast(self) -> None:
        groups = np.array(list(_PARTIES.values()))[self.room % 2].tolist()
        self.world.cast(groups, [f"a {group}" for group in groups])

    def _guess(self, purpose: str) -> np.ndarray:
        draws = self.world.noise.uniform(purpose, self.everyone, len(self._truth))
        place = np.clip(10 * draws - 0.5, 0, 9 - 1e-9)
        cell = (self.room[:, None] % 2, np.arange(len(self._truth)))
        low, high = (self._quantiles[(*cell, place.astype(int) + up)] for up in (0, 1))
        guesses = low + place % 1 * (high - low)
        if not (wildness := self.world.now.wild_guesses):
            return guesses
        # An exponential tail holds a third as many beyond the 95th percentile as beyond the 85th.
        beyond = np.maximum(np.log(0.05 / np.maximum(np.minimum(draws, 1 - draws), 1e-9)), 0) / np.log(3)
        steps = wildness * beyond * np.sign(draws - 0.5)
        return guesses * (high / low) ** steps if self.world.now.experiment == 1 else guesses + steps * (high - low)

    def _errors(self) -> np.ndarray:
        ratio = self._answers / self._truth
        # A language mind can move away from its neighbours, even past zero.
        return np.log(np.maximum(ratio, 1e-3)) if self.world.now.experiment == 1 else ratio - 1

    def responses(self) -> np.ndarray:
        if self.world.now.sizes == "people":
            weight = (1 - self.world.now.staying) * self._deference().mean()
            moved = _OWN + weight * (np.array(self.stimulus.levels) - _OWN)
        elif self.world.planned.model.uses_language:
            moved = (self.at_each_level(_REVISE, "mean", self.stimulus.levels) @ _NUMBERS).mean(axis=1)
        else:
            moved = _OWN + self.world.now.deference * (np.array(self.stimulus.levels) - _OWN)
        return (moved - _NUMBERS[0]) / np.ptp(_NUMBERS)

    def _weights(self, shown: np.ndarray) -> np.ndarray:
        """The part of the way that each moves. The model's is measured on a case with round numbers."""
        settings = self.world.now
        if settings.sizes == "people":
            return self._weights_of_people(shown)
        if not self.world.planned.model.uses_language:
            return np.clip(settings.deference * (1 + settings.insight * self._doubt), 0, 1)
        means = np.where(shown > self._answers, _NUMBERS[-1], _NUMBERS[0]).ravel()
        chances = self.chances(_REVISE, np.repeat(self.everyone, shown.shape[1]), mean=means)
        chosen = _NUMBERS[self.draw("revise", np.arange(len(means)), chances)]
        return ((chosen - _OWN) / (means - _OWN)).reshape(shown.shape)

    def _deference(self) -> np.ndarray:
        """Each player's, as the wording shifts it. That is measured with the neighbours above, and below."""
        cases = [{"persona": f"a {party}", "mean": mean} for party in _PARTIES.values() for mean in _NUMBERS[[0, -1]]]
        by_party = np.diff(self.shifts(_REVISE, cases, cases).reshape(2, 2))[:, 0] / 2
        return expit(logit(self.world.now.deference) + by_party[self.room % 2])

    def _weights_of_people(self, shown: np.ndarray) -> np.ndarray:
        """Some stay, the more so the nearer they are. The rest move by any part up to twice their deference."""
        settings, distances = self.world.now, np.abs(shown - self._answers) + 1e-9
        usual = np.array([np.median(distances[members], axis=0) for members in self.members])[self.room]
        staying = expit(logit(settings.staying) - settings.surprise * np.log(distances / usual))
        stays, parts = (self.world.noise.uniform(name, self.everyone, shown.shape[1]) for name in ("stay", "move"))
        parts = np.minimum(2 * self._deference()[:, None] * parts, 1) * (1 + settings.insight * self._doubt)
        return np.where(stays < staying, 0, np.minimum(parts, 1))

    def start(self) -> dict[str, Any]:
        errors = self._errors()
        for question, answers in zip(self._questions, self._answers.T, strict=True):
            self.world.log("estimate", self.everyone, value=answers, text=question)
        return {
            "choice": np.abs(errors).mean(axis=1),
            "error": np.abs(errors).mean(),
            "crowd_error": np.abs([errors[members].mean(axis=0) for members in self.members]).mean(),
            "diversity": np.mean([errors[members].std(axis=0, ddof=1) for members in self.members]),
        }

    def play(self) -> dict[str, Any]:
        settings, answers = self.world.now, self._answers
        if settings.social:
            shown = answers[self._neighbours].mean(axis=1)
            answers = answers + self._weights(shown) * (shown - answers)
        rethinks = self.world.noise.uniform("rethink", self.everyone, answers.shape[1]) < settings.second_thoughts
        self._answers = np.where(rethinks, (answers + self._guess("fresh guess")) / 2, answers)
        return self.start()
