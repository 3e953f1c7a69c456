"""A bank: runs of the simulator at draws from the priors. It is stored as it grows, and reused."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Protocol

import numpy as np
import xarray as xr

from workbench.calibration.space import Space
from workbench.engine import loop
from workbench.engine.study import Study
from workbench.errors import WorkbenchError
from workbench.experiments.execution import each
from workbench.files.netcdf import ROOT, read_groups, write_groups
from workbench.files.places import cache_folder
from workbench.language.model import language_model
from workbench.language.store import key_of

# Part of every bank's key. Raise it with any change to what a study simulates.
SIMULATOR_VERSION = 1
_CHUNK = 32


class Reading(Protocol):
    """A number, or a vector, that other evidence needs from each run of a bank."""

    def key(self) -> Any: ...

    def read(self, study: Study, replicate: int, run: xr.Dataset) -> np.ndarray: ...

    @property
    def needs_opinions(self) -> bool: ...


def run_point(study: Study, replicate: int, readings: Sequence[Reading] = ()) -> dict[str, np.ndarray]:
    record = "opinions" if any(reading.needs_opinions for reading in readings) else "shares"
    running = loop.Replicate(study.replace({"simulator.record": record}), replicate)
    for _ in running.steps():
        pass
    run = running.dataset()
    result = {"share": run["expected_share"].values, "group_share": run["group_share"].values}
    return result | {f"reading_{i}": reading.read(study, replicate, run) for i, reading in enumerate(readings)}


def run_points(
    study: Study,
    space: Space,
    points: np.ndarray,
    replicates: Sequence[int],
    readings: Sequence[Reading],
    label: str,
) -> Any:
    jobs = [
        (study.replace(space.overrides(study, point)), replicate, readings)
        for point, replicate in zip(points, replicates, strict=True)
    ]
    return each(run_point, jobs, workers=study.simulator.workers, label=label)


def as_bank(space: Space, points: np.ndarray, results: Sequence[dict[str, np.ndarray]]) -> xr.Dataset:
    dims = {"share": ("step", "group", "answer"), "group_share": ("step", "group")}
    variables = {
        name: (("run", *dims.get(name, (f"{name}_item",))), np.stack([result[name] for result in results]))
        for name in results[0]
    }
    return xr.Dataset({"point": (("run", "parameter"), points), **variables}, {"parameter": np.array(space.names, str)})


def build_bank(study: Study, readings: Sequence[Reading] = ()) -> xr.Dataset:
    space = Space(study.evaluation.priors)
    size = -(-study.evaluation.bank // _CHUNK) * _CHUNK if len(space) else _CHUNK
    points, folder = space.sobol(size, study.simulator.seed), cache_folder("banks", _key(study, readings))
    chunks: dict[int, xr.Dataset] = {}
    for start in range(0, size, _CHUNK):
        with suppress(WorkbenchError):  # A missing or damaged part is simply run again.
            stored = read_groups(folder / f"{start}.nc")[ROOT]
            if np.allclose(stored["point"], points[start : start + _CHUNK]):
                chunks[start] = stored
    missing = [run for run in range(size) if run - run % _CHUNK not in chunks]
    results = []
    for run, result in zip(
        missing, run_points(study, space, points[missing], missing, readings, "Bank of runs"), strict=True
    ):
        results.append(result)
        if len(results) == _CHUNK:
            start = run + 1 - _CHUNK
            chunks[start], results = as_bank(space, points[start : run + 1], results), []
            write_groups({ROOT: chunks[start]}, folder / f"{start}.nc")
    return xr.concat([chunks[start] for start in sorted(chunks)], "run").drop_attrs()


def _key(study: Study, readings: Sequence[Reading]) -> str:
    settings = study.model_dump(mode="json", exclude={"simulator": {"workers", "record", "replicates"}})
    settings["evaluation"] = settings["evaluation"]["priors"]
    if study.model.mind in ("live", "distilled"):
        settings["model"]["language"] = language_model(study.model.language).digest
    return key_of(SIMULATOR_VERSION, settings, study.extensions(), [reading.key() for reading in readings])[:24]
