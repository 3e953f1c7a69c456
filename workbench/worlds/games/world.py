"""One replicate of a game."""

from typing import Any

import numpy as np
import xarray as xr

from workbench.worlds.games.bargaining import Dictator, Ultimatum
from workbench.worlds.games.crowds import Crowds
from workbench.worlds.games.game import ANYONE, Game
from workbench.worlds.games.milgram import VOLTS, Milgram
from workbench.worlds.games.naming import Naming
from workbench.worlds.games.people import against_people
from workbench.worlds.games.public_goods import PublicGoods
from workbench.worlds.games.settings import GameSettings
from workbench.worlds.toolkit import Description, Setting, Study, WorkbenchError, World, check_size, register

GAMES: dict[str, type[Game]] = {
    "ultimatum": Ultimatum,
    "dictator": Dictator,
    "public-goods": PublicGoods,
    "milgram": Milgram,
    "naming": Naming,
    "crowds": Crowds,
}
_PROMPTS_FOR_A_PERSONA = {"ultimatum": 30, "dictator": 12, "public-goods": 50, "milgram": 120, "naming": 8, "crowds": 5}
_LARGEST_PUNISHING_ROOM = 50
_FITTED = (
    "Choices are fitted to real players', so likeness to those players is no test. The model only predicts how another "
    "wording or persona shifts them: see docs/games.md for how well."
)
_YEARS = {"milgram": 1963, "public-goods": 2008, "naming": 2018, "crowds": 2019}


@register("world", "games")
class Games(World[GameSettings]):
    settings = GameSettings

    def __init__(self, study: Study, replicate: int) -> None:
        super().__init__(study, replicate)
        self.game = GAMES[self.now.game](self)
        self._responses = self.game.responses()
        self._note(self.game.start())

    @staticmethod
    def describe(study: Any) -> Description:
        game = study.environment.game
        return Description(
            title=f"The {game.replace('-', ' ').replace('milgram', 'Milgram')} experiment",
            timed=False,
            sentences={"punish": "punishes agent {other}"},
            alternatives={"environment.prods": (2, 4), "environment.remembered": (6, 12), "environment.room": (8, 16)},
            minds=("distilled", "coded"),
            experiment=game,
            year=_YEARS.get(game),
            against_people=against_people,
        )

    @staticmethod
    def check(study: Study) -> None:
        settings: GameSettings = study.environment  # type: ignore[assignment]
        check_size(study, agents=20_000, steps=500)
        if study.model.needs.positions:
            raise WorkbenchError(
                f"With model.mind={study.model.mind}, agents cannot play games. Set model.mind to distilled or coded."
            )
        if settings.game == "milgram" and study.simulator.steps > len(VOLTS):
            raise WorkbenchError(f"Milgram's machine has {len(VOLTS)} switches. Set simulator.steps to at most that.")
        if settings.sizes == "people" and not settings.reads("environment.sizes"):
            raise WorkbenchError(
                f"No records set the sizes of {settings.game}. Set {Setting('environment.sizes', 'model')}."
            )
        if settings.punishment and (settings.room or 0) > _LARGEST_PUNISHING_ROOM:
            raise WorkbenchError(f"Punishment takes rooms of up to {_LARGEST_PUNISHING_ROOM}. Lower environment.room.")

    @staticmethod
    def workload(study: Study) -> dict[str, float]:
        settings: GameSettings = study.environment  # type: ignore[assignment]
        is_as_played = study.scenario.persona == ANYONE and not (settings.wording or study.scenario.personas)
        if settings.sizes == "people" and (is_as_played or (settings.game == "crowds" and not settings.wording)):
            return {}
        personas = 8 if "{group}" not in study.scenario.persona else 48
        return {"score": _PROMPTS_FOR_A_PERSONA[settings.game] * personas / 2}

    def recollections(self, agents: np.ndarray, question: str) -> list[str]:
        """Their own last choice. A crowd's `choice` is its error, which no one is told."""
        own = np.nan * agents if self.now.game == "crowds" else self._choices[agents]
        did = {"naming": "the new name {:g} times", "milgram": "shocks of up to {:g} volts"}.get(self.now.game, "{:g}")
        lines = ["" if np.isnan(value) else f" In the last round I gave {did.format(value)}." for value in own]
        return [
            f"{me}I took part in a {self.now.game} experiment.{line}\n"
            for me, line in zip(super().recollections(agents, question), lines, strict=True)
        ]

    def advance(self) -> None:
        self._note(self.game.play())

    def _note(self, results: dict[str, Any]) -> None:
        self._choices = np.array(results["choice"])
        self.note(**results)

    def dataset(self) -> xr.Dataset:
        stimulus = self.game.stimulus
        swing, verdict = stimulus.verdict(self._responses)
        dataset = super().dataset().assign_coords(stimulus=np.array(stimulus.levels, float))
        dataset["response"] = ("stimulus", self._responses, {"long_name": f"{stimulus.response} by {stimulus.name}"})
        dataset["room"] = ("agent", self.game.room)
        if not self.planned.model.uses_language:
            verdict = "These are rule-based agents: players follow a textbook rule with assumed numbers."
        if self.now.sizes == "people":
            verdict = _FITTED
        return dataset.assign_attrs(caveat=verdict, swing=swing)
