"""Interventions on what feeds show."""

from typing import Any

import numpy as np
from pydantic import Field, JsonValue

from workbench.engine.intervention import Intervention
from workbench.engine.registry import check_options
from workbench.engine.study import Study
from workbench.errors import WorkbenchError
from workbench.progress import caution
from workbench.worlds.feed.core import FeedState
from workbench.worlds.feed.state import NONE

MAX_MESSAGE = 2000
PLACEBO = "The library opens at nine on weekdays and at ten on Saturdays."


def position_of(study: Study, opinion: float | None) -> float | None:
    if opinion is None:
        return None
    topic = study.scenario.topic
    position = float(topic.to_position(opinion))
    if abs(position) > 1:
        raise WorkbenchError(
            f"opinion={opinion:g} is off the scale, which runs from {topic.first_code} ({topic.labels[0]}) to "
            f"{topic.first_code + len(topic.labels) - 1} ({topic.labels[-1]})."
        )
    return position


class _InFeed(Intervention):
    world = "feed"


class Rerank(_InFeed):
    """Change how feeds are ranked.

    Examples
    --------
    >>> import workbench as wb
    >>> study = wb.study("echo-chamber", {"model.mind": "coded", "simulator.steps": 10})
    >>> plan = wb.interventions.Rerank("chronological", at=5)
    >>> effect = wb.counterfactual(study, plan, replicates=2)
    """

    menu_label = "Change the ranking"
    main_field = "ranker"
    ranker: str
    """What orders their feeds from then on."""
    options: dict[str, JsonValue] = {}
    """Keyword arguments of the ranker."""

    @classmethod
    def first_try(cls, study: Any) -> dict[str, Any]:
        return {"ranker": "chronological"}

    def uses(self) -> list[tuple[str, str]]:
        return [*super().uses(), ("ranker", self.ranker)]

    def check(self, study: Study) -> None:
        check_options("ranker", self.ranker, self._options(study))
        if self.ranker == "demote-hostile" and getattr(study.environment, "words", None) is None:
            caution("No post in this study is hostile, so none is demoted. Use public-square, or environment.words={}.")

    def apply(self, world: FeedState, agents: np.ndarray) -> None:
        world.conditions.rankers.append((agents, self.ranker, self._options(world.study)))

    def placebo(self) -> "Rerank":
        """The same people's feeds in random order. Its effect is that of losing the old ranker at all."""
        return Rerank(**dict(self) | {"ranker": "random", "options": {}})

    def _options(self, study: Any) -> dict[str, Any]:
        unchanged = self.ranker == study.environment.ranker
        return (study.environment.ranker_options if unchanged else {}) | self.options


class Broadcast(_InFeed):
    """Put a message at the top of the targets' feeds. Agents that use a language model read its words.

    Examples
    --------
    >>> import workbench as wb
    >>> study = wb.study("echo-chamber", {"model.mind": "coded", "simulator.steps": 10})
    >>> plan = wb.interventions.Broadcast("Taxes are too high.", opinion=7, at=5)
    >>> effect = wb.counterfactual(study, plan, replicates=2)
    >>> bool(effect.summary().loc["mean", "mean"] > 0)
    True
    """

    menu_label = "Broadcast a message"
    main_field = "message"
    message: str = Field(min_length=1, max_length=MAX_MESSAGE)
    """Its words."""
    opinion: float | None = None
    """Where it stands on the topic's scale. Agents that use no language model need this."""

    @classmethod
    def first_try(cls, study: Any) -> dict[str, Any]:
        middle = None if study.model.uses_language else float(study.scenario.topic.to_scale(0))
        # One of the posts that come with the workbench, so a first try needs no model.
        message = "It's clear both sides have legitimate points that we all need to consider."
        return {"message": message, "opinion": middle}

    def check(self, study: Study) -> None:
        if position_of(study, self.opinion) is None and not study.model.uses_language:
            raise WorkbenchError(
                f"With model.mind={study.model.mind}, agents cannot read. Give the Broadcast an `opinion` on the "
                "topic's scale, or set model.mind to distilled or live. A placebo needs one of those two."
            )

    def begin(self, world: FeedState, agents: np.ndarray) -> np.ndarray:
        if len(agents):
            text, position = world.mind.take_in(self.message, position_of(world.study, self.opinion))
            platform = np.array([NONE])
            world.notes[id(self)] = world.posts.add(platform, NONE, position, text)
            world.log_posts("broadcast", platform, world.notes[id(self)])
        return agents

    def apply(self, world: FeedState, agents: np.ndarray) -> None:
        if len(agents):
            world.conditions.pinned.append((agents, np.repeat(world.notes[id(self)], len(agents))))

    def placebo(self, message: str = PLACEBO) -> "Broadcast":
        """The same broadcast, to the same people, with irrelevant words.

        It still takes a place in the feed, so its effect is that of showing anything at all. Only agents that use a
        language model can read it.
        """
        return Broadcast(**dict(self) | {"message": message, "opinion": None})


class Remove(_InFeed):
    """Take the targets' posts out of every feed. The conditions on the posts combine.

    Examples
    --------
    >>> import workbench as wb
    >>> study = wb.study("echo-chamber", {"model.mind": "coded", "simulator.steps": 10})
    >>> plan = wb.interventions.Remove(above=5)
    >>> effect = wb.counterfactual(study, plan, replicates=2)
    >>> bool(effect.summary().loc["mean", "mean"] < 0)
    True
    """

    menu_label = "Remove posts"
    above: float | None = None
    """Only posts whose opinion is above this."""
    below: float | None = None
    """Only posts whose opinion is below this. If `above` is higher, either will do: both extremes."""
    containing: str | None = None
    """Only posts with these letters, in any case."""

    @classmethod
    def first_try(cls, study: Any) -> dict[str, Any]:
        topic = study.scenario.topic
        return {"above": float(topic.to_scale(1)) - 0.5, "below": topic.first_code + 0.5}

    def check(self, study: Study) -> None:
        if self.containing is not None and not study.model.uses_language:
            raise WorkbenchError(
                f"With model.mind={study.model.mind}, posts have no words. Use `above` or `below`, not `containing`."
            )

    def apply(self, world: FeedState, agents: np.ndarray) -> None:
        world.conditions.penalties.append((self._flagged(world, agents), np.inf))

    def _flagged(self, world: FeedState, agents: np.ndarray) -> np.ndarray:
        posts = world.posts
        opinion = world.study.scenario.topic.to_scale(posts.position).round(4)
        above, below = -np.inf if self.above is None else self.above, np.inf if self.below is None else self.below
        flagged = (opinion > above) & (opinion < below) if above < below else (opinion > above) | (opinion < below)
        if self.containing is not None:
            has_words = [self.containing.casefold() in text.casefold() for text in world.mind.texts]
            flagged &= np.array([*has_words, False])[posts.text]
        # Aimed at everyone, it covers bots too.
        return flagged & (np.isin(posts.author, agents) if self.is_targeted else posts.author >= 0)


class Downrank(Remove):
    """Move the targets' posts down every feed. The conditions on the posts combine.

    Examples
    --------
    >>> import workbench as wb
    >>> study = wb.study("echo-chamber", {"model.mind": "coded", "simulator.steps": 10})
    >>> plan = wb.interventions.Downrank(3, above=5)
    >>> effect = wb.counterfactual(study, plan, replicates=2)
    """

    menu_label = "Downrank posts"
    main_field = "places"
    places: int = Field(3, ge=0)
    """How many places down the ranking."""

    def apply(self, world: FeedState, agents: np.ndarray) -> None:
        world.conditions.penalties.append((self._flagged(world, agents), self.places))


class HideCounts(_InFeed):
    """Hide like counts from the targets. Rankers still see them.

    Examples
    --------
    >>> import workbench as wb
    >>> study = wb.study("echo-chamber", {"model.mind": "coded", "simulator.steps": 10})
    >>> plan = wb.interventions.HideCounts(share=0.5)
    >>> effect = wb.counterfactual(study, plan, replicates=2)
    """

    kind = "hide-counts"
    menu_label = "Hide like counts"

    def apply(self, world: FeedState, agents: np.ndarray) -> None:
        world.conditions.counts_hidden[agents] = True


class HideReposts(_InFeed):
    """Show the targets no reposts. What others write themselves still reaches them.

    Examples
    --------
    >>> import workbench as wb
    >>> study = wb.study("public-square", {"model.mind": "coded", "simulator.steps": 10})
    >>> effect = wb.counterfactual(study, wb.interventions.HideReposts(), replicates=2)
    >>> bool(effect.summary(["reposts_seen"]).loc["reposts_seen", "high"] < 0)
    True
    """

    kind = "hide-reposts"
    menu_label = "Hide reposts"

    def apply(self, world: FeedState, agents: np.ndarray) -> None:
        world.conditions.hidden.append((agents, None))
