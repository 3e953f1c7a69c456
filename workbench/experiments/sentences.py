"""A sentence on how a measure, or an effect on it, went: a rise, a peak, a fade, or no change beyond chance."""

from collections.abc import Callable

import numpy as np
import pandas as pd
import xarray as xr
from scipy import stats

from workbench.engine.run import study_of
from workbench.metrics.measure import Unit, measure, measure_named
from workbench.metrics.personal import stories_for
from workbench.worlds.base import described

_NEGLIGIBLE = 0.01  # Of the measure's own size.
_CLEAR_TURN = 0.25  # Of its whole range.
_FEWEST_RUNS = 3  # To measure chance by their spread.
_FADED = 2 / 3  # Of an effect's peak.
_LONG = 12  # Steps.
_SMOOTH = 5  # Over more steps than this, chance seldom turns only once.


def when(run: xr.Dataset, step: int) -> str:
    """Such as "week 12", "1994" or "step 12"."""
    study = study_of(run)
    return study.clock.in_words(run["time"].values[step]) if described(study).timed else f"step {step}"


def of_course(run: xr.Dataset, values: xr.DataArray, step: int = -1) -> str:
    """`values` are one measure of the run, over (replicate, step)."""
    shown = measure_named(str(values.name), run)
    meaning, unit = shown.label, shown.unit
    if "," in meaning:  # As in "the mean offer, of 100, is".
        meaning += ","
    step %= run.sizes["step"]
    paths = pd.DataFrame(values.transpose(..., "step").values.reshape(-1, run.sizes["step"])).dropna(axis=1, how="all")
    known, moment = paths.mean().loc[:step], when(run, step)
    if known.empty:
        return f"At {moment}, the {meaning} has no value yet."
    first, last = known.iloc[0], known.iloc[-1]
    start, end = unit.level(first), f"{unit.level(last)} {unit.name}".strip()
    negligible = _NEGLIGIBLE * known.abs().max()
    chance = max(_by_chance(paths), negligible)
    for turn, sign, moved, back in ((known.idxmax(), 1, "rose", "fallen"), (known.idxmin(), -1, "fell", "risen")):
        beyond_both_ends = min(sign * (known[turn] - first), sign * (known[turn] - last))
        if beyond_both_ends > max(1.5 * chance, _CLEAR_TURN * np.ptp(known)):
            peak = f"{unit.level(known[turn])} at {when(run, int(turn))}"
            return f"The {meaning} {moved} from {start} to {peak}, and by {moment} has {back} to {end}."
    if start == unit.level(last):
        return f"At {moment}, the {meaning} is {end}{', as at first' if known.size > 1 else ''}."
    if abs(last - first) <= negligible:
        return f"By {moment}, the {meaning} shows no change beyond chance: it has gone from {start} to {end}."
    if abs(last - first) <= chance:
        return f"By {moment}, the {meaning} has gone from {start} to {end}, and it takes more runs to rule out chance."
    return f"By {moment}, the {meaning} has {'risen' if last > first else 'fallen'} from {start} to {end}."


def _by_chance(paths: pd.DataFrame) -> float:
    """About the most by which the mean's ends differ in 19 of 20 societies in which nothing is going on."""
    changes = (paths.iloc[:, -1] - paths.iloc[:, 0]).dropna() if paths.size else pd.Series()
    if len(changes) >= _FEWEST_RUNS:
        return float(stats.t.ppf(0.975, len(changes) - 1) * changes.sem())
    course = paths.mean()
    moves = course.diff().dropna()
    turns = np.count_nonzero(np.diff(np.sign(moves[moves != 0])))
    if turns == 0 or (turns == 1 and len(moves) > _SMOOTH):
        return 0.0
    # A trend cancels in second differences, and what is left is the run's own wobble.
    lag, wobbles = (3, 2) if len(course) > _LONG else (1, 3)
    return float(wobbles * course.diff(lag).diff(lag).abs().median())


def of_effect(control: xr.Dataset, metric: str, at_level: Callable[[float], xr.Dataset], subject: str) -> str:
    """`at_level` gives the effect over steps, with intervals of that level."""
    shown = measure_named(metric, control)
    meaning, unit, course = shown.label, shown.unit, _by_step(at_level(0.95))
    if course.empty:
        return f"The {meaning} has no value in these runs."
    end, last = course.iloc[-1], int(course.index[-1])
    by = "by the end" if last == control.sizes["step"] - 1 else f"by {when(control, last)}"
    if np.isnan(end["low"]):
        return f"{subject} changed the {meaning} by {_size(end, unit)}, in one pair of runs, which gives no interval."
    # The peak is the best of many steps, so it must pass a stricter test than the end does.
    strict = _by_step(at_level(1 - 0.05 / len(course)))
    clear = course[(strict["low"] > 0) | (strict["high"] < 0)]
    if len(clear):
        step = int(clear["mean"].abs().idxmax())
        if end["mean"] / course.loc[step, "mean"] < _FADED:
            peak = _moves(course.loc[step], meaning, unit, f"at its peak, at {when(control, step)}")
            return f"{subject} {peak}. That fades to {_size(end, unit)} {by} ({_range(end, unit)})."
    if end["low"] <= 0 <= end["high"]:
        interval = f"(95% interval {_range(end, unit)})"
        return f"{subject} makes no clear difference to the {meaning}: {_size(end, unit)} {by} {interval}."
    return f"{subject} {_moves(end, meaning, unit, by)}."


def _by_step(effect: xr.Dataset) -> pd.DataFrame:
    return effect.reset_coords(drop=True).to_dataframe().reset_index(drop=True).dropna(subset="mean")


def _size(row: pd.Series, unit: Unit) -> str:
    return f"{unit.change(row['mean'])} {unit.of_changes}".strip()


def _range(row: pd.Series, unit: Unit) -> str:
    return f"{unit.change(row['low'])} to {unit.change(row['high'])}"


def _moves(row: pd.Series, meaning: str, unit: Unit, moment: str) -> str:
    least, most = (unit.change(end).lstrip("+") for end in sorted([abs(row["low"]), abs(row["high"])]))
    verb = "raises" if row["mean"] > 0 else "lowers"
    return f"{verb} the {meaning} by {_size(row, unit).lstrip('+-')} {moment} (95% interval {least} to {most})"


def of_story(run: xr.Dataset, name: str, step: int = -1) -> str:
    shares = measure(run.isel(step=[step]), [f"reach:{name}", f"belief:{name}"])
    seen, believing = (Unit(is_share=True).level(each.mean().item()) for each in shares.values())
    words = stories_for(run)[name] if study_of(run).model.uses_language else name
    return f"By {when(run, step % run.sizes['step'])}, {seen} have seen “{words}” and {believing} believe it."
