"""A bank: runs of the simulator at draws from the priors. It is stored as it grows, and reused."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import xarray as xr

from workbench.calibration.evidence import Ends, Experiment, Panel
from workbench.calibration.observed import Figures
from workbench.calibration.space import Space
from workbench.engine import dotted, loop
from workbench.engine.study import Study
from workbench.errors import WorkbenchError
from workbench.experiments.execution import each
from workbench.files.keys import key_of
from workbench.files.netcdf import ROOT, read_groups, write_groups
from workbench.files.places import cache_folder

# Part of every bank's key. Raise it with any change to what a study simulates.
SIMULATOR_VERSION = 2
_NOT_IN_A_RUN = (
    *("simulator.workers", "simulator.record", "simulator.replicates"),
    *(f"evaluation.{name}" for name in ("claim", "bank", "draws", "discrepancy", "learned", "fixed")),
)
_CHUNK = 32
Reading = Experiment | Panel


def run_point(
    study: Study, replicate: int, readings: Sequence[Reading] = (), figures: Figures | None = None
) -> dict[str, np.ndarray]:
    """What the target needs of one run: these figures, or else each group's shares. And what other evidence needs."""
    if figures is None:
        record = "opinions" if any(isinstance(reading, Panel) for reading in readings) else "shares"
        run = loop.Replicate(study.replace({"simulator.record": record}), replicate).finished()
        result = {"share": run["expected_share"].values, "group_share": run["group_share"].values}
    else:
        run, result = xr.Dataset(), {"figures": figures.read(study, replicate)}
    ends: Ends = {}
    return result | {f"reading_{i}": reading.read(study, replicate, run, ends) for i, reading in enumerate(readings)}


def as_bank(space: Space, points: np.ndarray, results: Sequence[dict[str, np.ndarray]]) -> xr.Dataset:
    dims = {"share": ("step", "group", "answer"), "group_share": ("step", "group")}
    variables = {
        name: (("run", *dims.get(name, (f"{name}_item",))), np.stack([result[name] for result in results]))
        for name in results[0]
    }
    return xr.Dataset({"point": (("run", "parameter"), points), **variables}, {"parameter": np.array(space.names, str)})


def build_bank(study: Study, readings: Sequence[Reading] = (), figures: Figures | None = None) -> xr.Dataset:
    space = Space(study.evaluation.priors)
    points = space.sobol(study.evaluation.bank if len(space) else _CHUNK, study.simulator.seed)
    return build_runs(study, points, 0, readings, figures, "Calibration runs")


def build_runs(
    study: Study,
    points: np.ndarray,
    first_replicate: int,
    readings: Sequence[Reading],
    figures: Figures | None,
    label: str,
) -> xr.Dataset:
    """A run at each point, each with a replicate of its own. Finished chunks are stored and never rerun."""
    space = Space(study.evaluation.priors)
    folder = cache_folder("banks", _key(study, [*readings, figures] if figures else readings))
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
    jobs = [(space.study_at(study, points[run]), first_replicate + run, readings, figures) for run in missing]
    results = []
    for run, result in zip(missing, each(run_point, jobs, workers=study.simulator.workers, label=label), strict=True):
        results.append(result)
        if len(results) == len(chunks[start := run - run % _CHUNK]):
            done[start], results = as_bank(space, chunks[start], results), []
            write_groups({ROOT: done[start]}, paths[start])
    return xr.concat([done[start] for start in chunks], "run").drop_attrs()


def _key(study: Study, readings: Sequence[Reading | Figures]) -> str:
    """On the whole study, less the few settings that say how to run or fit it, so that a new one is never missed."""
    usual = {key: dotted.get(Study(), key) for key in _NOT_IN_A_RUN}
    if study.evaluation.probes or (study.needs_model and loop.asks_model(study)):
        study.model.loaded()  # Fetched now, since until then it has no digest.
    return key_of(SIMULATOR_VERSION, study.replace(usual), [reading.key() for reading in readings])[:24]
