"""A calibrated society."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import pandas as pd
import xarray as xr

from workbench.calibration.checks import crosschecks, diagnosis, sbc, scores
from workbench.calibration.checks.scores import baseline_forecasts
from workbench.calibration.discrepancy.constants import DISCREPANCY
from workbench.calibration.emulator.bank import run_point
from workbench.calibration.emulator.space import Space
from workbench.calibration.evidence.alignment import survey_for
from workbench.calibration.evidence.protocol import FORECAST_DRAWS, Series
from workbench.calibration.fit.explanation import explain
from workbench.calibration.fit.forecast import Forecast, is_in_the_future, predicted
from workbench.calibration.fit.report import finding_of_fit, report_of
from workbench.calibration.fit.stored import problem_from_groups, problem_to_groups, verdicts_on
from workbench.calibration.inference import nuts, transfer
from workbench.calibration.inference.posterior import Posterior
from workbench.calibration.inference.problem import Piece, Problem
from workbench.calibration.inference.weights import changed_priors, posterior_under
from workbench.engine.clock import as_moment
from workbench.engine.priors import Prior, as_prior
from workbench.engine.report import Report
from workbench.engine.result import Groups, Result, Verdict, chosen_part, result_of
from workbench.engine.study import SEEDS, Study
from workbench.errors import Setting, WorkbenchError
from workbench.experiments.simulate import Plan, as_plans, checked, simulate
from workbench.files.markup import without_index
from workbench.files.migrations import ROOT
from workbench.progress import caution
from workbench.section import validated

SAW_EVERYTHING = (
    f"This fit saw every wave, so there is nothing to score. Give an earlier {Setting('train_until')}, or look ahead "
    "with predict."
)


@dataclass(frozen=True, repr=False, eq=False)
class Fit(Posterior, Result):
    """A posterior, and the forecast of the waves that it has not seen. `workbench.calibrate` makes one."""

    kind = "fit"

    @property
    def forecast(self) -> xr.DataArray:
        """Draws of what was held out, noise included: over (draw, time, group, answer), or (draw, time, metric)."""
        if not self._forecast.size:
            caution(f"The forecast is empty. {SAW_EVERYTHING}")
        return self._forecast

    @cached_property
    def _forecast(self) -> xr.DataArray:
        _ = self._problem.series  # It says why, if there is none.
        return self._forecast_of(self._problem.pieces[0])

    @property
    def holds_out(self) -> bool:
        """Whether anything came after `train_until`, to be forecast and scored."""
        return self.train_until is not None and bool(self._problem.series.held_out.size)

    @property
    def forecasts(self) -> dict[str, xr.DataArray]:
        """The same for every history of a joint fit, and for group sizes if they were fitted."""
        others = [piece for piece in self._problem.pieces[1:] if isinstance(piece.evidence, Series)]
        return {self._problem.sources[0].name: self._forecast} | {p.name: self._forecast_of(p) for p in others}

    @cached_property
    def explanation(self) -> str:
        """A paragraph: what changed, what the fit puts it down to, what the data could not tell, and how it did."""
        return f"{explain(self)} {finding_of_fit(self)}"

    def predict(
        self, until: Any, *, population: bool = False, noise: bool = False, intervention: Plan | None = None
    ) -> xr.DataArray:
        """Forecast into the future, or through the held-out waves: a survey's shares, or else the fit's measures.

        The society is run again that far, which takes about as long as the fit's calibration runs. A forecast past the
        last wave uses every wave, so a fit that held some out is first fitted again, as `on_all_waves`.

        Parameters
        ----------
        until
            The last time to forecast: a year, a date or a wave's number, like the history's times.
        population
            Give one group, "everyone", in which the groups keep the sizes that they had in the last waves.
        noise
            Forecast what a survey or measurement like the last would find, and not how things truly stand.
        intervention
            One from `workbench.interventions`, or a list. Each draw is paired with the same one without it, so
            subtracting the two predictions gives the effect. With no `at`, it starts at the last training wave.

        Returns
        -------
        xarray.DataArray
            Over (draw, time, group, answer), or (draw, time, metric). Its `report()` gives the figures and says how
            such forecasts have done, and `wb.plots.future` draws it.

        Examples
        --------
        >>> import workbench as wb
        >>> fit = wb.calibrate(wb.study("opinion-change"), wb.history("gss-god"))
        >>> fit.predict(until=2022)["time"].values.tolist()
        [2019, 2020, 2021, 2022]
        """
        refit = self.on_all_waves if self.holds_out and is_in_the_future(self, until) else None
        draws = predicted(refit or self, until, population=population, noise=noise, intervention=intervention)
        plans = None if intervention is None else [plan.model_dump(mode="json") for plan in as_plans(intervention)]
        until = until if isinstance(until, str) else as_moment(until)
        options = {"until": until, "population": population, "noise": noise, "intervention": plans}
        return Forecast(draws, self, refit, options).held

    def simulate(self, replicates: int = 20, *, overrides: Mapping[str, Any] | None = None) -> xr.Dataset:
        """Run the fitted society, with every two replicates at another draw from the posterior.

        Parameters
        ----------
        replicates
            How many times to run it.
        overrides
            Settings to change, by dotted key, such as `simulator.steps`.

        Returns
        -------
        xarray.Dataset
            A run, with each replicate's settings in `drawn`. It is the society alone, without the discrepancy.
        """
        checked(self.study.replace(overrides or {}), replicates)
        return self._runs_at(self._draws(-(-replicates // SEEDS)), replicates, overrides or {})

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
                models = {"society": forecasts[source.name], **baseline_forecasts(source.series)}
                tables.append(scores.score_cells(source.series, models).assign(history=source.name))
        return scores.summarise(pd.concat(tables or [self._scored_cells]), ["history"])

    @cached_property
    def baselines(self) -> dict[str, xr.DataArray]:
        """The persistence and trend forecasts, shaped like `forecast`."""
        return baseline_forecasts(self._problem.series)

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
        changed = changed_priors(self._problem, self.priors, priors)
        return Fit(self._problem, changed, posterior_under(self._problem, changed), self.reveals)

    @cached_property
    def on_all_waves(self) -> "Fit":
        """The same fit, trained on its held-out waves too. A forecast of the future comes from this one."""
        if not self.holds_out:
            return self
        sources = []
        for source in self._problem.sources:
            series = source.series
            if source.is_a_survey:
                sources.append(source.with_series(survey_for(source.study, series.history, None)).with_bank())
            else:
                sources.append(source.with_series(replace(series, waves=len(series.elapsed))).with_bank(source.bank))
        problem = Problem(sources)
        own = {name: prior for name, prior in self.priors.items() if prior != self._problem.priors.get(name)}
        priors = changed_priors(problem, problem.priors, own)
        return Fit(problem, priors, posterior_under(problem, priors), self.reveals)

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
        return crosschecks.predictions(self._problem, self.priors, level)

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
        return replace(sbc.check(self._problem, self.priors, runs=runs, seed=seed), fit=self, seed=seed)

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
        return crosschecks.rejection(self._problem, self.priors, self._typical_discrepancy, keep)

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
        return crosschecks.sequential(self._problem, self.priors, self._typical_discrepancy, particles)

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
        return crosschecks.live_check(self._problem.pieces[0].evidence, self.median_study, self._forecast, decisions)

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

    def report(self, *, reveal: bool = True, metric: str | None = None) -> Report:
        """What was fitted, and how its forecast did.

        Parameters
        ----------
        reveal
            False keeps the held-out waves and their scores out of it.
        metric
            Of a fit to figures, the one to draw first.

        Returns
        -------
        Report
            Print it, or show it in a notebook.
        """
        return report_of(self, reveal=reveal, metric=metric)

    def tidy(self, part: str | None = None) -> pd.DataFrame:
        chosen = getattr(self, chosen_part(part, ("posterior", "forecast", "scores")))
        return without_index(chosen) if isinstance(chosen, pd.DataFrame) else result_of(chosen).tidy()

    def replay(self) -> "Fit":
        problem = Problem([source.with_bank() for source in self._problem.sources])
        return Fit(problem, self.priors, posterior_under(problem, self.priors), self.reveals)

    def verdicts(self) -> Iterator[Verdict]:
        return verdicts_on(self)

    def ask_again(self) -> None:
        """Settings stand outside the model, so one run of a bank asks all that the bank did."""
        for source in self._problem.sources:
            study = checked(source.study)
            run_point(
                Space(study.evaluation.priors).study_at(study, source.bank["point"].values[0]), 0, source.readings
            )

    @property
    def studies(self) -> list[Study]:
        return [self.study]

    @property
    def histories(self) -> list[xr.Dataset]:
        return [source.series.history for source in self._problem.sources if source.has_series]

    @property
    def audited(self) -> Any:
        return self

    def to_groups(self) -> Groups:
        groups = problem_to_groups(self._problem)
        priors = json.dumps({name: prior.model_dump() for name, prior in self.priors.items()})
        groups[ROOT].attrs |= {
            "kind": self.kind,
            "study": self.study.model_dump_json(),
            "reveals": self.reveals,
            "priors": priors,
        }
        groups["posterior"] = self.posterior.rename({name: _storable(name) for name in self.priors})
        return groups | ({} if self.train_until is None else {"forecast": self._forecast.to_dataset()})

    @classmethod
    def from_groups(cls, groups: Groups) -> Self:
        attrs = groups[ROOT].attrs
        priors = {name: validated(Prior, as_prior(prior)) for name, prior in json.loads(attrs["priors"]).items()}
        posterior = groups["posterior"].rename({_storable(name): name for name in priors})
        fit = cls(problem_from_groups(groups), priors, posterior, int(attrs["reveals"]))
        if fit.train_until is not None:
            vars(fit)["_forecast"] = groups["forecast"][fit._problem.series.variable]
        return fit

    @property
    def _typical_discrepancy(self) -> float:
        return self.posterior[DISCREPANCY].median().item() if DISCREPANCY in self.posterior else 0.0

    def _forecast_of(self, piece: Piece) -> xr.DataArray:
        return piece.forecaster.draw(self._standard(piece), self._discrepancy(piece))

    @cached_property
    def _scored_cells(self) -> pd.DataFrame:
        if not self.holds_out:
            raise WorkbenchError(SAW_EVERYTHING)
        return scores.score_cells(self._problem.series, {"society": self.forecast, **self.baselines})


def _storable(name: str) -> str:
    return name.replace("/", "%2F")  # A slash would open a netCDF group.
