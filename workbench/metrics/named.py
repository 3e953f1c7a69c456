"""Any measure of a run by its name, whether built in or registered by the user."""

from collections.abc import Sequence

import xarray as xr

from workbench.engine import registry
from workbench.errors import WorkbenchError, suggest
from workbench.metrics.polarization import OF_EVERYONE, OF_GROUPS, polarization

HEADLINE = ("group_gap", "variance", "bimodality", "mean")


def measure(run: xr.Dataset, names: Sequence[str]) -> xr.Dataset:
    """The named measures over (replicate, step)."""
    check_names(names)
    of_opinions = [name for name in names if name in OF_EVERYONE or name in OF_GROUPS]
    result = polarization(run, measures=of_opinions)[of_opinions] if of_opinions else xr.Dataset()
    for name in set(names) - set(of_opinions):
        values = registry.lookup("metric", name).target(run)
        if not isinstance(values, xr.DataArray) or set(values.dims) != {"replicate", "step"}:
            raise WorkbenchError(
                f"The metric {name!r} must return a DataArray over (replicate, step), such as run.opinion.std('agent')."
            )
        result[name] = values.transpose("replicate", "step")
    return result[list(names)]


def check_names(names: Sequence[str]) -> None:
    known = [*OF_EVERYONE, *OF_GROUPS, *registry.names("metric")]
    for name in set(names) - set(known):
        raise WorkbenchError(f"There is no metric {name!r}. {suggest(name, known)}")


def record_for(names: Sequence[str]) -> str:
    """The least that a run must record for these measures."""
    return "opinions" if all(name in OF_EVERYONE or name in OF_GROUPS for name in names) else "everything"
