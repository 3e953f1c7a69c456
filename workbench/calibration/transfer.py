"""Carry what one topic taught about people to another topic."""

import numpy as np
import pandas as pd
import xarray as xr

from workbench.calibration import nuts
from workbench.calibration.importance import discrepancy_edges
from workbench.calibration.problem import DISCREPANCY, SEPARATE, Problem

_TRIES = 256


def transferred(draws: pd.DataFrame, problem: Problem) -> xr.Dataset:
    """Keep each draw's shared settings, and draw the new topic's own given them and its training waves."""
    space, piece, random = problem.space, problem.pieces[0], np.random.default_rng(problem.study.simulator.seed)
    shared = [index for index, name in enumerate(space.names) if name not in SEPARATE]
    edges = discrepancy_edges(problem)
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
