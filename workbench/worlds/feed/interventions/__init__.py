"""What an experimenter can do to the feed world. Importing this registers each kind."""

from workbench.worlds.feed.interventions import on_feeds, on_people, on_rules

__all__ = ["on_feeds", "on_people", "on_rules"]
