"""Files with a row for each respondent, weighted or not, and panels that follow the same people."""

import re

import numpy as np
import pandas as pd
import xarray as xr

from workbench.errors import Setting, WorkbenchError
from workbench.files.surveys.breakdowns import by_cohort, by_ideology
from workbench.files.surveys.cells import check_marks_are_decimal, decimal_mark, identifiers, key, mapped, numbers
from workbench.files.surveys.options import Options
from workbench.files.surveys.scale import Scale, code_answers
from workbench.files.surveys.table import Table
from workbench.words import counted

_SMALL_WAVE = 30
# As the large surveys and the usual programs name them: wtssps, pspwght, dweight, weight_pre.
_WEIGHT = re.compile(
    r"(.*[ _.]|d|p|an|final|sample|sampling|survey|common|post|design)?weights?\d*([ _.].*)?"
    r"|(.*[ _.])?(wt|wgt|wght)s?\d*([ _.].*)?|wtss\w*|\w+wg?h?t_?\d*(?<!ewt)|gewicht\w*|poids|ponder\w+|pond|peso_\w+"
)


def weights_of(table: Table, name: str | bool | None, decimal: str | None) -> pd.Series:
    """Each row's weight, after dropping the rows that have none. False declines a column that looks like weights."""
    if name is None and (likely := [column for column in table.names if _WEIGHT.fullmatch(key(column))]):
        raise WorkbenchError(
            f"The column {likely[0]!r} looks like weights, and leaving those out can bias every share. To weight, use "
            f"{Setting('weight', likely[0])}. To go without, use {Setting('weight', False)}."
        )
    if not name:
        return pd.Series(1.0, next(iter(table.columns.values())).index)
    column = (
        table.worded(name, Setting("weight"))
        if table.declared_missing.get(key(name))
        else table.column(name, Setting("weight"))
    )
    if (decimal := decimal or decimal_mark([column])) is None:
        check_marks_are_decimal(column)
    weights = numbers(column, decimal)
    table.drop(~(weights > 0), "no weight, or a weight of 0")
    return weights[weights > 0]


def read(table: Table, cells: pd.DataFrame, options: Options) -> tuple[pd.DataFrame, Scale, dict[str, xr.DataArray]]:
    weights, name = weights_of(table, options.weight, options.decimal), key(options.answer or "answer")
    column = table.column(name, Setting("answer"))
    answer, scale, kinds = code_answers(
        column, options, table.labels.get(name, {}), table.declared_missing.get(name, set())
    )
    for kind, rows in kinds.items():
        table.notes.append(f"Dropped {rows.sum():,} {'row' if rows.sum() == 1 else 'rows'}: no answer, {kind}.")
    people = cells.loc[column.index].assign(answer=answer, weight=weights, squared=weights**2)
    people = people.dropna(subset="answer").astype({"answer": int})
    sums = people.groupby(["time", "group"], sort=False).agg(
        n=("weight", "size"), total=("weight", "sum"), squared=("squared", "sum")
    )
    sizes = sums.assign(n_eff=sums["total"] ** 2 / sums["squared"])
    if options.weight:
        wave = sums.groupby("time").transform("sum")
        sizes["weighted_n"] = sums["total"] / wave["total"] * wave["n"]
    rows = people.groupby(["time", "group", "answer"], sort=False)["weight"].sum().rename("share").reset_index()
    per_wave = people.groupby("time").size()
    if (
        people["time"].dtype.kind == "M"
        and len(per_wave) > 1
        and per_wave.median() < _SMALL_WAVE
        and not options.period
    ):
        table.notes.append(
            f"Each of {len(per_wave)} days is a wave of its own. To pool them, use {Setting('period', 'month')}, or by "
            f"year."
        )
    extra = _panel(table, people, options.id, scale) if options.id is not None and len(people) else {}
    if options.birth_year is not None and len(people):
        extra |= by_cohort(table, people, options.birth_year, scale.codes)
    if options.ideology is not None and len(people):
        extra |= by_ideology(table, people, options, scale.codes)
    return rows.join(sizes, ["time", "group"]), scale, extra


def _panel(table: Table, people: pd.DataFrame, name: str, scale: Scale) -> dict[str, xr.DataArray]:
    """Transitions from each wave to the next, and who was lost on the way."""
    people = people.assign(id=mapped(identifiers(table.column(name, Setting("id"))), key))
    if (anonymous := people["id"] == "").any():
        table.notes.append(
            f"Found {counted(anonymous.sum(), 'row')} with no id. Such rows count in the shares but not in the "
            "transitions."
        )
    people = people[~anonymous]
    if (twice := people.duplicated(["id", "time"])).any():
        raise WorkbenchError(
            f"Row {people.index[twice][0]} repeats the id {people['id'][twice].iloc[0]!r} within one wave. Remove the "
            f"duplicate, or check {Setting('id')} and {Setting('time')}."
        )
    wave, waves = pd.factorize(people["time"], sort=True)
    people = people.assign(wave=wave, place=people["answer"] - scale.codes[0])
    pairs = people.merge(people.assign(wave=wave - 1), on=["id", "wave"], suffixes=("", "_next"))
    if pairs.empty:
        raise WorkbenchError(
            f"No one in {name!r} answers in two waves running, so this is not a panel. Leave out {Setting('id')}."
        )
    weighted = np.zeros((len(waves), len(scale.codes), len(scale.codes)))
    np.add.at(
        weighted,
        tuple(pairs[column].to_numpy() for column in ("wave", "place", "place_next")),
        pairs["weight"].to_numpy(),
    )
    followed, squared = (np.bincount(pairs["wave"], weights, len(waves)) for weights in (None, pairs["squared"]))
    # Scaled so that each wave's table sums to its effective sample size.
    transitions = weighted * (weighted.sum(axis=(1, 2)) / np.maximum(squared, 1e-300))[:, None, None]
    attrition = np.append((1 - followed / np.bincount(wave))[:-1], np.nan)
    table.notes.append(f"Attrition from each wave to the next: {', '.join(f'{lost:.0%}' for lost in attrition[:-1])}.")
    time = {"time": np.asarray(waves)}
    return {
        "transitions": xr.DataArray(transitions, {**time, "answer": scale.codes, "next_answer": scale.codes}),
        "attrition": xr.DataArray(attrition, time),
    }
