"""Reasons to distrust a fit, in plain words. The thresholds are a judgement."""

import itertools
import json
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from workbench.calibration import nuts
from workbench.calibration.target import Series
from workbench.engine.clock import as_moment

if TYPE_CHECKING:
    from workbench.calibration.fit import Fit

LEAST_CONTRACTION = 0.2
_TRADE_OFF = 0.9
_CONFLICT = 3.0
_OUTSIDE_SHARE = 0.1
_EDGE, _PILED = 0.01, 0.2


def warnings_for(fit: "Fit") -> list[str]:
    checks = (
        _uninformed,
        _conflicts,
        _trade_offs,
        _piled_up,
        _outside_the_bank,
        _poor_emulator,
        _bad_chains,
        _held_out_cautions,
    )
    return [warning for check in checks for warning in check(fit)]


def _uninformed(fit: "Fit") -> Iterator[str]:
    for name, contraction in fit.summary()["contraction"].items():
        if contraction < LEAST_CONTRACTION and name in fit._problem.space.names:
            yield (
                f"The data did not inform {name}: they removed {np.clip(contraction, 0, 0.19):.0%} of its variance. "
                "Whatever rests on it is assumed, not estimated. An experiment, a panel or another history may help."
            )


def conflicting(fit: "Fit") -> list[str]:
    table = fit.other_evidence
    return list(dict.fromkeys(table.index[table["z"].abs() > _CONFLICT]))


def _conflicts(fit: "Fit") -> Iterator[str]:
    for name in conflicting(fit):
        yield (
            f"The simulator cannot reproduce {name} (see other_evidence), so it pushes the posterior to a wrong but "
            "confident place. Check its sign and units, widen the priors, or leave it out."
        )


def _trade_offs(fit: "Fit") -> Iterator[str]:
    correlation = fit._draws(1000).corr(method="spearman")
    for first, second in itertools.combinations(correlation.columns, 2):
        if abs(value := correlation[first][second]) > _TRADE_OFF:
            yield f"{first} and {second} trade off (correlation {value:+.2f}). Interpret them together, or fix one."


def _piled_up(fit: "Fit") -> Iterator[str]:
    for name in fit.priors:
        low, high = fit._problem.space.quantiles(name, fit.priors[name], np.array([_EDGE, 1 - _EDGE]))
        draws = fit.posterior[name].values
        for end, share in (("low", (draws < low).mean()), ("high", (draws > high).mean())):
            if share > _PILED and (end == "high" or name in fit._problem.space.names):
                yield f"{name} piles up at the {end} end of its prior. Widen the prior and calibrate again."


def outside_share(series: Series, simulated: np.ndarray) -> float:
    """The share of training group means further than 3 standard errors beyond every run's."""
    points, n = series.study.scenario.topic.points, series.training_n
    shares, means = series.history["share"].values[: series.waves], simulated[:, : series.waves] @ points
    mean = shares @ points
    error = np.sqrt((shares @ points**2 - mean**2 + 1e-3) / np.where(n > 0, n, np.nan))
    # Runs start from the first wave, which has sampling error too.
    error = np.hypot(error, error[(n > 0).argmax(axis=0), np.arange(n.shape[1])])
    beyond = np.maximum(means.min(axis=0) - mean, mean - means.max(axis=0)) > 3 * error
    return float(beyond[n > 0].mean())


def _outside_the_bank(fit: "Fit") -> Iterator[str]:
    for source in fit._problem.sources:
        share = outside_share(source.series, source.series.simulated_shares(source.bank))
        if share > _OUTSIDE_SHARE:
            yield (
                f"{share:.0%} of the group means in {source.name} lie outside anything the simulator produced, so the "
                "discrepancy term is doing the work. Widen the priors, or add a mechanism such as a dated cue."
            )


def _poor_emulator(fit: "Fit") -> Iterator[str]:
    for piece in fit._problem.pieces:
        if isinstance(series := piece.evidence, Series):
            observed, layout = series.observed, series.training_layout
            noise = np.diag(observed.noise) + observed.wave_error**2 * np.diag(layout.within_wave)[0]
            misfit = (piece.emulator.residuals[:, observed.indices] ** 2).mean(axis=0)
            ratio = np.sqrt((misfit / noise)[:: layout.answers - 1].mean())
            if ratio > 1:
                yield (
                    f"The emulator is poor for {piece.name}: it misses the simulator by {ratio:.1f} times the survey's "
                    "noise, which widens the posterior. Raise scenario.agents or evaluation.bank, or narrow the priors."
                )


def _bad_chains(fit: "Fit") -> Iterator[str]:
    if "diverging" in fit.posterior.coords:
        r_hat, effective = nuts.chain_health(fit.posterior)
        diverging = fit.posterior["diverging"].mean().item()
        if not (r_hat <= 1.05 and effective >= 100 and diverging <= 0.01):
            yield (
                f"The chains are unreliable (R-hat {r_hat:.2f}, {effective:.0f} effective draws, {diverging:.1%} "
                "divergent). Raise evaluation.draws, or fix a parameter that trades off."
            )


def _held_out_cautions(fit: "Fit") -> Iterator[str]:
    series, clock = fit._problem.series, fit.study.clock
    origin, end = series.layout.elapsed[[series.waves - 1, -1]]
    for source in fit._problem.sources:
        if left_out := source.series.history.attrs.get("left_out"):
            yield f"These groups of {source.name} have no training wave, and are neither fitted nor scored: {left_out}."
    changes = fit.history.attrs.get("mode_changes", "[]")
    for change in json.loads(changes) if isinstance(changes, str) else np.atleast_1d(changes):
        if origin < clock.elapsed(as_moment(change)) <= end:
            yield (
                f"The held-out waves cross a change of survey mode in {change}. Errors from then on may be the "
                "survey's, not the forecast's; see scores_by_horizon."
            )
    if fit.reveals > 1:
        yield (
            f"The held-out waves were revealed {fit.reveals} times while this fit was chosen, so its scores flatter "
            "it. Report that number, or test on another history."
        )
    if origin < end and fit.study.model.mind == "distilled":
        yield "The forecast is retrospective: the language model may know these years. Compare with coded."
