"""What can be done to a society. Each takes `at`, `until` and a target as keyword arguments."""

from workbench.worlds.feed.interventions import Broadcast, Rerank

__all__ = ["Broadcast", "Rerank"]
