"""A run: replicates joined in one flat dataset that says how it was made."""

import functools
import json
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from workbench.engine import registry, result  # noqa: F401 - gives every run its `report`
from workbench.engine.intervention import Intervention
from workbench.engine.scenario import resolved_groups
from workbench.engine.study import Study, stored_study
from workbench.errors import Setting, WorkbenchError
from workbench.files import migrations

LISTS = ("event", "tie", "probe")
# These have no replicate dimension, unless they differ between replicates.
_SHARED = ("group", "persona", "name", "bot", "room", "base_share")


def assemble(study: Study, replicates: Sequence[xr.Dataset]) -> xr.Dataset:
    replicates = _with_the_same_groups(replicates)
    first = replicates[0]
    variables: dict[Any, Any] = {}
    for name, variable in {name: each.variables[name] for each in replicates for name in each.data_vars}.items():
        parts = [each.variables[name].values if name in each else _blank(variable, each) for each in replicates]
        if name in _SHARED and all(np.array_equal(parts[0], part) for part in parts[1:]):
            variables[name] = variable
        elif variable.dims[0] in LISTS:
            variables[name] = as_it_is(variable.dims, np.concatenate(parts) if parts[1:] else parts[0], variable.attrs)
        else:
            variables[name] = (("replicate", *variable.dims), np.stack(parts), variable.attrs)
    for dim in LISTS:
        if dim in first.dims:
            counts = [replicate.sizes[dim] for replicate in replicates]
            variables[f"{dim}_replicate"] = (dim, np.repeat(np.arange(len(counts), dtype=np.int32), counts))
    time = ("step", study.clock.times(first.sizes["step"] - 1))
    run = xr.Dataset(variables, {"replicate": np.arange(len(replicates)), **first.coords.variables, "time": time})
    run.attrs = {
        "format_version": migrations.RESULTS,
        "kind": "run",
        "workbench_version": version("society-workbench"),
        "study": as_recorded(study, len(replicates)).model_dump_json(),
        "extensions": json.dumps(study.extensions()),
        "model_sha256": "",
        **first.attrs,
    }
    if cautions := [line for each in replicates for line in each.attrs.get("cautions", "").splitlines()]:
        run.attrs["cautions"] = "\n".join(dict.fromkeys(cautions))
    return run


def as_recorded(study: Study, replicates: int) -> Study:
    """With the groups that its survey gave it written out."""
    resolved: dict[str, Any] = {"simulator.replicates": replicates}
    if study.environment.reads("scenario.wave"):
        resolved["scenario.groups"] = {name: g.model_dump() for name, g in resolved_groups(study.scenario).items()}
    return study.replace(resolved)


def as_it_is(dims: Any, values: np.ndarray, attrs: dict | None = None) -> xr.Variable:
    """By default xarray copies every text of a column, which takes several times the memory of a whole log."""
    return xr.Variable(dims, values, attrs, fastpath=True)


def _with_the_same_groups(replicates: Sequence[xr.Dataset]) -> Sequence[xr.Dataset]:
    """A group that is drawn by chance may be missing from some."""
    groups = {tuple(each["group_name"].values) for each in replicates if "group_name" in each.coords}
    if len(groups) < 2:
        return replicates
    every = np.array(sorted(set().union(*groups)), object)
    return [each.reindex(group_name=every, fill_value=0) for each in replicates]


def _blank(variable: xr.Variable, replicate: xr.Dataset) -> np.ndarray:
    shape = [replicate.sizes[dim] for dim in variable.dims]
    return np.full(shape, "", object) if variable.dtype == object else np.full(shape, np.nan)


def one_replicate(run: xr.Dataset, replicate: int) -> xr.Dataset:
    """It keeps its replicate dimension, but for who the agents are."""
    check_holds(run, replicate=replicate)
    run = run.sel(replicate=[replicate]) if "replicate" in run.dims else run
    varying = [name for name in _SHARED if name in run and "replicate" in run[name].dims]
    return run.assign({name: run[name].isel(replicate=0, drop=True) for name in varying})


def check_holds(run: xr.Dataset, **labels: object) -> None:
    """Refuse a step, an agent or a replicate that the run lacks."""
    for dim, label in labels.items():
        if label not in (held := run[dim].values):
            raise WorkbenchError(f"The run has no {dim} {label}. Its {dim}s are {held.min()} to {held.max()}.")


def step_or_last(run: xr.Dataset, step: int | None) -> int:
    step = int(run["step"].max()) if step is None else step
    check_holds(run, step=step)
    return step


def trait_of(run: xr.Dataset, name: str, rows: pd.DataFrame) -> np.ndarray:
    """Such as the group of each row's `agent`, in that row's `replicate`."""
    keys = [str(dim) for dim in run[name].dims]
    return run[name].to_series().reindex(rows.set_index(keys).index).to_numpy()


def study_of(run: xr.Dataset) -> Study:
    """The study that made a run.

    Parameters
    ----------
    run
        From `wb.simulate`, or a saved one from `wb.load`.

    Returns
    -------
    Study
        Its settings, even if the code of its world is not registered here.

    Examples
    --------
    >>> import workbench as wb
    >>> study = wb.study("commons", {"simulator.steps": 20})
    >>> wb.extend.study_of(wb.simulate(study)).environment.motive
    1.0
    """
    if "study" not in getattr(run, "attrs", {}):
        raise WorkbenchError("This is not a run. Pass what wb.simulate returns, or wb.load of a saved one.")
    return _read_study(run.attrs["study"], (*registry.entries.values(), *Intervention.kinds.values()))


@functools.lru_cache(maxsize=64)
def _read_study(settings: str, registered: tuple[Any, ...]) -> Study:
    """It is read again whenever the user's own code has changed."""
    return stored_study(json.loads(settings))


def require(run: xr.Dataset, purpose: str, *names: str) -> None:
    if not isinstance(run, xr.Dataset):
        raise WorkbenchError(f"{purpose} needs a run; got {type(run).__name__}. For an effect, pass effect.treated.")
    missing = [name for name in names if name not in run.variables]
    if missing:
        remedy = f"Rerun with {Setting('simulator.record', 'everything')}."
        if "study" in run.attrs and (study := study_of(run)).simulator.record == "everything":
            remedy = (
                f"It is of the {study.environment.world} world; see wb.measures.outcomes, or ask agents with a probe."
            )
        raise WorkbenchError(f"{purpose} needs {' and '.join(missing)}, which this run lacks. {remedy}")


def events_of(run: xr.Dataset) -> pd.DataFrame:
    """A run's log, for a world's own measures.

    Parameters
    ----------
    run
        From `wb.simulate`, or a saved one from `wb.load`.

    Returns
    -------
    pandas.DataFrame
        A row for each action, with its `replicate`, `step`, `agent` and `action`, and the columns that were logged.

    Examples
    --------
    >>> import workbench as wb
    >>> study = wb.study("commons", {"simulator.steps": 20})
    >>> "ask the AI" in set(wb.extend.events_of(wb.simulate(study))["action"])
    True
    """
    require(run, "Reading the log", "action")
    return table_of(run, "event")


def table_of(run: xr.Dataset, dim: str) -> pd.DataFrame:
    """The events, ties or probes of the replicates and steps that the run holds, also after `run.sel`."""
    columns = {str(n).removeprefix(f"{dim}_"): v.values for n, v in run.data_vars.items() if v.dims == (dim,)}
    table = pd.DataFrame({name: pd.Series(values, dtype=values.dtype) for name, values in columns.items()})
    kept = table["replicate"].isin(np.atleast_1d(run["replicate"].values))
    if "step" in table:
        kept &= table["step"].isin(np.atleast_1d(run["step"].values))
    return table[kept]
