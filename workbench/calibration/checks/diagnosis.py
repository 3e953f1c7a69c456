"""Reasons to distrust a fit, in plain words. The thresholds are a judgement."""

import itertools
import json
from collections.abc import Iterator

import numpy as np
from scipy import stats

from workbench.calibration.discrepancy.constants import is_learned
from workbench.calibration.evidence.figures import Figures
from workbench.calibration.evidence.protocol import Series
from workbench.calibration.evidence.survey import Survey
from workbench.calibration.inference import nuts
from workbench.calibration.inference.posterior import Posterior
from workbench.engine.clock import as_moment
from workbench.experiments.fitted import LEAST_CONTRACTION
from workbench.worlds.base import described, opinions_of

_TRADE_OFF = 0.9
_CONFLICT = 3.0
_OUTSIDE_SHARE = 0.1
_EDGE, _PILED = 0.01, 0.2


def warnings_for(fit: Posterior) -> list[str]:
    of_the_posterior = (_uninformed, _conflicts, _trade_offs, _piled_up)
    of_the_method = (_outside_the_bank, _poor_emulator, _bad_chains, _held_out_cautions)
    return [warning for check in (*of_the_posterior, *of_the_method) for warning in check(fit)]


def from_the_catalogue(fit: Posterior, name: str) -> bool:
    """Whether this setting's prior was learned from other questions, and so is no mere assumption."""
    first = fit._problem.pieces[0].evidence
    is_borrowing = isinstance(first, Survey) and first.pace is not None and first.pace.until is not None
    return is_borrowing and is_learned(fit.study, name.partition("[")[0], fit.priors[name])


def unsettled(fit: Posterior) -> list[str]:
    """The fitted settings of which the data said little."""
    problem, contraction = fit._problem, fit.summary()["contraction"]
    # A learned fit's small bank is noisy enough to seem to show the influence of peers, which trends alone cannot.
    trends_alone = all(isinstance(piece.evidence, Survey) and piece.evidence.pace for piece in problem.pieces)
    return [
        name
        for name in problem.space.names
        if contraction[name] < LEAST_CONTRACTION or (trends_alone and name == opinions_of(fit.study).influence)
    ]


def shows_influence(fit: Posterior) -> bool:
    influence = opinions_of(fit.study).influence
    return influence in fit.priors and influence not in unsettled(fit)


def _uninformed(fit: Posterior) -> Iterator[str]:
    for name in unsettled(fit):
        if not from_the_catalogue(fit, name):
            contraction = fit.summary()["contraction"][name]
            removed = f": they removed {np.clip(contraction, 0, 0.19):.0%} of its variance"
            yield (
                f"The data did not inform {name}{removed if contraction < LEAST_CONTRACTION else ''}. "
                "Whatever rests on it is assumed, not estimated. An experiment, a panel or another history may help."
            )


def conflicting(fit: Posterior) -> list[str]:
    table, figures = fit.other_evidence, fit.figures
    # Many figures give many chances of a fluke, so together they get the chance that one would have.
    limit = stats.norm.isf(stats.norm.sf(_CONFLICT) / max(len(figures), 1))
    return list(dict.fromkeys([*table.index[table["z"].abs() > _CONFLICT], *figures.index[figures["z"].abs() > limit]]))


def _conflicts(fit: Posterior) -> Iterator[str]:
    for name in conflicting(fit):
        table = "figures" if name in fit.figures.index else "other_evidence"
        yield (
            f"The simulator cannot reproduce {name} (see fit.{table}), so it pushes the posterior to a wrong but "
            "confident place. Check its sign and units, widen the priors, or leave it out."
        )


def _trade_offs(fit: Posterior) -> Iterator[str]:
    correlation = fit._draws(1000).corr(method="spearman")
    for first, second in itertools.combinations(correlation.columns, 2):
        if abs(value := correlation[first][second]) > _TRADE_OFF:
            yield f"{first} and {second} trade off (correlation {value:+.2f}). Interpret them together, or fix one."


def _piled_up(fit: Posterior) -> Iterator[str]:
    for name in fit.priors:
        low, high = fit._problem.space.quantiles(name, fit.priors[name], np.array([_EDGE, 1 - _EDGE]))
        draws = fit.posterior[name].values
        for end, share in (("low", (draws < low).mean()), ("high", (draws > high).mean())):
            if share > _PILED and (end == "high" or name in fit._problem.space.names):
                yield f"{name} piles up at the {end} end of its prior. Widen the prior and calibrate again."


def _outside_the_bank(fit: Posterior) -> Iterator[str]:
    for source in (source for source in fit._problem.sources if source.has_series):
        share = source.series.outside_share(source.bank)
        if share > _OUTSIDE_SHARE:
            figures, mechanism = ("group means", " such as a dated cue") if source.is_a_survey else ("figures", "")
            yield (
                f"{share:.0%} of the {figures} in {source.name} lie outside anything the simulator produced, so the "
                "fit puts them down to the discrepancy (its allowance for the simulator's being wrong). Widen the "
                f"priors, or add a mechanism{mechanism}."
            )


def _poor_emulator(fit: Posterior) -> Iterator[str]:
    for piece in fit._problem.pieces:
        standard = fit._problem.sources[piece.source].standard
        if (
            isinstance(piece.evidence, Series)
            and (ratio := piece.evidence.emulator_error(piece.emulator, standard)) > 1
        ):
            yield (
                f"The emulator is poor for {piece.name}. It stands in for the simulator while fitting, and misses it "
                f"by {ratio:.1f} times the data's noise, which widens the posterior. Raise scenario.agents or "
                "evaluation.bank, or narrow the priors."
            )


def _bad_chains(fit: Posterior) -> Iterator[str]:
    if "diverging" in fit.posterior.coords:
        r_hat, effective = nuts.chain_health(fit.posterior)
        diverging = fit.posterior["diverging"].mean().item()
        if not (r_hat <= 1.05 and effective >= 100 and diverging <= 0.01):
            yield (
                f"The chains are unreliable (R-hat {r_hat:.2f}, {effective:.0f} effective draws, {diverging:.1%} "
                "divergent). Raise evaluation.draws, or fix a parameter that trades off."
            )


def _held_out_cautions(fit: Posterior) -> Iterator[str]:
    if not fit._problem.sources[0].has_series:
        return
    series, clock = fit._problem.series, fit.study.clock
    origin, end = series.elapsed[[series.waves - 1, -1]]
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
    if isinstance(series, Figures):
        for metric in sorted(set(series.table["metric"]) - set(series.table["metric"][: series.training_size])):
            yield f"{metric} has no training figure, so it is forecast but has no baseline, and is not scored."
    if origin < end and described(fit.study).opinions and fit.study.model.uses_language:
        yield (
            "The forecast is retrospective: the language model may know these years. Compare with rule-based agents "
            "(model.mind=coded)."
        )
