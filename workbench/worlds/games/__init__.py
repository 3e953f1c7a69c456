"""The games world: classic experiments, with agents in the subjects' place."""
