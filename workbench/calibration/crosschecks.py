"""Checks on a fit by other means: rejection ABC and SMC with no emulator, and the live mind for the distilled one."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy import linalg

from workbench.calibration import nuts
from workbench.calibration.bank import as_bank, run_point
from workbench.calibration.problem import Problem
from workbench.calibration.space import Space
from workbench.calibration.survey import Series
from workbench.calibration.target import Target
from workbench.engine import loop
from workbench.engine.priors import Prior
from workbench.engine.study import Study
from workbench.errors import WorkbenchError
from workbench.experiments.execution import Portable
from workbench.worlds.base import described

_PAIRS = 8


def _whitener(target: Target, discrepancy: float) -> np.ndarray:
    """Turns training summaries into independent unit errors, under the data's noise and the discrepancy."""
    observed, (fixed, walk) = target.observed, target.covariances()
    errors = (fixed + discrepancy**2 * walk)[np.ix_(observed.indices, observed.indices)]
    return linalg.inv(linalg.cholesky(observed.noise + errors))


def _space(problem: Problem, priors: Mapping[str, Prior]) -> Space:
    space = Space(problem.study.evaluation.priors)
    if not len(space) or any(priors[name] != prior for name, prior in space.priors.items()):
        raise WorkbenchError(
            "This cross-check needs fitted settings, under the priors that the fit was first made with. Use the "
            "original fit."
        )
    return space


def rejection(problem: Problem, priors: Mapping[str, Prior], discrepancy: float, keep: float) -> xr.Dataset:
    target, bank, space = problem.target, problem.sources[0].bank, _space(problem, priors)
    if not 0 < keep <= 1:
        raise WorkbenchError(f"keep={keep} is outside 0-1. Write 10% as 0.1.")
    misses = target.summaries(bank)[:, target.observed.indices] - target.observed.values
    errors = misses @ _whitener(target, discrepancy)
    nearest = np.argsort((errors**2).sum(axis=1))[: math.ceil(keep * len(errors))]
    return nuts.as_posterior(dict(zip(space.names, bank["point"].values[nearest].T[:, None], strict=True)))


def sequential(problem: Problem, priors: Mapping[str, Prior], discrepancy: float, particles: int) -> xr.Dataset:
    target, space = problem.target, _space(problem, priors)
    if loop.asks_model(target.study):
        raise WorkbenchError(
            "SMC calls the simulator thousands of times and is only for agents that use no language model. Use "
            "fit.abc()."
        )
    study, shortened, figures = target.study, target, problem.sources[0].figures
    if figures is None:
        training = target.history.isel(time=slice(target.waves))
        study = study.replace({"simulator.steps": max(1, study.clock.step_at(training["time"].values[-1]))})
        shortened = replace(target, study=study, history=training)
    indices, whitener = target.observed.indices, _whitener(target, discrepancy)

    def simulate(random: np.random.Generator, *values: Any, size: Any = None) -> np.ndarray:
        point = np.array([np.ravel(value)[0] for value in values[: len(space)]])
        result = run_point(space.study_at(study, point), int(random.integers(2**31)), (), figures)
        return shortened.summaries(as_bank(space, point[None], [result]))[0, indices] @ whitener

    draws = nuts.sample_smc(
        Portable(simulate), space, target.observed.values @ whitener, particles, study.simulator.seed
    )
    return nuts.as_posterior(draws)


def live_check(series: Target, study: Study, forecast: xr.DataArray, decisions: int) -> pd.Series:
    rescore = described(study).rescore
    if rescore is None or study.model.shuffle_leans is not None or not isinstance(series, Series):
        raise WorkbenchError(
            "The live check is for a fit of the fast approximation (model.mind=distilled) to a survey, without "
            "model.shuffle_leans."
        )
    if not forecast.size or decisions < 10:
        raise WorkbenchError("The live check needs held-out waves and at least 10 decisions. Set train_until.")
    table = rescore(study, decisions)
    error = table["live"] - table["distilled"]
    bias = error.groupby(table["group"]).mean()

    # A steady error in the lean acts on a group like a cue of that size times the peer gain.
    cue = {"at": study.simulator.start, "push": study.model.peer_gain, "groups": bias.to_dict()}
    arms = []
    for arm in (study, study.replace({"scenario.cues.live error": cue})):
        runs = as_bank(Space({}), np.empty((_PAIRS, 0)), [run_point(arm, replicate) for replicate in range(_PAIRS)])
        arms.append(series.simulated(runs).mean(axis=0))
    shift = arms[1] - arms[0]
    # Whatever builds up by the origin is absorbed by the discrepancy term.
    implied = np.abs(shift[series.waves :] - shift[series.waves - 1])
    low, high = forecast.quantile([0.05, 0.95], "draw").values
    return pd.Series(
        {
            "decisions": len(table),
            "correlation": table["live"].corr(table["distilled"]),
            "lean_error": np.sqrt((error**2).mean()),
            "largest_group_bias": bias.abs().max(),
            "mean_share_error": implied.mean(),
            "largest_share_error": implied.max(),
            "mean_width_90": (high - low).mean(),
        }
    )
