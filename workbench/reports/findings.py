"""What a result found, in one sentence; and in one more, how far to trust it."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from workbench.calibration.explanation import line_did_best
from workbench.calibration.fit import Fit
from workbench.engine.clock import moment_label
from workbench.engine.run import study_of
from workbench.errors import WorkbenchError, counted
from workbench.experiments.comparison import Comparison
from workbench.experiments.effect import Effect
from workbench.experiments.fitted import ESTIMATED, FittedEffect
from workbench.metrics.likeness import against_people, has_people
from workbench.metrics.named import headline
from workbench.metrics.personal import stories_for
from workbench.people.polls import Poll
from workbench.people.pretests import Pretest
from workbench.plots.forecasts import mean_coverage
from workbench.plots.units import capitalised, meaning_and_unit
from workbench.reports.course import of_effect
from workbench.reports.storage import runs_in

_ALIKE = 0.03


def of_reaction(run: xr.Dataset) -> str:
    """Whether a model's agents heed a game, which matters more than how they score in it. Empty for other runs."""
    if not run.attrs["model_sha256"] or not has_people(run) or run.sizes["step"] < 2:
        return ""
    if against_people(run).responds:
        return "When what they are shown changes, these agents move the same way as people, if not always as far."
    return "When what they are shown changes, these agents do not move as people do."


def of_comparison(arms: Comparison) -> str:
    reference, asked = arms.asked
    name = asked.table()["mean"].abs().fillna(0).idxmax()
    against = "" if reference is None else f"Compared with “{reference}”, "
    if len(asked.arms) == 1:
        return of_effect(asked[name], subject=f"{against}“{name}”")
    among = f"{against}of" if against else "Of"
    largest = f"{among} {counted(len(asked.arms), 'arm')}, “{name}” has the largest effect."
    return f"{largest} {of_effect(asked[name], subject='It')}"


def of_fit(fit: Fit, *, revealed: bool = True) -> str:
    origin = moment_label(fit.train_until)
    if not fit.holds_out:
        return f"The society is fitted to all the data, up to {origin}, so its forecasts are untested."
    if not revealed:
        return f"The society is fitted up to {origin}. Does its forecast match what came after?"
    try:
        ratio, held = fit.scores.loc["society", ["crps_ratio", "coverage_90"]]
    except WorkbenchError:
        return f"The society is fitted up to {origin}. What came after has no baseline to be scored against."
    error = f"has {abs(1 - ratio):.0%} {'less' if ratio < 1 else 'more'} error than"
    error = "is about as good as" if abs(1 - ratio) < 0.02 else error
    figures = "figures"
    if "share" in fit.history and fit.history.sizes["answer"] > 2:  # So that it can be checked against the figure.
        held, figures = mean_coverage(fit), "mean answers"
    bands = f"its 90% bands hold {held:.0%} of the real {figures}"
    line = " A straight line did better." if line_did_best(fit.scores) else ""
    return f"The forecast from {origin} {error} assuming no change, and {bands}.{line}"


def of_poll(poll: Poll, question: str, by: str | None) -> str:
    shares = poll.crosstab(question, by)
    if len(shares) == 1 and not poll.has_level(question):
        return "Nothing says how common each answer is. Give totals, or compare groups."
    if len(shares) == 1:
        if np.ptp(shares.values) < _ALIKE:
            return "No answer is predicted to be much commoner than another."
        answer = shares.iloc[0].idxmax()
        return f"The commonest answer is predicted to be “{answer}”, at {shares.iloc[0][answer]:.0%}."
    answer = (shares.max() - shares.min()).idxmax()
    own = shares[answer]
    if own.max() - own.min() < _ALIKE:
        return "The model predicts no difference between these groups, though it can miss a real one."
    if not poll.has_level(question):
        gap = f"{100 * (own.max() - own.min()):.0f} percentage points"
        return f"Groups are predicted to differ most on “{answer}”: {own.idxmax()} above {own.idxmin()}, by {gap}."
    return (
        f"Groups are predicted to differ most on “{answer}”: {own.max():.0%} for {own.idxmax()}, and "
        f"{own.min():.0%} for {own.idxmin()}."
    )


def of_pretest(test: Pretest) -> str:
    effects = test.summary().iloc[1:]
    name = effects["effect"].abs().idxmax()
    size, low, high = effects.loc[name, ["effect", "low", "high"]].tolist()
    said = f"“{name}” is predicted to move answers {abs(size):.2f} points toward “{test.question.ends[int(size > 0)]}”"
    return f"{said}." if low > 0 or high < 0 else f"{said}, but the effect could well be nil."


def trust_line(result: Any) -> str:
    """`caveats` has the detail."""
    if isinstance(result, Pretest):
        return "A weak prediction, good for planning a real study and no substitute for one."
    if isinstance(result, Poll):
        return "A rough prediction. No one was asked."
    if isinstance(result, Fit):
        tested = "tested on later data" if result.holds_out else "not tested on later data"
        return f"Fitted to real data and {tested}, which does not show that the mechanism is right."
    if isinstance(result, FittedEffect):
        verdict = result.summary(headline(result.control)[:1]).get("verdict", pd.Series([""])).iloc[0]
        informed = "narrowed this effect" if verdict == ESTIMATED else "did not narrow this effect, so it is assumed"
        return f"A what-if in a fitted society. The data {informed}."
    run = next(iter(runs_in(result).values()))
    has_target = study_of(run).standing[0]
    basis = "that aims at published figures, and may miss them" if has_target else "whose settings are assumed"
    if study_of(run).drawn:
        basis = "whose sizes are fitted to published experiments"
    if stories_for(run):
        basis = "in which how far a story spreads is assumed"
    chance = " This is one run, and another would differ." if run.sizes["replicate"] == 1 else ""
    return f"A what-if, not a prediction: a simulated society {basis}.{chance}"


def pretest_table(test: Pretest, by: str | None) -> tuple[str, pd.DataFrame]:
    names = {"mean": "Mean answer", "effect": "Effect", "low": "90% from", "high": "to"}
    table = test.summary(by)
    table = table.drop(columns="mean") if table["mean"].isna().all() else table
    return "Predicted effects, in points of the scale", table.rename(columns=names)


def effect_table(effect: Effect) -> pd.DataFrame:
    table = effect.summary().filter(["mean", "low", "high", "verdict"])
    described_as = [meaning_and_unit(effect.control, name) for name in table.index]
    ends = ["mean", "low", "high"]
    table[ends] = table[ends].mul([100 if unit.is_share else 1 for _, unit in described_as], axis=0)
    table.insert(3, "Unit", [unit.of_changes for _, unit in described_as])
    table.index = pd.Index([capitalised(meaning) for meaning, _ in described_as], name="Measure")
    return table.rename(columns={"mean": "Effect", "low": "95% from", "high": "to", "verdict": "It is"})
