"""What can be done to a society. Each takes `at`, `until` and a target as keyword arguments."""

from workbench.worlds.feed.interventions.on_feeds import Broadcast, Downrank, HideCounts, Remove, Rerank
from workbench.worlds.feed.interventions.on_people import Ban, Bots, Commit, Contact, Rewire
from workbench.worlds.feed.interventions.on_rules import Custom, Set

__all__ = [
    "Ban",
    "Bots",
    "Broadcast",
    "Commit",
    "Contact",
    "Custom",
    "Downrank",
    "HideCounts",
    "Remove",
    "Rerank",
    "Rewire",
    "Set",
]
