"""The feed world's `environment` section."""

from typing import Literal, Self

from pydantic import Field, JsonValue, NonNegativeInt, model_validator

from workbench.engine.section import Section, duration, rate
from workbench.engine.study import Settings


class Graph(Section):
    """The user's own network. `workbench.on_network` makes one from a file or a networkx graph."""

    ties: tuple[tuple[NonNegativeInt, NonNegativeInt], ...]
    """Pairs of agents: the first follows the second."""
    groups: tuple[str, ...] | None = None
    """Each agent's group."""
    opinions: tuple[float, ...] | None = None
    """Each agent's starting opinion, in the scale's units."""
    names: tuple[str, ...] | None = None
    """Each agent's name in the source."""


class FeedSettings(Settings):
    """Where agents meet."""

    components = ("personas", "network", "ranker", "choice")
    at_the_outset = frozenset({"network", "graph", "follows", "homophily", "shortcuts", "memory"})

    outcomes = {
        "group_gap": "gap between groups",
        "variance": "variance of opinion",
        "bimodality": "bimodality",
        "mean": "mean opinion",
    }

    network: Literal["blocks", "small-world", "preferential", "complete"] = "blocks"
    """Who follows whom at the start."""
    graph: Graph | None = None
    """Your own network, in place of that."""
    follows: int = Field(8, ge=0, le=200)
    """How many accounts each person follows at the start."""
    homophily: float = Field(0.6, ge=0, le=1)
    """The share of ties sought within one's own group; the rest ignore groups."""
    shortcuts: float = Field(0.1, ge=0, le=1)
    """The share of a small world's ties that go to anyone at all."""
    ranker: str = "engagement"
    """What orders the feed."""
    ranker_options: dict[str, JsonValue] = {}
    """Keyword arguments of the ranker."""
    feed_size: int = Field(3, ge=1, le=50)
    """How many posts a feed shows."""
    candidates: int = Field(10, ge=1, le=200)
    """How many of the newest posts from followed accounts the ranker considers."""
    recommended: int = Field(3, ge=0, le=200)
    """How many posts from random strangers it also considers."""
    post_lifetime: float = duration(3.0)
    """How long a post or repost can be shown."""
    memory: int = Field(1, ge=0, le=20)
    """How many posts people remember: the top one from each of the last times they reconsidered."""
    posting: float = rate(0.3)
    """The rate of posting. At most one post is written in a step."""
    visiting: float = rate(0.5)
    """The rate of visits, in which people like, repost, reply and follow. At most one is made in a step."""
    liking: float = Field(0.6, ge=0, le=1)
    """The highest chance of liking a post."""
    reposting: float = Field(0.3, ge=0, le=1)
    """The chance, in a visit, of reposting a post one has liked."""
    replying: float = Field(0.1, ge=0, le=1)
    """The chance, in a visit, of replying to the post one agrees with least."""
    following: float = Field(0.05, ge=0, le=1)
    """The chance, in a visit, of following a stranger whose post one has liked."""
    unfollowing: float = Field(0.05, ge=0, le=1)
    """The chance, in a visit, of dropping an account that brought a post one disagrees with."""
    social_proof: float = 0.5
    """How much a post's visible likes add to its appeal."""
    learning: float = Field(0.2, ge=0, le=1)
    """How far one visit moves a person's view of what others think, and their warmth."""
    silence: float = Field(0.5, ge=0)
    """How much people hold back from posting when they think others disagree."""

    @model_validator(mode="after")
    def _check_graph(self) -> Self:
        if self.graph and any(source == target for source, target in self.graph.ties):
            raise ValueError("graph.ties has an agent who follows themselves. Remove that tie.")
        return self

    def reads(self, key: str) -> bool:
        return True

    def uses(self) -> list[tuple[str, str]]:
        return [*super().uses(), ("ranker", self.ranker)]
