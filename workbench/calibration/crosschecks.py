"""Posteriors that use no emulator: rejection ABC on the bank, and SMC on the simulator itself."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr
from scipy import linalg

from workbench.calibration import nuts
from workbench.calibration.bank import as_bank, run_point
from workbench.calibration.problem import Problem
from workbench.calibration.space import Space
from workbench.calibration.target import Series
from workbench.engine.priors import Prior
from workbench.errors import WorkbenchError
from workbench.experiments.remote import Portable


def _whitener(series: Series, discrepancy: float) -> np.ndarray:
    """Turns training summaries into independent unit errors, under survey noise and the discrepancy."""
    observed, layout = series.observed, series.training_layout
    errors = (layout.fixed(observed.wave_error) + discrepancy**2 * layout.walk)[
        np.ix_(observed.indices, observed.indices)
    ]
    return linalg.inv(linalg.cholesky(observed.noise + errors))


def _space(problem: Problem, priors: Mapping[str, Prior]) -> Space:
    space = Space(problem.study.evaluation.priors)
    if not len(space) or any(priors[name] != prior for name, prior in space.priors.items()):
        raise WorkbenchError(
            "This cross-check needs fitted settings under the bank's own priors. Use the original fit."
        )
    return space


def rejection(problem: Problem, priors: Mapping[str, Prior], discrepancy: float, keep: float) -> xr.Dataset:
    series, bank, space = problem.series, problem.sources[0].bank, _space(problem, priors)
    if not 0 < keep <= 1:
        raise WorkbenchError(f"keep={keep} is outside 0-1. Write 10% as 0.1.")
    errors = (series.summaries(bank)[:, series.observed.indices] - series.observed.values) @ _whitener(
        series, discrepancy
    )
    nearest = np.argsort((errors**2).sum(axis=1))[: math.ceil(keep * len(errors))]
    return nuts.as_posterior(dict(zip(space.names, bank["point"].values[nearest].T[:, None], strict=True)))


def sequential(problem: Problem, priors: Mapping[str, Prior], discrepancy: float, particles: int) -> xr.Dataset:
    series, space = problem.series, _space(problem, priors)
    if series.study.model.uses_language:
        raise WorkbenchError(
            "SMC calls the simulator thousands of times and is for the coded and rule minds. Use fit.abc()."
        )
    training = series.history.isel(time=slice(series.waves))
    study = series.study.replace({"simulator.steps": max(1, series.study.clock.step_at(training["time"].values[-1]))})
    shortened, whitener = Series(study, training, series.waves), _whitener(series, discrepancy)
    indices = series.observed.indices

    def simulate(random: np.random.Generator, *values: Any, size: Any = None) -> np.ndarray:
        point = np.array([np.ravel(value)[0] for value in values[: len(space)]])
        result = run_point(study.replace(space.overrides(study, point)), int(random.integers(2**31)))
        return shortened.summaries(as_bank(space, point[None], [result]))[0, indices] @ whitener

    draws = nuts.sample_smc(
        Portable(simulate), space, series.observed.values @ whitener, particles, study.simulator.seed
    )
    return nuts.as_posterior(draws)
