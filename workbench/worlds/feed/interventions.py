"""What an experimenter can do to the feed world."""

from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import Field, JsonValue

from workbench.engine.intervention import Intervention
from workbench.engine.registry import check_options
from workbench.engine.study import Study
from workbench.errors import WorkbenchError
from workbench.worlds.feed.state import NONE

if TYPE_CHECKING:
    from workbench.worlds.feed.world import FeedWorld

MAX_MESSAGE = 2000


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


class Rerank(Intervention):
    """Order the targets' feeds with another ranker."""

    kind = "rerank"
    main_field = "ranker"
    ranker: str
    """Its name."""
    options: dict[str, JsonValue] = {}
    """Keyword arguments of the ranker."""

    def uses(self) -> list[tuple[str, str]]:
        return [*super().uses(), ("ranker", self.ranker)]

    def check(self, study: Study) -> None:
        check_options("ranker", self.ranker, self._options(study))

    def apply(self, world: "FeedWorld", agents: np.ndarray) -> None:
        world.conditions.rankers.append((agents, self.ranker, self._options(world.study)))

    def _options(self, study: Any) -> dict[str, Any]:
        unchanged = self.ranker == study.environment.ranker
        return (study.environment.ranker_options if unchanged else {}) | self.options


class Broadcast(Intervention):
    """Put a message at the top of the targets' feeds. A language mind reads its words."""

    kind = "broadcast"
    main_field = "message"
    message: str = Field(min_length=1, max_length=MAX_MESSAGE)
    """Its words."""
    opinion: float | None = None
    """Where it stands on the topic's scale. Minds without language need this."""

    def check(self, study: Study) -> None:
        if position_of(study, self.opinion) is None and study.model.mind not in ("live", "distilled"):
            raise WorkbenchError(
                f"The {study.model.mind} mind cannot read. Give the Broadcast an `opinion` on the topic's scale, "
                "or use the distilled or live mind."
            )

    def begin(self, world: "FeedWorld", agents: np.ndarray) -> np.ndarray:
        if len(agents):
            text, position = world.mind.take_in(self.message, position_of(world.study, self.opinion))
            platform = np.array([NONE])
            world.notes[id(self)] = world.posts.add(platform, NONE, position, text)
            world.log_posts("broadcast", platform, world.notes[id(self)])
        return agents

    def apply(self, world: "FeedWorld", agents: np.ndarray) -> None:
        if len(agents):
            world.conditions.pinned.append((agents, np.repeat(world.notes[id(self)], len(agents))))
