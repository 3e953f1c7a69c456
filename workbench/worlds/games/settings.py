"""The games' `environment` section."""

from typing import Annotated, Literal

from pydantic import Field

from workbench.worlds.toolkit import Settings

_OUTCOMES = {
    "ultimatum": {"offer": "mean offer, of 100", "accepted": "share of offers accepted"},
    "dictator": {"given": "mean amount given, of 100"},
    "public-goods": {"contribution": "mean contribution, of 20", "earnings": "mean earnings"},
    "milgram": {"obedient": "share who gave this shock"},
    "naming": {"adoption": "share of the uncommitted who use the new name"},
    "crowds": {
        "error": "error of individuals",
        "crowd_error": "error of a room's mean",
        "diversity": "SD within a room",
    },
}
_FROM_PEOPLE = {"sizes", "wording", "shift"}
_OWN = {
    "ultimatum": _FROM_PEOPLE,
    "dictator": _FROM_PEOPLE,
    "public-goods": {"room", "punishment", "wording"},
    "milgram": {"prods", "wording"},
    "naming": {"room", "committed", "remembered"},
    "crowds": {"room", "experiment", "social", "deference", "insight", "second_thoughts"}
    | {"staying", "surprise", "wild_guesses", *_FROM_PEOPLE},
}
_FROM_THE_POPULATION = tuple(f"scenario.{name}" for name in ("groups", "population", "period", "persona", "personas"))


class GameSettings(Settings):
    """An experiment. A step is a round, or one of Milgram's switches."""

    components = ("players", "rules")
    at_the_outset = frozenset({"game", "room", "committed", "remembered", "experiment", *_FROM_PEOPLE})
    also_reads = (*Settings.also_reads, *_FROM_THE_POPULATION)

    game: Literal["ultimatum", "dictator", "public-goods", "milgram", "naming", "crowds"] = "ultimatum"
    """Which game is played."""
    sizes: Literal["model", "people"] = "model"
    """Ultimatum, dictator and crowds: with `model`, the model makes the choices. With `people`, players choose as real
    ones did, and the model only shifts that."""
    wording: str = Field("", max_length=500)
    """A sentence added to what the model is told of each decision. The player is called Sam."""
    shift: float = Field(1.4, ge=0)
    """With `sizes: people`: people's change in log-odds for each unit of the model's. Fitted to the 3B model."""
    room: int | None = Field(None, ge=2)
    """How many play together. By default 4 for public goods, 24 for naming and 35 for crowds."""
    punishment: bool = False
    """Public goods: whether players may pay 1 to take 3 from another."""
    prods: int = Field(4, ge=0, le=10)
    """Milgram: how often the experimenter urges on someone who refuses a switch."""
    committed: tuple[Annotated[float, Field(ge=0, lt=1)], ...] = Field((0.25,), min_length=1)
    """Naming: the share of a room who always use the new name. The rooms take these in turn."""
    remembered: int = Field(12, ge=1, le=30)
    """Naming: how many partners' names a player remembers."""
    experiment: int = Field(1, ge=1, le=2)
    """Crowds: the experiment of Becker, Porter and Centola whose questions and first answers are used."""
    social: bool = True
    """Crowds: whether people see the mean of their four neighbours' answers."""
    deference: float = Field(0.3, ge=0, le=1)
    """Crowds, with rule-based agents or `sizes: people`: the part of the way that people move toward that mean."""
    insight: float = Field(0.0, ge=-1, le=1)
    """Crowds, with rule-based agents or `sizes: people`: how much less the accurate move, and how much more the
    inaccurate."""
    second_thoughts: float = Field(0.0, ge=0, le=1)
    """Crowds: the chance, in a round, of averaging one's answer with a fresh guess."""
    staying: float = Field(0.25, gt=0, lt=1)
    """Crowds, `sizes: people`: the chance of not moving, at the usual distance from the neighbours' mean."""
    surprise: float = 0.0
    """Crowds, `sizes: people`: how much its log-odds fall with the logarithm of that distance."""
    wild_guesses: float = Field(0.0, ge=0, le=10)
    """Crowds: how far first answers pass the real 5th and 95th percentiles. At 1 they thin out as within them."""

    @property
    def outcomes(self) -> dict[str, str]:
        return _OUTCOMES[self.game]

    def reads(self, key: str) -> bool:
        section, name = [*key.split("."), ""][:2]
        if section == "environment":
            return name in {"world", "game", *_OWN.get(self.game, ())}
        return super().reads(key) and not (self.game in ("naming", "crowds") and key.startswith(_FROM_THE_POPULATION))
