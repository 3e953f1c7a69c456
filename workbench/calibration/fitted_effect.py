"""Counterfactuals from a study, a run or a fit; and a fit's effect beside the one under its priors alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy import stats

from workbench.calibration.diagnosis import LEAST_CONTRACTION, conflicting
from workbench.calibration.fit import Fit
from workbench.engine.run import assemble
from workbench.engine.study import Study
from workbench.errors import WorkbenchError
from workbench.experiments.effect import Effect, interval, paired, step_at
from workbench.experiments.execution import each
from workbench.experiments.replay import fork
from workbench.experiments.simulate import Plan, checked, run_replicate, with_plan
from workbench.metrics.named import headline, record_for

SEEDS = 2
FITTED_PAIRS = 40
ESTIMATED, ASSUMED = "estimated", "assumed, not estimated"


def _variances(differences: xr.DataArray) -> tuple[xr.DataArray, xr.DataArray, xr.DataArray]:
    """Each draw's mean effect; the variance due to parameters; and that due to luck in one pair."""
    by_draw = differences.coarsen(replicate=SEEDS, coord_func="min").construct(replicate=("draw", "seed"))
    means, noise = by_draw.mean("seed", skipna=False), by_draw.var("seed", ddof=1, skipna=False).mean("draw")
    return means, (means.var("draw", ddof=1) - noise / SEEDS).clip(min=0), noise


@dataclass(frozen=True, repr=False, eq=False)
class FittedEffect(Effect):
    """Each draw of the parameters is run with two seeds, which tells parameter uncertainty from luck."""

    prior: "FittedEffect | None" = None
    """The same experiment at draws from the prior."""
    peer_gain_informed: bool = True
    """False if the fit conflicts with its evidence, or did not narrow a peer gain on which the effect rests."""

    def _interval(self, differences: xr.DataArray, level: float) -> xr.Dataset:
        """For the true effect: parameter uncertainty, which more runs do not shrink, plus the mean's own error."""
        means, parameters, _ = _variances(differences)
        of_mean = interval(means, level, "draw")
        critical = stats.t.ppf((1 + level) / 2, means.sizes["draw"] - 1)
        half = ((of_mean["high"] - of_mean["mean"]) ** 2 + critical**2 * parameters) ** 0.5
        return of_mean.assign(low=of_mean["mean"] - half, high=of_mean["mean"] + half)

    def summary(self, metrics: Sequence[str] | None = None, *, at: Any = None, level: float = 0.95) -> pd.DataFrame:
        """The effect with its interval, the two sources of its uncertainty, and the effect under the prior.

        Parameters
        ----------
        metrics
            The measures' names. By default, the world's outcomes.
        at
            The time at which to measure; by default, the end.
        level
            The share that the interval should hold.

        Returns
        -------
        pandas.DataFrame
            `mean`, `low` and `high`, and a `verdict`, for each metric. docs/interventions.md explains the other
            columns.
        """
        differences = self.differences(metrics).isel(step=step_at(self.control, at), drop=True)
        table = self._table(differences, level)
        means, parameters, noise = _variances(differences)
        draws = means.sizes["draw"]
        spread = (parameters + means.var("draw", ddof=1) / draws) ** 0.5
        table["parameter_sd"], table["noise_sd"] = np.sqrt(parameters.values), np.sqrt(noise.values)
        table["p_positive"] = stats.t.cdf(table["mean"] / spread.where(spread > 0).values, draws - 1)
        if self.prior is None:
            return table
        before = self.prior.differences(metrics).isel(step=step_at(self.control, at), drop=True)
        prior_means, prior_parameters, prior_noise = _variances(before)
        among = prior_means.var("draw", ddof=1)
        narrowed = (
            (among > stats.f.ppf(0.95, draws - 1, draws) * prior_noise / SEEDS)
            & (among > stats.f.ppf(0.95, draws - 1, draws - 1) * means.var("draw", ddof=1))
            & (parameters < (1 - LEAST_CONTRACTION) * prior_parameters)
        )
        table = table.join(self._table(before, level).add_prefix("prior_"))
        return table.assign(verdict=np.where(narrowed & self.peer_gain_informed, ESTIMATED, ASSUMED))


def fitted_effect(fit: Fit, plan: Plan, replicates: int | None, overrides: Mapping[str, Any]) -> FittedEffect:
    pairs = FITTED_PAIRS if replicates is None else replicates
    if pairs < 2 * SEEDS:
        raise WorkbenchError("An effect from a fit needs at least 4 replicates: two draws with two seeds each.")
    for key in set(overrides) & set(fit.priors):
        raise WorkbenchError(f"{key} was fitted, so it cannot be overridden. To change it in one arm, use Set.")
    draws, space = -(-pairs // SEEDS), fit._problem.space
    names = list(fit.study.evaluation.priors)
    settings = {"simulator.record": record_for(headline(fit.study), fit.study), **overrides}
    unit = stats.qmc.LatinHypercube(max(len(names), 1), rng=fit.study.simulator.seed).random(draws)
    from_prior = pd.DataFrame(
        {name: space.quantiles(name, fit.priors[name], unit[:, i]) for i, name in enumerate(names)}, range(draws)
    )

    def arms(points: pd.DataFrame) -> list[xr.Dataset]:
        runs = []
        for added in ([], plan):
            typical = checked(with_plan(fit._study_at(points.median()).replace(settings), added), draws * SEEDS)
            studies = [with_plan(fit._study_at(point).replace(settings), added) for _, point in points.iterrows()]
            jobs = [(studies[replicate // SEEDS], replicate) for replicate in range(draws * SEEDS)]
            run = assemble(typical, list(each(run_replicate, jobs, workers=typical.simulator.workers, label="Pairs")))
            run["drawn"] = (("replicate", "parameter"), np.repeat(points[names].to_numpy(float), SEEDS, axis=0))
            runs.append(run.assign_coords(parameter=np.array(names, str)))
        return runs

    checked(with_plan(fit.study.replace(settings), plan))
    informed = not conflicting(fit)
    if fit.study.environment.reads("model.peer_gain") and not fit.study.model.needs.positions:
        informed &= bool(fit.summary()["contraction"].get("model.peer_gain", 0) >= LEAST_CONTRACTION)
    control, treated = arms(fit._draws(draws))
    prior_control, prior_treated = arms(from_prior)
    return FittedEffect(control, treated, FittedEffect(prior_control, prior_treated), informed)


def counterfactual(
    source: Study | xr.Dataset | Fit,
    intervention: Plan,
    *,
    replicates: int | None = None,
    overrides: Mapping[str, Any] | None = None,
) -> Effect:
    """Run a society with and without an intervention, with the same luck in both arms.

    Parameters
    ----------
    source
        A study; a run, which is forked and left as it is; or a fit, whose uncertainty the effect then carries.
    intervention
        One from `workbench.interventions`, or a list of them.
    replicates
        The number of pairs. By default: `simulator.replicates` if above 1 and otherwise 20; a run's own; 40 for a fit.
    overrides
        Settings to change in both arms. From a fit no log is kept, unless this sets `simulator.record` to "everything".

    Returns
    -------
    Effect
        Both arms, as `control` and `treated`. `summary()` gives the difference with its interval.

    Examples
    --------
    >>> import workbench as wb
    >>> study = wb.study("commons", {"simulator.steps": 20})
    >>> effect = wb.counterfactual(study, wb.interventions.Payment(0.2, at=5), replicates=4)
    >>> bool(effect.summary().loc["knowledge", "low"] > 0)
    True
    """
    if isinstance(source, Fit):
        return fitted_effect(source, intervention, replicates, overrides or {})
    if isinstance(source, xr.Dataset):
        if overrides:
            raise WorkbenchError("A fork keeps its parent's settings. To change them, pass wb.study(run, overrides).")
        return fork(source, intervention, replicates)
    return paired(source.replace(overrides) if overrides else source, intervention, replicates)
