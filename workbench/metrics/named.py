"""Any measure of a run by its name, whether built in or registered by the user."""

from collections.abc import Sequence
from typing import Any

import xarray as xr

from workbench.engine import registry
from workbench.errors import WorkbenchError, suggest
from workbench.metrics.language import OF_TEXTS, language
from workbench.metrics.network import OF_ATTENTION, OF_TIES, network
from workbench.metrics.polarization import OF_EVERYONE, OF_FEELINGS, OF_GROUPS, polarization

HEADLINE = ("group_gap", "variance", "bimodality", "mean")
_FAMILIES: list[tuple[Any, list[str]]] = [
    (polarization, [*OF_EVERYONE, *OF_GROUPS, *OF_FEELINGS]),
    (network, [*OF_TIES, *OF_ATTENTION]),
    (language, list(OF_TEXTS)),
]
BUILT_IN = [name for _, names in _FAMILIES for name in names]


def measure(run: xr.Dataset, names: Sequence[str]) -> xr.Dataset:
    """The named measures over (replicate, step). Built-in ones also take what their family takes."""
    check_names(names)
    result = xr.Dataset()
    for family, known in _FAMILIES:
        if wanted := [name for name in names if name in known]:
            result = result.assign(family(run, measures=wanted)[wanted].data_vars)
    for name in set(names) - set(BUILT_IN):
        values = registry.lookup("metric", name).target(run)
        if not isinstance(values, xr.DataArray) or set(values.dims) != {"replicate", "step"}:
            raise WorkbenchError(
                f"The metric {name!r} must return a DataArray over (replicate, step), such as run.opinion.std('agent')."
            )
        result[name] = values.transpose("replicate", "step")
    return result[list(names)]


def check_names(names: Sequence[str]) -> None:
    known = [*BUILT_IN, *registry.names("metric")]
    for name in set(names) & set(BUILT_IN) & set(registry.names("metric")):
        raise WorkbenchError(f"{name!r} is a built-in metric. Register yours under another name, in a fresh kernel.")
    for name in set(names) - set(known):
        raise WorkbenchError(f"There is no metric {name!r}. {suggest(name, known)}")


def record_for(names: Sequence[str]) -> str:
    """The least that a run must record for these measures."""
    return "opinions" if all(name in OF_EVERYONE or name in OF_GROUPS for name in names) else "everything"
