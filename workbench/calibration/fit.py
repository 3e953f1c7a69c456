"""A calibrated society."""

import textwrap
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import pandas as pd
import xarray as xr

from workbench.calibration import crosschecks, diagnosis, left_out, nuts, prediction, reweight, sbc, scores, transfer
from workbench.calibration.align import series_for
from workbench.calibration.explanation import explain
from workbench.calibration.observed import Observed
from workbench.calibration.posterior import Posterior
from workbench.calibration.problem import DISCREPANCY, Piece, Problem
from workbench.calibration.scores import baseline_forecasts
from workbench.calibration.target import FORECAST_DRAWS, Target
from workbench.engine.clock import moment_label
from workbench.engine.priors import Prior
from workbench.errors import WorkbenchError
from workbench.experiments.simulate import Plan, simulate
from workbench.files.markup import card
from workbench.progress import caution

SAW_EVERYTHING = (
    "This fit saw every wave, so there is nothing to score. Give an earlier train_until, or look ahead with predict."
)
_LINE = 110


@dataclass(frozen=True, repr=False, eq=False)
class Fit(Posterior):
    """A posterior, and the forecast of the waves that it has not seen. `workbench.calibrate` makes one."""

    @property
    def forecast(self) -> xr.DataArray:
        """Draws of what was held out, noise included: over (draw, time, group, answer), or (draw, time, metric)."""
        if not self.holds_out:
            caution(f"The forecast is empty. {SAW_EVERYTHING}")
        return self._forecast

    @cached_property
    def _forecast(self) -> xr.DataArray:
        return self._forecast_of(self._problem.pieces[0])

    @property
    def holds_out(self) -> bool:
        """Whether anything came after `train_until`, to be forecast and scored."""
        return bool(self._problem.target.held_out.size)

    @property
    def forecasts(self) -> dict[str, xr.DataArray]:
        """The same for every history of a joint fit, and for group sizes if they were fitted."""
        others = [piece for piece in self._problem.pieces[1:] if isinstance(piece.evidence, Target)]
        return {self._problem.sources[0].name: self._forecast} | {p.name: self._forecast_of(p) for p in others}

    @cached_property
    def explanation(self) -> str:
        """A paragraph: what changed, what the fit puts it down to, what the data could not tell, and how it did."""
        with suppress(WorkbenchError):  # Nothing is held out, or nothing of it has a baseline.
            return explain(self, self.scores)
        return explain(self, None)

    def predict(
        self, until: Any, *, population: bool = False, noise: bool = False, intervention: Plan | None = None
    ) -> xr.DataArray:
        """Forecast a survey's shares into the future, or through its held-out waves.

        The society is run again that far, which takes about as long as the fit's calibration runs. A forecast past the
        last wave uses every wave, so a fit that held some out is first fitted again, as `on_all_waves`.

        Parameters
        ----------
        until
            The last time to forecast: a year, a date or a wave's number, like the history's times.
        population
            Give one group, "everyone", in which the groups keep the sizes that they had in the last waves.
        noise
            Forecast what a survey like the last would find, and not what people truly think.
        intervention
            One from `workbench.interventions`, or a list. Each draw is paired with the same one without it, so
            subtracting the two predictions gives the effect. With no `at`, it starts at the last training wave.

        Returns
        -------
        xarray.DataArray
            Over (draw, time, group, answer). Its attribute `backtests` says how such forecasts have done, and
            `wb.plots.future` draws it.

        Examples
        --------
        >>> import workbench as wb
        >>> fit = wb.calibrate(wb.study("opinion-change"), wb.history("gss-god"))
        >>> fit.predict(until=2022)["time"].values.tolist()
        [2019, 2020, 2021, 2022]
        """
        fit = self.on_all_waves if prediction.is_in_the_future(self, until) else self
        return prediction.predicted(fit, until, population=population, noise=noise, intervention=intervention)

    @cached_property
    def warnings(self) -> list[str]:
        """Reasons to distrust this fit, each with what to do about it."""
        return diagnosis.warnings_for(self)

    @property
    def scores(self) -> pd.DataFrame:
        """CRPS, coverage and width on the held-out waves, beside persistence and a linear trend.

        For `wb.Observed` figures, CRPS and width are in standard errors, so that metrics in other units can be
        pooled.
        """
        return scores.summarise(self._scored_cells)

    @property
    def scores_by_horizon(self) -> pd.DataFrame:
        """The same, by time since the last training wave."""
        return scores.summarise(self._scored_cells, ["horizon"])

    @property
    def scores_by_history(self) -> pd.DataFrame:
        """The same, for each history of a joint fit."""
        tables, forecasts = [], self.forecasts
        for source in self._problem.sources:
            if forecasts[source.name].size:
                models = {"society": forecasts[source.name], **baseline_forecasts(source.target)}
                tables.append(scores.score_cells(source.target, models).assign(history=source.name))
        return scores.summarise(pd.concat(tables or [self._scored_cells]), ["history"])

    @cached_property
    def baselines(self) -> dict[str, xr.DataArray]:
        """The persistence and trend forecasts, shaped like `forecast`."""
        return baseline_forecasts(self._problem.target)

    def reweight(self, priors: Mapping[str, Any]) -> "Fit":
        """This fit under other priors, given by parameter name, in a fraction of a second.

        If Pareto-k is above 0.7 or fewer than 400 points count, new chains are run instead.
        `posterior.attrs["method"]` says which happened.

        Parameters
        ----------
        priors
            By the names in `summary()`: PyMC distributions, or settings such as {"family": "Normal", "mu": 0, "sigma":
            1}.

        Returns
        -------
        Fit
            A new fit. This one is unchanged.
        """
        changed = reweight.changed_priors(self._problem, self.priors, priors)
        return Fit(self._problem, changed, reweight.posterior_under(self._problem, changed), self.reveals)

    @cached_property
    def on_all_waves(self) -> "Fit":
        """The same fit, trained on its held-out waves too. A forecast of the future comes from this one."""
        if not self.holds_out:
            return self
        sources = [
            source if source.figures else replace(source, target=series_for(source.study, source.target.history, None))
            for source in self._problem.sources
        ]
        problem = Problem([source if source.figures else source.with_bank() for source in sources])
        own = {name: prior for name, prior in self.priors.items() if prior != self._problem.priors.get(name)}
        priors = reweight.changed_priors(problem, problem.priors, own)
        return Fit(problem, priors, reweight.posterior_under(problem, priors), self.reveals)

    def leave_one_out(self, *, level: float = 0.9) -> pd.DataFrame:
        """Predict each experiment from a fit that has not seen it. Those that share a `name` are left out together.

        Parameters
        ----------
        level
            The share of real estimates that the intervals should hold. They include the estimate's own error.

        Returns
        -------
        pandas.DataFrame
            A row for each experiment: what was `observed`, or its `bound`; what was `predicted`, from `low` to `high`;
            whether that `held`; and the `error`, beside the `error_of_no_effect`. For a bound, the interval need only
            reach it, and an error counts from its edge.
        """
        return left_out.predictions(self._problem, self.priors, level)

    def sbc(self, runs: int = 200, *, seed: int = 0) -> sbc.SBC:
        """Simulation-based calibration: when the simulator is the truth, does the posterior find it?

        It runs the real simulator afresh at draws from the priors. For a survey, every run starts from the real
        first wave's shares, so doubt about those is not tested.

        Parameters
        ----------
        runs
            How many data sets to imagine and refit.
        seed
            Change it for other random draws.

        Returns
        -------
        SBC
            With `passed`, a `verdict` and a `table`. `wb.plots.sbc` draws it.
        """
        return sbc.check(self._problem, self.priors, runs=runs, seed=seed)

    def abc(self, keep: float = 0.1) -> xr.Dataset:
        """Cross-check the fit without its emulator: the settings of the calibration runs nearest the first history.

        Parameters
        ----------
        keep
            The share of runs to keep.

        Returns
        -------
        xarray.Dataset
            Draws of each setting.
        """
        return crosschecks.rejection(self._problem, self.priors, self.posterior[DISCREPANCY].median().item(), keep)

    def smc(self, particles: int = 200) -> xr.Dataset:
        """Cross-check the fit by sequential Monte Carlo (`pm.Simulator`) on the first history. It takes minutes.

        Parameters
        ----------
        particles
            How many draws.

        Returns
        -------
        xarray.Dataset
            Draws of each setting.
        """
        return crosschecks.sequential(
            self._problem, self.priors, self.posterior[DISCREPANCY].median().item(), particles
        )

    def transfer(self, history: xr.Dataset) -> "Fit":
        """Test on another topic, from the same origin.

        Its training waves set only its start, `model.drift`, `model.persona_gain` and discrepancy. Every other setting
        keeps this fit's posterior, with rates converted if the new history has another unit of time.

        Parameters
        ----------
        history
            From `wb.history`.

        Returns
        -------
        Fit
            For that history.
        """
        problem, posterior = transfer.transferred(self.study, self._draws(FORECAST_DRAWS), history, self.train_until)
        return Fit(problem, problem.priors, posterior)

    def live_check(self, decisions: int = 200) -> pd.Series:
        """Estimate how much the fast approximation distorts the forecast, by having live agents redo some decisions.

        It needs the model on this machine, and takes the 3B model about five seconds for each decision.

        Parameters
        ----------
        decisions
            How many to rescore.

        Returns
        -------
        pandas.Series
            How far the model's readings differ between the two, and the error in shares that this implies.
        """
        return crosschecks.live_check(self._problem.target, self.median_study, self._forecast, decisions)

    def live_runs(self, draws: int = 3, *, agents: int = 24) -> list[xr.Dataset]:
        """Whole runs of live agents at posterior draws. Each takes about a second for each agent and step.

        Parameters
        ----------
        draws
            How many runs.
        agents
            How many agents in each.

        Returns
        -------
        list of xarray.Dataset
            The runs.
        """
        small = {"model.mind": "live", "scenario.agents": agents}
        return [simulate(self._study_at(draw).replace(small)) for _, draw in self._draws(draws).iterrows()]

    def to_arviz(self) -> Any:
        """The posterior in the form that the installed ArviZ takes."""
        return nuts.to_arviz(self.posterior)

    def _repr_html_(self) -> str:
        names = " and ".join(source.name for source in self._problem.sources)
        parts: list[Any] = [self.explanation, self.summary()]
        if len(self.other_evidence):
            parts.append(self.other_evidence)
        with suppress(WorkbenchError):  # Nothing is held out, or nothing of it has a baseline.
            table = self.scores_by_history if self._problem.sources[1:] else self.scores
            parts += ["On the held-out waves, a crps ratio below 1 beats assuming no change (persistence).", table]
        warnings = (f"Warning: {warning}" for warning in self.warnings)
        return card(f"Fit to {names} up to {moment_label(self.train_until)}", *parts, *warnings)

    def __repr__(self) -> str:
        names = " and ".join(source.name for source in self._problem.sources)
        origin = moment_label(self.train_until)
        opening = textwrap.fill(f"Fit to {names} up to {origin}. {self.explanation}", _LINE, break_on_hyphens=False)
        parts = [opening, self.summary().round(3).to_string()]
        if len(self.other_evidence):
            parts.append(self.other_evidence.round(3).to_string())
        if self.holds_out:
            with suppress(WorkbenchError):  # No baseline, of which a warning tells.
                table = self.scores_by_history if self._problem.sources[1:] else self.scores
                parts += [
                    "Held-out waves (crps_ratio below 1 beats persistence, which assumes no change)",
                    table.round(3).to_string(),
                ]
        else:
            parts.append(SAW_EVERYTHING)
        return "\n\n".join([*parts, *(f"Warning: {warning}" for warning in self.warnings)])

    def _forecast_of(self, piece: Piece) -> xr.DataArray:
        return piece.forecaster.draw(self._standard(piece), self._discrepancy(piece))

    @cached_property
    def _scored_cells(self) -> pd.DataFrame:
        if not self.holds_out:
            raise WorkbenchError(SAW_EVERYTHING)
        return scores.score_cells(self._problem.target, {"society": self.forecast, **self.baselines})


def reweighted_at_once(fit: Fit, changes: Mapping[str, Any]) -> Fit | None:
    """`fit.reweight`, or None where that would need new chains."""
    priors = reweight.changed_priors(fit._problem, fit.priors, changes)
    posterior = reweight.reweighted(fit._problem, priors)[0]
    return None if posterior is None else replace(fit, priors=priors, posterior=posterior)


def sketched(fit: Fit) -> Fit:
    """The fit with a fifth of its forecast's draws, to draw while a slider is moving."""
    sketch, piece = replace(fit), fit._problem.pieces[0]
    standard, discrepancy = fit._standard(piece)[::5], fit._discrepancy(piece)[::5]
    forecast, fitted = piece.forecaster.draw(standard, discrepancy), piece.smoother.summaries(standard, discrepancy)
    vars(sketch).update(_forecast=forecast, _fitted_summaries=fitted)
    return sketch


def make_ready(fit: Fit) -> None:
    """Do now what the first move of a prior's slider would, so that it is as quick as the rest."""
    reweight.points_of(fit._problem)
    _ = fit._forecast, fit.fitted


def banked_prior(fit: Fit, name: str) -> Prior:
    """The prior that the bank was drawn from, whatever reweighting has done since."""
    return fit._problem.priors[name]


def evidence_of(fit: Fit) -> object:
    """One object for all the fits that differ only in their priors, by which to remember things."""
    return fit._problem


def observed_of(fit: Fit) -> Observed | None:
    """Its main target, if that is not a survey."""
    source = fit._problem.sources[0]
    if source.figures is None:
        return None
    return Observed(source.figures.table, name=source.name, **source.figures.options)
