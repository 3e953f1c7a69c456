"""What every game has: decisions that are scored, rooms, and a stimulus that people respond to."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import comb, expit, logit, softmax

from workbench.worlds.games.settings import GameSettings
from workbench.worlds.toolkit import World, listed, log_chances, yes_odds

LEAST_SWING = 0.1
ANYONE = "an adult"


class Vignette(NamedTuple):
    """A decision as a chat model meets it: told of a player called Sam, and asked both ways round."""

    text: str
    """It holds {persona} and the situation's blanks."""
    toward_first: str
    """A yes-no question whose yes points to the first option."""
    toward_last: str


@dataclass(frozen=True)
class Decision:
    """`prompt` holds {options}, {persona} and the situation's blanks. What varies comes last, to be read least."""

    prompt: str
    options: tuple[str, ...]
    rule: Callable[..., Any]
    """The coded mind's weight for each option, given the situation."""
    story: Vignette
    spoken: str = " {}"
    """How an option continues the prompt."""
    people: Callable[..., Any] | None = None
    """Real players' weight for each option, given the situation."""
    as_played: tuple[tuple[str, Any], ...] = ()
    """What real players' situation always was, of those blanks that they never saw vary."""


class Stimulus(NamedTuple):
    """As `name` goes through its levels, people's `response` goes up (direction 1) or down (-1)."""

    name: str
    levels: Sequence[float]
    response: str
    direction: int = 1

    def verdict(self, responses: np.ndarray) -> tuple[float, str]:
        """How far a straight line through the responses, which run from 0 to 1, moves the way that people do."""
        swing = float(np.polyfit(self.levels, responses, 1)[0] * np.ptp(self.levels))
        what = "goes against" if swing * self.direction <= -LEAST_SWING else "responds to"
        what = "ignores" if abs(swing) < LEAST_SWING else what
        text = f"The model {what} the stimulus: from the least to the most of {self.name}, {self.response} moves by"
        text += f" {swing:+.2f} of its range."
        if what != "responds to":
            text += " Any likeness to people is a coincidence."
        return swing * self.direction, text


def shifted(weights: Any, by: float) -> np.ndarray:
    """The nearest chances whose mean, from 0 at the first option to 1 at the last, has log-odds higher by so much.

    Examples
    --------
    >>> shifted([1, 1], np.log(3)).round(3)
    array([0.25, 0.75])
    """
    logs, places = np.log(np.asarray(weights, float) + 1e-9), np.linspace(0, 1, len(weights))
    wanted = np.clip(expit(logit(softmax(logs) @ places) + by), 1e-6, 1 - 1e-6)
    tilt = brentq(lambda tilt: softmax(logs + tilt * places) @ places - wanted, -1000, 1000)
    return softmax(logs + tilt * places)


class Game:
    stimulus: ClassVar[Stimulus]
    usual_room: ClassVar[int] = 2

    def __init__(self, world: World[GameSettings]) -> None:
        self.world, self.everyone = world, world.everyone
        self.rooms = max(1, len(self.everyone) // (world.now.room or self.usual_room))
        self.room = self.everyone * self.rooms // len(self.everyone)
        self.members = np.split(self.everyone, np.flatnonzero(np.diff(self.room)) + 1)
        self.cast()
        self._known: dict[Any, np.ndarray] = {}

    def cast(self) -> None:
        self.world.cast_population()

    def start(self) -> dict[str, Any]:
        """The outcomes at step 0, with each agent's `choice`."""
        blank = dict.fromkeys(self.world.now.outcomes, np.nan)
        return blank | {"choice": np.full(len(self.everyone), np.nan)}

    def play(self) -> dict[str, Any]:
        """The same after a round."""
        raise NotImplementedError

    def responses(self) -> np.ndarray:
        """The players' mean response, from 0 to 1, to each level of the stimulus."""
        raise NotImplementedError

    def chances(self, decision: Decision, agents: np.ndarray, **situation: Any) -> np.ndarray:
        """Over (agent, option). Each situation is put to the model once."""
        columns = [np.broadcast_to(values, len(agents)).tolist() for values in situation.values()]
        cases = list(zip(self.world.roster["persona"].to_numpy()[agents], *columns, strict=True))
        new = [case for case in dict.fromkeys(cases) if (decision, case) not in self._known]
        blanks = [dict(zip(situation, case[1:], strict=True)) for case in new]
        situations = [filled | {"persona": case[0]} for case, filled in zip(new, blanks, strict=True)]
        if self.world.now.sizes == "people" and decision.people:
            as_played = [filled | dict(decision.as_played) | {"persona": ANYONE} for filled in blanks]
            shifts = self.shifts(decision, situations, as_played)
            found = [shifted(decision.people(**filled), by) for filled, by in zip(blanks, shifts, strict=True)]
        elif self.world.planned.model.uses_language:
            found = list(self._of_the_model(decision, situations, self.world.now.wording))
        else:
            weights = [np.array(decision.rule(**filled), float) for filled in blanks]
            found = [row / row.sum() for row in weights]
        self._known |= {(decision, case): row for case, row in zip(new, found, strict=True)}
        return np.reshape([self._known[decision, case] for case in cases], (len(agents), len(decision.options)))

    def shifts(
        self, decision: Decision, situations: list[dict[str, Any]], as_played: list[dict[str, Any]]
    ) -> np.ndarray:
        """In log-odds, how far each situation, with the study's wording, moves the mean choice from real players'."""
        settings, shifts = self.world.now, np.zeros(len(situations))
        new = [row for row, each in enumerate(situations) if settings.wording or each != as_played[row]]
        if new and self.world.planned.model.uses_language:
            places = np.linspace(0, 1, len(decision.options))
            now = self._of_the_model(decision, [situations[row] for row in new], settings.wording) @ places
            then = self._of_the_model(decision, [as_played[row] for row in new], "") @ places
            shifts[new] = settings.shift * (logit(now) - logit(then))
        return shifts

    def _of_the_model(self, decision: Decision, situations: list[dict[str, Any]], wording: str) -> np.ndarray:
        return self.world.reader.pick(chat=self._asked, plain=self._scored)(decision, situations, wording)

    def _scored(self, decision: Decision, situations: list[dict[str, Any]], wording: str) -> np.ndarray:
        """With the options listed both ways."""
        orders = (decision.options, decision.options[::-1])
        prompts = [decision.prompt.format(options=listed(order), **each) for each in situations for order in orders]
        prompts = [f"I am Sam. {wording}\n{prompt}" for prompt in prompts] if wording else prompts
        logs = log_chances(self.world.model, prompts, [decision.spoken.format(o) for o in decision.options])
        return softmax(logs.reshape(len(situations), 2, len(decision.options)).mean(axis=1), axis=1)

    def _asked(self, decision: Decision, situations: list[dict[str, Any]], wording: str) -> np.ndarray:
        """A chat model compares better than it picks a number. So it gives the mean, and the spread is binomial."""
        text, *questions = decision.story
        told = [f"{text.format(**each)} {wording}" if wording else text.format(**each) for each in situations]
        messages = [f"{story} {asked} Answer yes or no." for story in told for asked in questions]
        share = expit(np.diff(yes_odds(self.world.model, messages).reshape(-1, 2)) / 2)
        steps = np.arange(len(decision.options))
        return comb(steps[-1], steps) * share**steps * (1 - share) ** steps[::-1]

    def at_each_level(self, decision: Decision, name: str, levels: Sequence[Any], **fixed: Any) -> np.ndarray:
        """Over (level, agent, option), in one batch."""
        agents = np.tile(self.everyone, len(levels))
        chances = self.chances(decision, agents, **{name: np.repeat(levels, len(self.everyone))}, **fixed)
        return chances.reshape(len(levels), len(self.everyone), -1)

    def draw(self, purpose: str, agents: np.ndarray, chances: np.ndarray) -> np.ndarray:
        return self.world.noise.choice(purpose, agents, chances)

    def partners(self) -> np.ndarray:
        """Pairs within each room. In a room of odd size, one is left with themselves."""
        partner, draws = self.everyone.copy(), self.world.noise.uniform("pairing", self.everyone)
        for members in self.members:
            first, second = members[np.argsort(draws[members])][: len(members) // 2 * 2].reshape(2, -1)
            partner[first], partner[second] = second, first
        return partner
