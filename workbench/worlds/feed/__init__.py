"""The feed world: people read ranked posts from a network, reconsider, and post."""

from workbench.worlds.feed import interventions, language_minds, rankers, rules, world

__all__ = ["interventions", "language_minds", "rankers", "rules", "world"]
