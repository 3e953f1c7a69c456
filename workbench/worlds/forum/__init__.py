"""The forum world: a community is peopled from a few members, and writes threads under its rules."""
