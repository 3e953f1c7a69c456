"""Survey histories."""

import xarray as xr

from workbench.files.histories import bundled_history


def history(source: str) -> xr.Dataset:
    """A bundled history, as `share(time, group, answer)` and `n(time, group)`."""
    return bundled_history(source)
