"""Replay a finished run, and find where the two first part."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from workbench.engine import dotted
from workbench.engine.result import Verdict
from workbench.engine.run import LISTS, assemble, study_of, table_of
from workbench.engine.study import Study
from workbench.experiments.simulate import checked, run_replicate
from workbench.progress import progress

# Sums and logarithms can differ in their last digits between processors.
_ROUNDING = {np.dtype("float64"): 1e-9, np.dtype("float32"): 5e-7}

_CAUSES = {
    "model_sha256": "the model's file",
    "llama_build": "the build of llama.cpp",
    "workbench_version": "the workbench's release",
}


class Difference(NamedTuple):
    step: int
    where: str
    saved: Any
    replayed: Any

    def __str__(self) -> str:
        saved, replayed = (value.item() if isinstance(value, np.generic) else value for value in self[2:])
        return f"at step {self.step}, {self.where} is {saved!r} in the saved run and {replayed!r} in the replay"


def first_difference(
    saved: xr.Dataset, replay: xr.Dataset, *, names: Iterable[str] | None = None, exactly: bool = False
) -> Difference | None:
    """The earliest in simulated time. Without `names`, every variable is compared, events and ties too."""
    lists = [dim for dim in LISTS if dim in saved.dims and names is None]
    found = [difference for dim in lists for difference in _in_table(saved, replay, dim, exactly)]
    for name in map(str, saved.data_vars if names is None else names):
        if name not in replay:
            found.append(Difference(0, name, "present", "absent"))
        elif not set(LISTS) & set(saved[name].dims):
            found += _in_array(saved[name], replay[name], exactly)
    return min(found, key=lambda difference: difference.step, default=None)


def _unequal(saved: np.ndarray, replayed: np.ndarray, exactly: bool) -> np.ndarray:
    if saved.dtype.kind != "f" or replayed.dtype.kind != "f":
        return np.asarray(saved != replayed)
    within = 0 if exactly else _ROUNDING.get(saved.dtype, 0)
    return ~np.isclose(saved, replayed, rtol=within, atol=within, equal_nan=True)


def _in_array(saved: xr.DataArray, replay: xr.DataArray, exactly: bool) -> Iterator[Difference]:
    saved = saved.expand_dims([dim for dim in replay.dims if dim not in saved.dims])
    replay = replay.expand_dims([dim for dim in saved.dims if dim not in replay.dims])
    order = sorted(replay.dims, key=lambda dim: dim != "step")
    saved, replay = xr.align(saved.transpose(*order), replay.transpose(*order))
    unequal = _unequal(saved.values, replay.values, exactly)
    if unequal.any():
        index = np.unravel_index(unequal.argmax(), unequal.shape)
        place = {dim: saved[dim].values[row] for dim, row in zip(order, index, strict=True)}
        step = int(place.pop("step", 0))
        where = ", ".join(f"{dim} {value}" for dim, value in place.items())
        yield Difference(step, f"{saved.name} ({where})", saved.values[index], replay.values[index])


def _in_table(saved: xr.Dataset, replay: xr.Dataset, dim: str, exactly: bool) -> Iterator[Difference]:
    # A tie's row changes when it ends, and it ends through an event, which is then the earlier difference.
    time = "last" if dim == "tie" else "step"
    tables = [table_of(run, dim) for run in (saved, replay)]
    for replicate in np.atleast_1d(saved["replicate"].values):
        ours, theirs = (table[table["replicate"] == replicate] for table in tables)
        shared = min(len(ours), len(theirs))
        for name in ours.columns.intersection(theirs.columns):
            unequal = _unequal(ours[name].to_numpy()[:shared], theirs[name].to_numpy()[:shared], exactly)
            if unequal.any():
                row = int(unequal.argmax())
                step = min(ours[time].iloc[row], theirs[time].iloc[row]) if dim != "tie" else ours[time].max()
                yield Difference(
                    int(step), _about(ours.iloc[row], name, dim), ours[name].iloc[row], theirs[name].iloc[row]
                )
        if len(ours) != len(theirs):
            step = max(ours, theirs, key=len)[time].iloc[shared]
            yield Difference(int(step), f"the number of {dim}s (replicate {replicate})", len(ours), len(theirs))


def _about(row: pd.Series, name: str, dim: str) -> str:
    what = f"a tie of agent {row['source']}" if dim == "tie" else f"agent {row['agent']}'s {row.get('action', dim)}"
    return f"the {name} of {what} (replicate {row['replicate']})"


def replayed(saved: xr.Dataset) -> xr.Dataset:
    study, numbers = checked(study_of(saved)), saved["replicate"].values.reshape(-1).tolist()
    replicates = []
    with progress("Replaying", len(numbers)) as advance:
        for number in numbers:
            replicates.append(run_replicate(_as_drawn(study, saved, number), number))
            advance(1)
    replay = assemble(study, replicates).assign_coords(replicate=numbers)
    for name in {f"{dim}_replicate" for dim in LISTS} & set(replay.data_vars):
        replay[name] = replay[name].copy(data=replay["replicate"].values[replay[name].values])
    return replay


def _as_drawn(study: Study, saved: xr.Dataset, replicate: int) -> Study:
    """An effect from a fit has other parameters in each replicate."""
    if "drawn" not in saved:
        return study
    values = saved["drawn"].sel(replicate=replicate).to_series()
    return study.replace({key: dotted.fitting(study, key, value) for key, value in values.to_dict().items()})


def verdict_on(arm: str, saved: xr.Dataset, replay: xr.Dataset) -> Verdict:
    saved = saved.drop_vars("drawn", errors="ignore")
    lacking = [str(name) for name in replay.data_vars if name not in saved]
    counts = {dim: replay[dim].size - saved[dim].size for dim in ("step", "agent") if dim in saved.coords}
    lacking += [f"{count} {dim}s" for dim, count in counts.items() if count]
    replay = replay.sel(step=saved["step"].values.reshape(-1))
    if difference := first_difference(saved, replay):
        changed = [cause for name, cause in _CAUSES.items() if saved.attrs.get(name) != replay.attrs.get(name)]
        why = f"Since it was saved, {' and '.join(changed)} changed." if changed else "Was the file edited?"
        if saved.attrs.get("model_sha256"):
            why += " Its answer pack, with --pack, rules out the model."
        return Verdict(False, f"{arm}: differs first {difference}. {why}")
    text = "the same in all that it holds" if lacking else "identical, bit for bit"
    if rounded := first_difference(saved, replay, exactly=True):
        text = f"the same but for last digits, as between processors; first {rounded}"
    if lacking:
        text += f". The file lacks {', '.join(lacking)}"
    return Verdict(True, f"{arm}: {text}.")
