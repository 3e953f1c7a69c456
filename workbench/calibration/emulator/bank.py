"""A bank: runs of the simulator at draws from the priors. It is stored as it grows, and reused."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple, Protocol

import numpy as np
import xarray as xr

from workbench.calibration.emulator.space import Space
from workbench.engine import dotted, loop
from workbench.engine.loop import SIMULATOR_VERSION
from workbench.engine.study import Study
from workbench.errors import WorkbenchError
from workbench.experiments.execution import each
from workbench.files.keys import key_of
from workbench.files.migrations import ROOT
from workbench.files.netcdf import read_groups, write_groups
from workbench.files.places import cache_folder

_NOT_IN_A_RUN = (
    *("simulator.workers", "simulator.record", "simulator.replicates"),
    *(f"evaluation.{name}" for name in ("claim", "bank", "draws", "discrepancy", "learned", "fixed")),
)
_CHUNK = 32


class Finished(NamedTuple):
    dataset: xr.Dataset
    targets: np.ndarray
    """Of its last intervention."""


class Runs:
    """The runs of one point. Evidence that asks for the same study shares its run."""

    def __init__(self) -> None:
        self._finished: dict[tuple[str, int], Finished] = {}

    def of(self, study: Study, replicate: int) -> Finished:
        if (key := (study.model_dump_json(), replicate)) not in self._finished:
            running = loop.Replicate(study, replicate)
            last = len(study.scenario.interventions) - 1
            self._finished[key] = Finished(running.finished(), running.chosen.get(last, np.empty(0)))
        return self._finished[key]


class BankReading(Protocol):
    """The part of `Evidence` that a bank needs."""

    def key(self) -> Any: ...

    def read(self, study: Study, replicate: int, runs: Runs) -> dict[str, np.ndarray]: ...


def run_point(study: Study, replicate: int, readings: Sequence[BankReading]) -> dict[str, np.ndarray]:
    runs = Runs()
    return {name: values for each in readings for name, values in each.read(study, replicate, runs).items()}


def as_bank(space: Space, points: np.ndarray, results: Sequence[dict[str, np.ndarray]]) -> xr.Dataset:
    dims = {"share": ("step", "group", "answer"), "group_share": ("step", "group")}
    variables = {
        name: (("run", *dims.get(name, (f"{name}_item",))), np.stack([result[name] for result in results]))
        for name in results[0]
    }
    return xr.Dataset({"point": (("run", "parameter"), points), **variables}, {"parameter": np.array(space.names, str)})


def build_bank(study: Study, readings: Sequence[BankReading]) -> xr.Dataset:
    space = Space(study.evaluation.priors)
    points = space.sobol(study.evaluation.bank if len(space) else _CHUNK, study.simulator.seed)
    return build_runs(study, points, 0, readings, "Calibration runs")


def build_runs(
    study: Study, points: np.ndarray, first_replicate: int, readings: Sequence[BankReading], label: str
) -> xr.Dataset:
    """A run at each point, each with a replicate of its own. Finished chunks are stored and never rerun."""
    space = Space(study.evaluation.priors)
    folder = cache_folder("banks", _key(study, readings))
    chunks = {start: points[start : start + _CHUNK] for start in range(0, len(points), _CHUNK)}
    paths = {
        start: folder / f"{first_replicate + start}-{key_of(chunk.round(10).tolist())[:12]}.nc"
        for start, chunk in chunks.items()
    }
    done: dict[int, xr.Dataset] = {}
    for start, path in paths.items():
        with suppress(WorkbenchError):  # A missing or damaged chunk is simply run again.
            done[start] = read_groups(path)[ROOT]
    missing = [run for run in range(len(points)) if run - run % _CHUNK not in done]
    jobs = [(space.study_at(study, points[run]), first_replicate + run, readings) for run in missing]
    results = []
    for run, result in zip(missing, each(run_point, jobs, workers=study.simulator.workers, label=label), strict=True):
        results.append(result)
        if len(results) == len(chunks[start := run - run % _CHUNK]):
            done[start], results = as_bank(space, chunks[start], results), []
            write_groups({ROOT: done[start]}, paths[start])
    return xr.concat([done[start] for start in chunks], "run").drop_attrs()


def _key(study: Study, readings: Sequence[BankReading]) -> str:
    """On the whole study, less the few settings that say how to run or fit it, so that a new one is never missed."""
    plain = Study()
    usual = {key: dotted.get(plain, key) for key in _NOT_IN_A_RUN}
    if study.evaluation.probes or (study.needs_model and loop.asks_model(study)):
        study.model.loaded()  # Fetched now, since until then it has no digest.
    return key_of(
        SIMULATOR_VERSION, study.replace(usual), list(dict.fromkeys(key_of(each.key()) for each in readings))
    )[:24]
