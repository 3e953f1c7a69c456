"""A calibrated society."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from workbench.calibration import crosschecks, diagnosis, live_check, nuts, reweight, sbc, scores, transfer
from workbench.calibration.baselines import baseline_forecasts
from workbench.calibration.problem import DISCREPANCY, Piece, Problem, other_evidence
from workbench.calibration.space import Space
from workbench.calibration.target import FORECAST_DRAWS, Series
from workbench.engine.clock import moment_label
from workbench.engine.priors import Prior
from workbench.engine.study import Study
from workbench.errors import WorkbenchError
from workbench.experiments.simulate import simulate

_EVEN = (np.arange(1000) + 0.5) / 1000


@dataclass(frozen=True, repr=False, eq=False)
class Fit:
    """A posterior, and the forecast of the waves that it has not seen. `workbench.calibrate` makes one."""

    _problem: Problem
    priors: dict[str, Prior]
    posterior: xr.Dataset
    """Each parameter over (chain, draw)."""
    reveals: int = 0
    """How often the held-out waves were revealed in the Calibrator on the way to this fit."""

    @property
    def study(self) -> Study:
        """The study as set on the history's groups, scale and calendar."""
        return self._problem.study

    @property
    def history(self) -> xr.Dataset:
        return self._problem.series.history

    @property
    def train_until(self) -> Any:
        """The time of the last training wave."""
        return self.history["time"].values[self._problem.series.waves - 1]

    @cached_property
    def forecast(self) -> xr.DataArray:
        """Held-out shares over (draw, time, group, answer), survey noise included."""
        return self._forecast_of(self._problem.pieces[0])

    @property
    def forecasts(self) -> dict[str, xr.DataArray]:
        """The same for every history of a joint fit, and for group sizes if they were fitted."""
        others = [piece for piece in self._problem.pieces[1:] if isinstance(piece.evidence, Series)]
        return {self._problem.sources[0].name: self.forecast} | {p.name: self._forecast_of(p) for p in others}

    @cached_property
    def warnings(self) -> list[str]:
        """Reasons to distrust this fit, each with what to do about it."""
        return diagnosis.warnings_for(self)

    @property
    def scores(self) -> pd.DataFrame:
        """CRPS, coverage and width on the held-out waves, beside persistence and a linear trend."""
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

    @property
    def other_evidence(self) -> pd.DataFrame:
        """Each experiment's estimate, and each panel's logit of repeated answers, beside the fitted value."""
        return other_evidence(self._problem, self._draws(FORECAST_DRAWS))

    @cached_property
    def baselines(self) -> dict[str, xr.DataArray]:
        """The persistence and trend forecasts, shaped like `forecast`."""
        return baseline_forecasts(self._problem.series)

    def summary(self) -> pd.DataFrame:
        """Each parameter's posterior mean and 90% interval, beside its prior.

        `contraction` is 1 less the ratio of posterior to prior variance: near 0, the data said nothing.
        """
        rows = {}
        for name, prior in self.priors.items():
            draws, before = self.posterior[name].values.ravel(), self._problem.space.quantiles(name, prior, _EVEN)
            scale = np.log if prior.family == "LogNormal" else np.asarray
            low, high = np.quantile(draws, [0.05, 0.95])
            contraction = 1 - scale(draws).var() / scale(before).var()
            rows[name] = {
                "mean": draws.mean(),
                "low": low,
                "high": high,
                "contraction": contraction,
                "prior": str(prior),
            }
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("parameter")

    def reweight(self, priors: Mapping[str, Any]) -> "Fit":
        """This fit under other priors, given by parameter name, in a fraction of a second.

        If Pareto-k is above 0.7 or fewer than 400 points count, new chains are run instead.
        `posterior.attrs["method"]` says which happened.
        """
        changed = reweight.changed_priors(self._problem, self.priors, priors)
        return Fit(self._problem, changed, reweight.posterior_under(self._problem, changed), self.reveals)

    def sbc(self, runs: int = 200, *, seed: int = 0) -> sbc.SBC:
        """Simulation-based calibration, on fresh runs of the real simulator at draws from the priors."""
        return sbc.check(self._problem, self.priors, runs=runs, seed=seed)

    def abc(self, keep: float = 0.1) -> xr.Dataset:
        """A cross-check with no emulator: the settings of the bank's runs nearest the first history."""
        return crosschecks.rejection(self._problem, self.priors, self.posterior[DISCREPANCY].median().item(), keep)

    def smc(self, particles: int = 200) -> xr.Dataset:
        """A cross-check with no bank: `pm.Simulator` and SMC on the first history. It takes minutes."""
        return crosschecks.sequential(
            self._problem, self.priors, self.posterior[DISCREPANCY].median().item(), particles
        )

    def transfer(self, history: xr.Dataset) -> "Fit":
        """Test on another topic, from the same origin.

        Its training waves set only its start, drift, persona gain and discrepancy. Every other setting keeps
        this fit's posterior.
        """
        from workbench.calibration.calibrate import banked, planned

        topic = history.attrs.get("topic", self.study.scenario.topic)
        source = planned(
            self.study.replace({"scenario.groups": {}, "scenario.topic": topic}), history, self.train_until
        )
        problem = Problem([banked(source)])
        return Fit(problem, problem.priors, transfer.transferred(self._draws(FORECAST_DRAWS), problem))

    def live_check(self, decisions: int = 200) -> pd.Series:
        """Rescore logged decisions with the live mind, and carry the error through to the forecast's shares.

        It takes the 360M model about a second for each decision.
        """
        study = self._study_at(self._draws(FORECAST_DRAWS).median())
        return live_check.live_check(self._problem.series, study, self.forecast, decisions)

    def live_runs(self, draws: int = 3, *, agents: int = 24) -> list[xr.Dataset]:
        """Whole runs of the live mind at posterior draws. Each takes about a second for each agent and step."""
        small = {"model.mind": "live", "scenario.agents": agents}
        return [simulate(self._study_at(draw).replace(small)) for _, draw in self._draws(draws).iterrows()]

    def to_arviz(self) -> Any:
        """The posterior in the form that the installed ArviZ takes."""
        return nuts.to_arviz(self.posterior)

    def __repr__(self) -> str:
        names = " and ".join(source.name for source in self._problem.sources)
        origin = moment_label(self.train_until)
        parts = [f"Fit to {names} up to {origin}", self.summary().round(3).to_string()]
        if len(self.other_evidence):
            parts.append(self.other_evidence.round(3).to_string())
        if self.forecast.size:
            table = self.scores_by_history if self._problem.sources[1:] else self.scores
            parts += ["Held-out waves (crps_ratio below 1 beats persistence)", table.round(3).to_string()]
        return "\n\n".join([*parts, *(f"Warning: {warning}" for warning in self.warnings)])

    def _study_at(self, values: pd.Series) -> Study:
        space = Space(self.study.evaluation.priors)
        return self.study.replace(space.overrides(self.study, values[space.names].to_numpy(float)))

    def _draws(self, count: int) -> pd.DataFrame:
        """Evenly spaced posterior draws, one row each."""
        flat = {str(name): values.values.ravel() for name, values in self.posterior.data_vars.items()}
        table = pd.DataFrame(flat)
        return table.iloc[((np.arange(count) + 0.5) / count * len(table)).astype(int)]

    def _forecast_of(self, piece: Piece) -> xr.DataArray:
        draws, space = self._draws(FORECAST_DRAWS), self._problem.space
        standard = space.standard(draws[space.names].to_numpy(float))[:, piece.columns]
        return piece.forecaster.draw(standard, draws[str(piece.discrepancy_name)].to_numpy())

    @cached_property
    def _scored_cells(self) -> pd.DataFrame:
        if not self.forecast.size:
            raise WorkbenchError("This fit saw every wave, so there is nothing to score. Calibrate with train_until.")
        return scores.score_cells(self._problem.series, {"society": self.forecast, **self.baselines})
