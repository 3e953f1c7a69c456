"""The public functions that span layers."""

import workbench.worlds  # noqa: F401 - registers the built-in worlds
