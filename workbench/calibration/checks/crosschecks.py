"""Checks on a fit by other means: ABC with no emulator, the live mind, and experiments that it has not seen."""

import math
from collections.abc import Mapping, Sequence
from copy import copy
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy import linalg

from workbench.calibration.emulator.bank import as_bank, run_point
from workbench.calibration.emulator.space import Space
from workbench.calibration.evidence.experiments import Experiment, Trial
from workbench.calibration.evidence.protocol import Evidence
from workbench.calibration.evidence.survey import Survey
from workbench.calibration.inference import nuts
from workbench.calibration.inference.problem import Piece, Problem, Source
from workbench.calibration.inference.weights import posterior_under
from workbench.engine import loop
from workbench.engine.priors import Prior
from workbench.engine.study import Study
from workbench.errors import Setting, WorkbenchError
from workbench.experiments.execution import Portable
from workbench.progress import progress
from workbench.worlds.base import described, opinions_of

_PAIRS = 8


def _compared(source: Source) -> list[Evidence]:
    """Its history; or without one, all of its experiments."""
    return source.readings[:1] if source.has_series else source.readings


def _whitener(evidence: Sequence[Evidence], discrepancy: float) -> np.ndarray:
    """Turns training summaries into independent unit errors, under the data's noise and the discrepancy."""
    errors = [each.errors(each.observed) for each in evidence]
    return linalg.inv(linalg.cholesky(linalg.block_diag(*(fixed + discrepancy**2 * walk for fixed, walk in errors))))


def _misses(evidence: Sequence[Evidence], bank: xr.Dataset) -> np.ndarray:
    return np.hstack([each.summaries(bank)[:, each.observed.indices] - each.observed.values for each in evidence])


def _space(problem: Problem, priors: Mapping[str, Prior]) -> Space:
    space = Space(problem.study.evaluation.priors)
    if not len(space) or any(priors[name] != prior for name, prior in space.priors.items()):
        raise WorkbenchError(
            "This cross-check needs fitted settings, under the priors that the fit was first made with. Use the "
            "original fit."
        )
    return space


def rejection(problem: Problem, priors: Mapping[str, Prior], discrepancy: float, keep: float) -> xr.Dataset:
    evidence, bank, space = _compared(problem.sources[0]), problem.sources[0].bank, _space(problem, priors)
    if not 0 < keep <= 1:
        raise WorkbenchError(f"keep={keep} is outside 0-1. Write 10% as 0.1.")
    errors = _misses(evidence, bank) @ _whitener(evidence, discrepancy)
    nearest = np.argsort((errors**2).sum(axis=1))[: math.ceil(keep * len(errors))]
    return nuts.as_posterior(dict(zip(space.names, bank["point"].values[nearest].T[:, None], strict=True)))


def sequential(problem: Problem, priors: Mapping[str, Prior], discrepancy: float, particles: int) -> xr.Dataset:
    study, evidence, space = problem.study, _compared(problem.sources[0]), _space(problem, priors)
    if loop.asks_model(study):
        raise WorkbenchError(
            "SMC calls the simulator thousands of times and is only for agents that use no language model. Use "
            "fit.abc()."
        )
    if isinstance(survey := evidence[0], Survey):  # Runs can stop where training does.
        study = study.replace(
            {"simulator.steps": max(1, study.clock.step_at(survey.history["time"].values[survey.waves - 1]))}
        )
        evidence = [survey.extended(study, survey.history["time"].values[:0])]
    whitener = _whitener(evidence, discrepancy)

    def simulate(random: np.random.Generator, *values: Any, size: Any = None) -> np.ndarray:
        point = np.array([np.ravel(value)[0] for value in values[: len(space)]])
        result = run_point(space.study_at(study, point), int(random.integers(2**31)), evidence)
        return _misses(evidence, as_bank(space, point[None], [result]))[0] @ whitener

    draws = nuts.sample_smc(Portable(simulate), space, np.zeros(len(whitener)), particles, study.simulator.seed)
    return nuts.as_posterior(draws)


def live_check(series: Evidence, study: Study, forecast: xr.DataArray, decisions: int) -> pd.Series:
    rescore = described(study).rescore
    if rescore is None or not isinstance(series, Survey):
        raise WorkbenchError(
            f"The live check is for a fit of the fast approximation ({Setting('model.mind', 'distilled')}) to a "
            "survey, with the model's readings unshuffled."
        )
    if not forecast.size or decisions < 10:
        raise WorkbenchError("The live check needs held-out waves and at least 10 decisions. Set train_until.")
    table = rescore(study, decisions)
    error = table["live"] - table["distilled"]
    bias = error.groupby(table["group"]).mean()

    arms = []
    for arm in (study, study.replace(opinions_of(study).misread({str(group): size for group, size in bias.items()}))):
        runs = as_bank(
            Space({}), np.empty((_PAIRS, 0)), [run_point(arm, replicate, [series]) for replicate in range(_PAIRS)]
        )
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


def predictions(problem: Problem, priors: Mapping[str, Prior], level: float) -> pd.DataFrame:
    if not 0 < level < 1:
        raise WorkbenchError(f"level={level} is outside 0-1. Write 90% as 0.9.")
    studies = dict[str, list[tuple[Experiment, Piece]]]()
    for piece in problem.pieces:
        if isinstance(trial := piece.evidence, Trial):
            studies.setdefault(trial.experiment.name or piece.name, []).append((trial.experiment, piece))
    if not studies:
        raise WorkbenchError("This fit has no experiments to leave out. Give wb.calibrate some, in `experiments`.")
    rows, random = [], np.random.default_rng([problem.study.simulator.seed, 5])
    with progress("Leaving out each study", len(studies)) as advance:
        for name, results in studies.items():
            rest = copy(problem)
            rest.pieces = [piece for piece in problem.pieces if not any(piece is own for _, own in results)]
            posterior = posterior_under(rest, priors)
            points = np.array([posterior[key].values.ravel() for key in problem.space.names]).T
            standard = problem.space.standard(points.reshape(posterior.sizes["chain"] * posterior.sizes["draw"], -1))
            for experiment, piece in results:
                effects = piece.emulator.predict(standard[:, piece.columns])[:, 0]
                errors = random.choice(piece.emulator.residuals[:, 0], len(effects))
                found = random.normal(effects + errors, experiment.se)
                low, high = np.quantile(found, [(1 - level) / 2, (1 + level) / 2])
                rows.append(
                    {"study": name, "metric": experiment.metric} | scored(experiment, effects.mean(), low, high)
                )
            advance(1)
    return pd.DataFrame(rows).set_index(["study", "metric"]).astype({"observed": float, "bound": float})


def scored(experiment: Experiment, predicted: float, low: float, high: float) -> dict[str, Any]:
    centre, bound = experiment.estimate or 0.0, experiment.bound or 0.0
    return {
        "observed": experiment.estimate,
        "bound": experiment.bound,
        "se": experiment.se,
        "predicted": predicted,
        "low": low,
        "high": high,
        "held": bool(low - bound <= centre <= high + bound),
        "error": max(abs(predicted - centre) - bound, 0),
        "error_of_no_effect": abs(centre),
    }
