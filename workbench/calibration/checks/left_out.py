"""Test a fit on experiments that it has not seen, by leaving out one study at a time."""

from collections.abc import Mapping
from copy import copy
from typing import Any

import numpy as np
import pandas as pd

from workbench.calibration.evidence.experiments import Experiment, Trial
from workbench.calibration.inference.problem import Piece, Problem
from workbench.calibration.inference.weights import posterior_under
from workbench.engine.priors import Prior
from workbench.errors import WorkbenchError
from workbench.progress import progress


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
