"""What each group's feeds usually hold, found in a rehearsal in which no one is moved.

Real people's opinions already include the effect of the feeds that they have. So only a departure from the usual feed
may move a society that starts from a survey.
"""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any, cast

import numpy as np
import xarray as xr

from workbench.engine.loop import SIMULATOR_VERSION
from workbench.engine.scenario import resolved_groups
from workbench.engine.study import Study
from workbench.errors import WorkbenchError
from workbench.files.keys import key_of
from workbench.files.migrations import ROOT
from workbench.files.netcdf import read_groups, write_groups
from workbench.files.places import cache_folder
from workbench.language.sources import Sources
from workbench.worlds.feed.core import FeedState
from workbench.worlds.feed.settings import FeedStudy, Lasting
from workbench.worlds.feed.timeline import observe

_AGENTS, _SETTLING, _MEASURED = 3000, 6, 24
_rehearsing = ContextVar("rehearsing", default=False)
_STILL: dict[str, Any] = {
    **dict.fromkeys(["model.peer_gain", "model.drift", "scenario.switching", "scenario.replacement"], 0),
    **{f"environment.lasting.{name}": 0 for name in ("cooling", "warming", "persisting", "warmth_persisting")},
    **{"model.out_group_gain": None, "scenario.cues": {}, "scenario.interventions": [], "evaluation.probes": {}},
    **{"simulator.seed": 0, "simulator.steps": 1, "simulator.replicates": 1, "simulator.workers": 1},
    **{"simulator.record": "shares", "simulator.order": "simultaneous"},
}


def as_people_knew_it(study: FeedStudy) -> FeedStudy:
    """Before a `Set` or a sweep changed it."""
    lasting = cast(Lasting, study.environment.lasting)
    return study.replace({**dict(lasting.usual), "environment.lasting.usual": []}) if lasting.usual else study


def usual_feeds(study: FeedStudy, build: Callable[[FeedStudy, int], FeedState]) -> np.ndarray:
    """Over (group, ingredient): the mean of `LastingOpinions.diet`."""
    if _rehearsing.get():
        return np.zeros((len(resolved_groups(study.scenario)), 4))
    study = as_people_knew_it(study)
    settings, changes = study.environment, dict(_STILL)
    if settings.graph is None and settings.network != "complete":
        changes["scenario.agents"] = _AGENTS
    if study.model.needs.fresh_answers:
        changes["model.mind"] = "distilled"
    still = study.replace(changes)
    return _stored(still.model_dump_json(), build, key_of(SIMULATOR_VERSION, still))


@contextmanager
def unrehearsed() -> Iterator[None]:
    """Worlds that are built within the block take no rehearsal, and so are good only for trials."""
    token = _rehearsing.set(True)
    try:
        yield
    finally:
        _rehearsing.reset(token)


@functools.lru_cache(maxsize=256)
def _stored(settings: str, build: Callable[[FeedStudy, int], FeedState], key: str) -> np.ndarray:
    """A rehearsal takes longer than a run of most studies. `key` tells apart models or code that have one name."""
    if not Sources.now().recordings:  # A pack must hold whatever the rehearsal asks.
        with suppress(WorkbenchError):
            return read_groups(_file_for(key))[ROOT]["diet"].values
    with unrehearsed():
        diet = _rehearsed(build(cast(FeedStudy, Study.model_validate_json(settings)), 0))
    with suppress(WorkbenchError):
        write_groups({ROOT: xr.Dataset({"diet": (("group", "ingredient"), diet)})}, _file_for(key))
    return diet


def _file_for(key: str) -> Path:
    return cache_folder("banks", key[:24]) / f"0-{key[24:36]}.nc"


def _rehearsed(world: FeedState) -> np.ndarray:
    home, total = world.agents.home, np.zeros((len(world.groups), 4))
    for step in range(_SETTLING + _MEASURED):
        world.prepare()
        if step >= _SETTLING:
            posts = np.hstack([world.agents.memory, observe(world, world.everyone).posts])
            np.add.at(total, home, world.lasting.diet(world.everyone, posts, both_leans=True))
        world.advance()
    return total / _MEASURED / np.maximum(np.bincount(home, minlength=len(total)), 1)[:, None]
