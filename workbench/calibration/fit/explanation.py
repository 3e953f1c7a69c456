"""A fit in words: what changed, what it puts that down to, what it could not tell, and how its forecast did."""

import itertools
from dataclasses import dataclass

import numpy as np
import pandas as pd

from workbench.calibration.checks.diagnosis import from_the_catalogue, unsettled
from workbench.calibration.evidence.survey import Survey
from workbench.calibration.inference.posterior import Posterior
from workbench.engine.clock import moment_label
from workbench.files.histories import group_counts
from workbench.words import listed
from workbench.worlds.base import opinions_of

_FEWEST_RESPONDENTS = 30  # A smaller group's figures are mostly noise, and could give someone's answer away.


@dataclass(frozen=True)
class AnswerScale:
    """A group's answers as one number: the percentage who give the first of two, or else the mean answer."""

    name: str
    values: np.ndarray
    digits: int
    level_unit: str
    change_unit: str

    @classmethod
    def of(cls, series: Survey) -> "AnswerScale":
        topic = series.study.scenario.topic
        if len(topic.labels) == 2:
            return cls(f"the share who answered “{topic.labels[0]}”", np.array([100, 0]), 0, "%", " percentage points")
        values = topic.first_code + np.arange(len(topic.labels))
        ends = f" ({values[0]} is “{topic.labels[0]}”, {values[-1]} is “{topic.labels[-1]}”)"
        return cls("the mean answer" + ("" if topic.labels[0] == str(values[0]) else ends), values, 2, "", " points")

    def number(self, value: float, sign: str = "") -> str:
        return f"{round(value, self.digits) + 0:{sign}z.{self.digits}f}"

    def level(self, value: float) -> str:
        return self.number(value) + self.level_unit


def explain(fit: Posterior) -> str:
    first = fit._problem.pieces[0].evidence
    changes = _of_a_survey(fit, first) if isinstance(first, Survey) else _of_figures(fit)
    return " ".join([*changes, *_unknowns(fit)])


def _of_a_survey(fit: Posterior, series: Survey) -> list[str]:
    n, scale = series.history["n"].values[: series.waves], AnswerScale.of(series)
    large = np.flatnonzero((n[[0, -1]] >= _FEWEST_RESPONDENTS).all(axis=0))
    if not large.size:
        return [f"No group has {_FEWEST_RESPONDENTS} respondents in both end waves, enough to say what changed."]
    ends = fit._fitted_summaries.reshape(len(fit._fitted_summaries), series.waves, -1)
    first, last = (series.exactly(ends[:, wave])[:, 0] @ scale.values for wave in (0, -1))
    surveyed = np.nan_to_num(series.history["share"].values[[0, series.waves - 1]] @ scale.values)
    typical_end = ends[:, -1].mean(axis=0)
    parts = _parts(fit, series)
    whole, *without = series.exactly(typical_end - np.array([0 * typical_end, *parts.values()]))
    moved = {name: (whole[0] - shares[0]) @ scale.values for name, shares in zip(parts, without, strict=True)}

    def course(of_ends: np.ndarray, level_unit: str, last_unit: str) -> str:
        """Of a weighted sum of the groups, in the survey's own figures. The fit says whether the change is clear."""
        start, end = (round(float(figure), scale.digits) for figure in (surveyed * of_ends).sum(axis=1))
        weights = np.atleast_2d(of_ends)[-1]
        went = f"went from {scale.number(start)}{level_unit} to {scale.number(end)}{last_unit}"
        low, high = np.quantile((last - first) @ weights, [0.05, 0.95])
        if low < 0 < high:
            return f"{went}, which is no clear change."
        return f"{went}. {_causes(end - start, {name: each @ weights for name, each in moved.items()}, scale)}"

    groups, names = np.eye(n.shape[1]), series.history["group"].values
    people = group_counts(series.history).fillna(0).values[[0, series.waves - 1]]
    sizes = people * groups[large].sum(axis=0)
    sizes /= sizes.sum(axis=1, keepdims=True)
    among = "" if len(large) == len(names) else f" among {listed(list(map(str, names[large])), 'and')}"
    period = f"From {moment_label(series.history['time'].values[0])} to {moment_label(fit.train_until)}"
    sentences = [f"{period}, {scale.name}{among} {course(sizes, scale.level_unit, scale.level_unit)}"]
    if len(large) > 1:
        now, change = last.mean(axis=0), (last - first).mean(axis=0)
        pairs = itertools.combinations(large[np.argsort(now[large])], 2)
        low, high = max(pairs, key=lambda pair: np.ptp(now[list(pair)]) + np.ptp(change[list(pair)]))
        gap = course(groups[high] - groups[low], "", scale.change_unit)
        sentences.append(f"The gap, {names[high]} minus {names[low]}, {gap}")
    return sentences


def _parts(fit: Posterior, series: Survey) -> dict[str, np.ndarray]:
    """What each mechanism does to the society's summaries over the training waves."""
    piece, space, summary = fit._problem.pieces[0], fit._problem.space, fit.summary()

    def change(without: str = "") -> np.ndarray:
        course = piece.emulator.predict(fit._standard(piece, without)).mean(axis=0)[: series.training_size]
        return np.diff(course.reshape(series.waves, -1)[[0, -1]], axis=0)[0]

    parts, mechanisms = {}, opinions_of(fit.study).mechanisms
    for key, logged in zip(space.names, space.logged, strict=True):
        if key in mechanisms and mechanisms[key].is_off_at_zero and not logged:
            doubt = " (which may be zero)" if summary["low"][key] < 0 < summary["high"][key] else ""
            parts[mechanisms[key].words + doubt] = change() - change(key)
    assumed = [
        m.words for key, m in mechanisms.items() if m.table == "cohort" and m.is_at_work and key not in space.names
    ]
    rest = f"{assumed[0]} (as assumed)" if assumed else "the society's other rules"
    return parts | {rest: change() - sum(parts.values())}


def _causes(change: float, sizes: dict[str, float], scale: AnswerScale) -> str:
    least = max(10**-scale.digits, abs(change) / 10)
    shown = sorted((name for name in sizes if abs(sizes[name]) >= least), key=lambda name: -abs(sizes[name]))
    if not shown:
        return "The society explains next to none of that change, and the fit follows it only statistically."
    each = listed([f"{scale.number(sizes[name], '+')}{scale.change_unit} down to {name}" for name in shown], "and")
    rest = round(change - sum(round(sizes[name], scale.digits) for name in shown), scale.digits)
    unexplained = f", and leaves {scale.number(rest, '+')}{scale.change_unit} unexplained" if rest else ""
    return f"Of that change, the fit puts {each}{unexplained}."


def _of_figures(fit: Posterior) -> list[str]:
    if (figures := fit.figures).empty:
        misses = fit.other_evidence["z"].abs()
        return [
            f"The fitted society comes within two standard errors of {(misses < 2).sum()} of the {len(misses)} results."
        ]
    figures = figures[figures.index == figures.index[0]]
    rows = figures[figures["metric"] == figures["metric"].iloc[0]]
    first, last = rows.iloc[0], rows.iloc[-1]
    name = str(first["metric"]).replace("_", " ")
    if len(rows) == 1:
        return [
            f"The figure for {name} is {first['estimate']:.3g}, and the fitted society gives {first['fitted']:.3g}."
        ]
    return [
        f"From time {moment_label(first['time'])} to {moment_label(last['time'])}, {name} went from "
        f"{first['estimate']:.3g} to {last['estimate']:.3g}. The fitted society's own rules take it from "
        f"{first['fitted']:.3g} to {last['fitted']:.3g}, and the rest is unexplained."
    ]


def _unknowns(fit: Posterior) -> list[str]:
    def in_words(names: list[str]) -> str:
        known = opinions_of(fit.study).mechanisms
        return listed([known[name].words if name in known else name for name in names], "and")

    own = [name for name in unsettled(fit) if "[" not in name]  # The others are of further histories.
    borrowed = [name for name in own if from_the_catalogue(fit, name)]
    sentences = []
    if assumed := [name for name in own if name not in borrowed]:
        sentences.append(
            f"These data could not tell the strength of {in_words(assumed)} any better than the prior did, so that "
            "is assumed."
        )
    if borrowed:
        sentences.append(f"For {in_words(borrowed)}, the fit relies mostly on what other questions showed.")
    if fit._problem.sources[0].is_a_survey and fit.history.sizes["group"] > 1 and "transitions" not in fit.history:
        sentences.append("Separate samples cannot tell people who change their minds from people who change group.")
    return sentences or ([] if unsettled(fit) else ["The data narrowed every fitted setting of the society."])


def what_is_scored(fit: Posterior) -> str:
    return "shares of each answer" if "share" in fit.history else "figures"


def verdict(fit: Posterior, scores: pd.DataFrame) -> str:
    ratio, held = scores.loc["society", ["crps_ratio", "coverage_90"]]
    error = f"has {abs(1 - ratio):.0%} {'less' if ratio < 1 else 'more'} error than"
    line = " A straight line did better." if scores["crps"].idxmin() == "trend" else ""
    return (
        f"The forecast from {moment_label(fit.train_until)} to {moment_label(fit.history['time'].values[-1])} "
        f"{'is about as good as' if abs(1 - ratio) < 0.02 else error} assuming no change, and its 90% intervals hold "
        f"{held:.0%} of the real {what_is_scored(fit)}.{line}"
    )
