"""Sample the posterior with PyMC. All that differs between PyMC 5 and 6 is here."""

import logging
import sys
import threading
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import xarray as xr

from workbench.calibration.emulator.space import Space
from workbench.calibration.inference.problem import Problem
from workbench.engine.priors import Prior
from workbench.progress import progress

CHAINS = 2
_compiling = threading.Lock()  # PyTensor's compiler is not safe across threads.


@contextmanager
def quiet_pymc() -> Iterator[None]:
    """The fit reports on its chains in its own words."""
    loggers = [logging.getLogger(name) for name in ("pymc", "pytensor", "arviz")]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        import pymc  # noqa: F401 - it sets its loggers' levels on import

        levels = [logger.level for logger in loggers]
        for logger in loggers:
            logger.setLevel(logging.CRITICAL)
        try:
            yield
        finally:
            for logger, level in zip(loggers, levels, strict=True):
                logger.setLevel(level)


@contextmanager
def _usable_compiler() -> Iterator[None]:
    """On macOS, PyTensor 2 asks for a linker that Xcode 27 lacks. These models are small enough to go uncompiled."""
    import pytensor

    is_refused = sys.platform == "darwin" and pytensor.__version__.startswith("2.")
    with pytensor.config.change_flags(**({"cxx": ""} if is_refused else {})):
        yield


def boxed(name: str, prior: Prior, low: float, high: float) -> Any:
    """A PyMC variable with this prior, cut to a range."""
    import pymc as pm

    support = prior.scipy().support()
    low, high = max(low, float(support[0])), min(high, float(support[1]))
    margin = 0.001 * (high - low)
    variable = pm.Uniform(name, low, high, initval=float(np.clip(prior.scipy().median(), low + margin, high - margin)))
    pm.Potential(f"{name} prior", pm.logp(getattr(pm, prior.family).dist(**prior.parameters), variable))
    return variable


def sample(problem: Problem, priors: Mapping[str, Prior]) -> xr.Dataset:
    """Draws over (chain, draw), with `diverging` as a coordinate."""
    draws, seed = problem.study.evaluation.draws, problem.study.simulator.seed
    tune = max(300, min(draws, 600))
    steps = CHAINS * (draws + tune)
    with _compiling, quiet_pymc(), _usable_compiler(), progress("Sampling the posterior", steps) as advance:
        import pymc as pm

        with _model(problem, priors):
            trace = pm.sample(
                draws,
                tune=tune,
                chains=CHAINS,
                cores=1,
                random_seed=seed,
                nuts_sampler="pymc",
                target_accept=0.85,
                progressbar=False,
                compute_convergence_checks=False,
                callback=lambda trace, draw: advance(1),
            )
    posterior = trace["posterior"]
    if posterior.sizes["chain"] < CHAINS or posterior.sizes["draw"] < draws:
        raise KeyboardInterrupt  # PyMC swallows it and returns what it has.
    names = {_label(index): name for index, name in enumerate(priors)}
    values = {name: posterior[label].values for label, name in names.items()}
    return (
        as_posterior(values)
        .assign_attrs(method="sampled")
        .assign_coords(diverging=(("chain", "draw"), trace["sample_stats"]["diverging"].values))
    )


def sample_smc(
    simulate: Callable[..., np.ndarray], space: Space, observed: np.ndarray, particles: int, seed: int
) -> dict[str, np.ndarray]:
    """`simulate` and `observed` are whitened, so a Gaussian kernel of width 1 is the survey's own noise."""
    with quiet_pymc(), _usable_compiler():
        import pymc as pm

        with pm.Model():
            boxes = zip(space.priors.values(), space.low, space.high, strict=True)
            variables = [boxed(_label(index), *box) for index, box in enumerate(boxes)]
            pm.Simulator("survey", simulate, *variables, epsilon=1.0, observed=observed)
            trace = pm.sample_smc(
                particles,
                chains=1,
                cores=1,
                random_seed=seed,
                correlation_threshold=0.1,
                compute_convergence_checks=False,
            )
    return {name: trace["posterior"][_label(index)].values for index, name in enumerate(space.names)}


def as_posterior(values: Mapping[str, np.ndarray]) -> xr.Dataset:
    chains, draws = next(iter(values.values())).shape
    coords = {"chain": np.arange(chains), "draw": np.arange(draws)}
    return xr.Dataset({name: (("chain", "draw"), array) for name, array in values.items()}, coords)


def _label(index: int) -> str:
    return f"parameter_{index}"  # Users' names may hold characters that PyMC refuses.


def _model(problem: Problem, priors: Mapping[str, Prior]) -> Any:
    import pymc as pm
    import pytensor.tensor as pt

    space, labels = problem.space, {name: _label(index) for index, name in enumerate(priors)}
    with pm.Model() as model:
        standard = []
        for index, name in enumerate(space.names):
            value = boxed(labels[name], priors[name], space.low[index], space.high[index])
            standard.append(
                ((pt.log(value) if space.logged[index] else value) - space.centre[index]) / space.scale[index]
            )
        for number, piece in enumerate(problem.pieces):
            likelihood, variances = piece.likelihood, pt.ones(())
            factors = pt.stack([pt.ones(()), *(standard[column] for column in piece.columns)])
            first, second, third = (factors[column] for column in likelihood.terms.T)
            residuals = likelihood.values - pt.dot(first * second * third, likelihood.coefficients)
            if likelihood.bound is not None:
                miss = pt.abs(residuals[0])
                near, far = (pm.logcdf(pm.Normal.dist(), end - miss) for end in (likelihood.bound, -likelihood.bound))
                pm.Potential(f"evidence {number}", near + pt.log1mexp(far - near))
                continue
            if name := piece.discrepancy_name or "":
                size = getattr(pm, priors[name].family)(labels[name], **priors[name].parameters)
                variances = 1 + size**2 * likelihood.spectrum
            pm.Potential(f"evidence {number}", -(residuals**2 / variances + pt.log(variances)).sum() / 2)
    return model


def to_arviz(posterior: xr.Dataset) -> Any:
    """An InferenceData under ArviZ 0, or the DataTree that ArviZ 1 uses in its place."""
    with quiet_pymc():
        import arviz

    groups = {"posterior": posterior.drop_vars("diverging", errors="ignore")}
    if "diverging" in posterior.coords:
        groups["sample_stats"] = posterior["diverging"].reset_coords(drop=True).to_dataset(name="diverging")
    return arviz.InferenceData(**groups) if arviz.__version__.startswith("0.") else xr.DataTree.from_dict(groups)


def chain_health(posterior: xr.Dataset) -> tuple[float, float]:
    """The largest R-hat and the smallest bulk effective sample size."""
    with quiet_pymc():
        import arviz

        arrays = [values.values for values in posterior.data_vars.values()]
        return max(float(arviz.rhat(a)) for a in arrays), min(float(arviz.ess(a)) for a in arrays)
