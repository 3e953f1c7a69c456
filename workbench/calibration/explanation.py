"""A fit in a paragraph: what changed, what it puts that down to, what it could not tell, and how it did."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from workbench.calibration.constants import ALIGNMENT, COHORT_WEIGHT, PERSONA_GROWTH
from workbench.calibration.diagnosis import from_the_catalogue
from workbench.calibration.posterior import Posterior
from workbench.calibration.survey import Series
from workbench.engine.clock import moment_label
from workbench.experiments.fitted import LEAST_CONTRACTION
from workbench.language.asking import listed

# Each does nothing at 0, so that its part in a change can be found by taking it out.
_MECHANISMS = {
    COHORT_WEIGHT: "new generations replacing old ones",
    ALIGNMENT: "groups sorting by ideology",
    PERSONA_GROWTH: "people siding more with their own kind",
    "model.drift": "a push on everyone",
    "model.persona_gain": "the pull of who people are",
    "model.peer_gain": "influence through the feed",
    "scenario.switching": "people changing group",
}
_FEWEST_RESPONDENTS = 30  # A smaller group's figures are mostly noise, and could give someone's answer away.


@dataclass(frozen=True)
class _Scale:
    """A group's answers as one number: the percentage who give the first of two, or else the mean answer."""

    name: str
    values: np.ndarray
    digits: int
    level_unit: str
    change_unit: str

    @classmethod
    def of(cls, series: Series) -> "_Scale":
        topic = series.study.scenario.topic
        if len(topic.labels) == 2:
            return cls(f"the share who answered “{topic.labels[0]}”", np.array([100, 0]), 0, "%", " points")
        values = topic.first_code + np.arange(len(topic.labels))
        ends = f" ({values[0]} is “{topic.labels[0]}”, {values[-1]} is “{topic.labels[-1]}”)"
        return cls("the mean answer" + ("" if topic.labels[0] == str(values[0]) else ends), values, 2, "", "")

    def number(self, value: float, sign: str = "") -> str:
        return f"{round(value, self.digits) + 0:{sign}z.{self.digits}f}"


def explain(fit: Posterior, scores: pd.DataFrame | None, *, hidden: bool = False) -> str:
    """`scores` are those of the held-out waves, if any can be scored."""
    target = fit._problem.target
    changes = _of_a_survey(fit, target) if isinstance(target, Series) else _of_figures(fit)
    verdict = "The later waves stay hidden until you reveal them." if hidden else _verdict(scores, fit)
    return " ".join(filter(None, [*changes, *_unknowns(fit), verdict]))


def _of_a_survey(fit: Posterior, series: Series) -> list[str]:
    n, scale = series.history["n"].values[: series.waves], _Scale.of(series)
    large = np.flatnonzero(np.where(n > 0, n, np.inf).min(axis=0) >= _FEWEST_RESPONDENTS)
    if not large.size:
        return [f"Each group has a wave of under {_FEWEST_RESPONDENTS} respondents, too few to say what changed."]
    piece = fit._problem.pieces[0]
    fitted = fit._fitted_summaries.mean(axis=0).reshape(series.waves, -1)

    def by_group(summaries: np.ndarray) -> np.ndarray:
        return series.shares(summaries[None])[0, 0] @ scale.values

    def society(without: str = "") -> np.ndarray:
        """The change in its summaries over the training waves."""
        course = piece.emulator.predict(fit._standard(piece, without)).mean(axis=0)[: series.training_size]
        return np.diff(course.reshape(series.waves, -1)[[0, -1]], axis=0)[0]

    space = fit._problem.space
    named = [key for key, logged in zip(space.names, space.logged, strict=True) if key in _MECHANISMS and not logged]
    parts = {_MECHANISMS[key]: society() - society(key) for key in named}
    parts["the society's other rules"] = society() - sum(parts.values())

    def causes(measure: Callable[[np.ndarray], float]) -> str:
        start, end = measure(by_group(fitted[0])), measure(by_group(fitted[-1]))
        sizes = {name: end - measure(by_group(fitted[-1] - part)) for name, part in parts.items()}
        shown = {
            name: size for name, size in sizes.items() if abs(size) >= max(10**-scale.digits, abs(end - start) / 10)
        }
        if not shown:
            return "The society explains next to none of that change."
        ordered = sorted(shown, key=lambda name: -abs(shown[name]))
        rest = round(end, scale.digits) - round(start, scale.digits)
        rest -= sum(round(size, scale.digits) for size in shown.values())
        each = listed([f"{scale.number(shown[name], '+')} down to {name}" for name in ordered], "and")
        return f"Of that change, the fit puts {each}, and leaves {scale.number(rest, '+')} unexplained."

    def overall(values: np.ndarray) -> float:
        return float(np.average(values[large], weights=series.group_weights.values[large]))

    first, last = by_group(fitted[0]), by_group(fitted[-1])
    before, after = (scale.number(overall(values)) + scale.level_unit for values in (first, last))
    sentences = [
        f"From {moment_label(series.history['time'].values[0])} to {moment_label(fit.train_until)}, {scale.name} went "
        f"from about {before} to {after}.",
        causes(overall),
    ]
    if len(large) > 1:
        low, *_, high = large[np.argsort(last[large])]
        names = series.history["group"].values
        sentences += [
            f"The gap, {names[high]} less {names[low]}, went from {scale.number(first[high] - first[low])} to "
            f"{scale.number(last[high] - last[low])}{scale.change_unit}.",
            causes(lambda values: values[high] - values[low]),
        ]
    return sentences


def _of_figures(fit: Posterior) -> list[str]:
    figures = fit.figures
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
    contraction = fit.summary()["contraction"]
    unsettled = [name for name in fit._problem.space.names if contraction[name] < LEAST_CONTRACTION]
    sentences = []
    if unsettled:
        bases = {
            name: "taken from other questions" if from_the_catalogue(fit, name) else "assumed" for name in unsettled
        }
        words = listed([f"{_MECHANISMS.get(name, name)} ({basis})" for name, basis in bases.items()])
        sentences.append(f"These data could not tell the strength of {words}.")
    if isinstance(fit._problem.target, Series) and fit.history.sizes["group"] > 1 and "transitions" not in fit.history:
        sentences.append("Separate samples cannot tell people who change their minds from people who change group.")
    return sentences or ["The data narrowed every fitted setting."]


def _verdict(scores: pd.DataFrame | None, fit: Posterior) -> str:
    if scores is None:
        return "Nothing later was scored, so its forecasts are untested here."
    ratio, held = scores.loc["society", ["crps_ratio", "coverage_90"]]
    difference = f"{abs(1 - ratio):.0%} {'smaller' if ratio < 1 else 'larger'} than"
    return (
        f"On the held-out data, to {moment_label(fit.history['time'].values[-1])}, its error was "
        f"{'about the same as' if abs(1 - ratio) < 0.02 else difference} that of assuming no change, and its 90% "
        f"intervals held {held:.0%} of the real figures."
    )
