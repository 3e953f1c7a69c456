"""Carry what one topic taught about people to another topic."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from workbench.calibration.discrepancy.constants import DISCREPANCY
from workbench.calibration.evidence.alignment import survey_for, time_unit_for, training_waves
from workbench.calibration.inference import nuts
from workbench.calibration.inference.problem import Problem, Source, of_the_topic
from workbench.calibration.inference.weights import discrepancy_edges
from workbench.engine import dotted
from workbench.engine.clock import DAYS
from workbench.engine.study import Study
from workbench.section import Section

_TRIES = 256


def transferred(study: Study, draws: pd.DataFrame, history: xr.Dataset, origin: Any) -> tuple[Problem, xr.Dataset]:
    """The new history may count time in another unit. Rates and durations are then converted, with their priors."""
    if (
        "time" in getattr(history, "coords", ())
        and history["time"].dtype.kind != "M"
        and isinstance(origin, np.datetime64)
    ):
        origin = pd.Timestamp(origin).year
    unit = time_unit_for(study, history.isel(time=slice(training_waves(history, origin))))
    ratio, priors = DAYS[study.simulator.time_unit] / DAYS[unit], study.evaluation.priors
    changes: dict[str, Any] = {
        "scenario.groups": {},
        "scenario.topic": history.attrs.get("topic", study.scenario.topic),
    }
    for key, power in _time_powers(study).items() if ratio != 1 else ():
        changes[key] = dotted.get(study, key) * ratio**power
        if key in priors:
            changes[f"evaluation.priors.{key}"] = priors[key].times(ratio**power)
            draws = draws.assign(**{key: draws[key] * ratio**power})
    series = survey_for(study.replace(changes), history, origin)
    problem = Problem([Source.of(history.attrs.get("name", "history"), series).with_bank()])
    return problem, _posterior(draws, problem)


def _time_powers(section: Section, prefix: str = "") -> dict[str, int]:
    """-1 for each setting that was declared a `rate`, and 1 for each `duration`, unless it is blank."""
    powers: dict[str, int] = {}
    for name, field in type(section).model_fields.items():
        value = getattr(section, name)
        extra: Any = field.json_schema_extra or {}
        if isinstance(value, Section):
            powers |= _time_powers(value, f"{prefix}{name}.")
        elif "time_power" in extra and value is not None:
            powers[prefix + name] = extra["time_power"]
    return powers


def _posterior(draws: pd.DataFrame, problem: Problem) -> xr.Dataset:
    """Keep each draw's shared settings, and draw the new topic's own given them and its training waves."""
    space, piece, random = problem.space, problem.pieces[0], np.random.default_rng(problem.study.simulator.seed)
    shared = [index for index, name in enumerate(space.names) if name not in of_the_topic(problem.study)]
    edges = discrepancy_edges(problem, problem.priors)
    log_masses = np.log(np.diff(problem.priors[DISCREPANCY].scipy().cdf(edges)) + 1e-300)
    pool, rows = space.sobol(32 * _TRIES, problem.study.simulator.seed), []
    for number, kept in enumerate(draws[[space.names[index] for index in shared]].to_numpy(float)):
        tries = pool[number % 32 * _TRIES :][:_TRIES].copy()
        tries[:, shared] = kept
        grid = piece.likelihood.on_grid(space.standard(tries), (edges[1:] + edges[:-1]) / 2) + log_masses
        row, cell = np.unravel_index((grid + random.gumbel(size=grid.shape)).argmax(), grid.shape)
        rows.append([*tries[row], random.uniform(edges[cell], edges[cell + 1])])
    values = dict(zip([*space.names, DISCREPANCY], np.array(rows).T[:, None], strict=True))
    return nuts.as_posterior(values).assign_attrs(method="transferred")
