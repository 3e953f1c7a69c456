"""What can be done to a society. Each takes `at`, `until` and a target as keyword arguments."""

from workbench.worlds.commons.interventions import Attribution, Payment, Strike
from workbench.worlds.feed.on_feeds import Broadcast, Downrank, HideCounts, Remove, Rerank
from workbench.worlds.feed.on_people import Ban, Bots, Commit, Contact, Rewire
from workbench.worlds.forum.interventions import Multiverse, Regenerate
from workbench.worlds.interventions import Custom, Set
from workbench.worlds.town.world import Tell

__all__ = [
    "Attribution",
    "Ban",
    "Bots",
    "Broadcast",
    "Commit",
    "Contact",
    "Custom",
    "Downrank",
    "HideCounts",
    "Multiverse",
    "Payment",
    "Regenerate",
    "Remove",
    "Rerank",
    "Rewire",
    "Set",
    "Strike",
    "Tell",
]
