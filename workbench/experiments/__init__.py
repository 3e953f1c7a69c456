"""Running studies: replicates, paired counterfactuals and sweeps."""

import workbench.worlds  # noqa: F401 - registers the built-in worlds
