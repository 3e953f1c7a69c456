"""Compare candidate calibration defaults on the five GSS histories, using no wave after 1994."""

import itertools

import numpy as np
import pandas as pd
from scipy.special import softmax

import workbench as wb
from workbench.calibration.calibrate import sources_for, with_priors
from workbench.calibration.discrepancy import random_walk
from workbench.calibration.fit.fit import Fit
from workbench.calibration.inference import nuts
from workbench.calibration.inference.problem import Problem
from workbench.calibration.inference.weights import Points

HISTORIES = ["gss-ideology", "gss-abortion", "gss-guns", "gss-marijuana", "gss-gender-roles"]
LAST_WAVE = 1994
ORIGINS = [1985, 1988]
DRIFTS = [0.5, 1.0]
CORRELATIONS = [0.5, 0.8]
DECAYS = [0.5, 1.0, 2.0]


def score(name: str, origin: int, drift: float) -> list[dict]:
    history = wb.history(name).sel(time=slice(None, LAST_WAVE))
    study = wb.study("partisan-sorting", {"model.mind": "coded", "evaluation.bank": 128})
    priors = {"model.drift": {"family": "Normal", "mu": 0, "sigma": drift}}
    rows = []
    for correlation, decay in itertools.product(CORRELATIONS, DECAYS):
        random_walk.GROUP_CORRELATION, random_walk.SHAPE_DECAY = correlation, decay
        problem, random = (
            Problem([sources_for(with_priors(study, priors), history, origin)[0].with_bank()]),
            np.random.default_rng(0),
        )
        points = Points(problem, 8192, random)
        draws = points.resample(problem.priors, softmax(points.log_weights(problem.priors)), 1000, random)
        fit = Fit(problem, problem.priors, nuts.as_posterior({key: value[None] for key, value in draws.items()}))
        rows.append({"drift": drift, "correlation": correlation, "decay": decay, **fit.scores.loc["society"]})
    return rows


if __name__ == "__main__":
    table = pd.DataFrame([row for job in itertools.product(HISTORIES, ORIGINS, DRIFTS) for row in score(*job)])
    by_candidate = table.groupby(["drift", "correlation", "decay"])
    print(
        by_candidate.agg({"crps_ratio": lambda ratios: np.exp(np.log(ratios).mean()), "coverage_90": "mean"}).round(3)
    )
