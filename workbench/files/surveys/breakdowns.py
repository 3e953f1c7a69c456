"""Respondents' answers by decade of birth and by ideology, pooled over groups."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import xarray as xr

from workbench.errors import Setting, WorkbenchError
from workbench.files.histories import IDEOLOGIES
from workbench.files.surveys.cells import at, key, mapped
from workbench.files.surveys.dates import YEARS
from workbench.files.surveys.options import Options
from workbench.files.surveys.scale import LikelyMissingError, code_answers
from workbench.files.surveys.table import Table
from workbench.files.surveys.times import number_in
from workbench.words import counted

SMALLEST_COHORT, SMALLEST_IDEOLOGY = 10, 20
_OLDEST = 120


def by_cohort(table: Table, people: pd.DataFrame, name: str, answers: list[int]) -> dict[str, xr.DataArray]:
    """`people` has the time, group, answer and weight of each row of the table that holds an answer."""
    born = _birth_years(table, name, _wave_years(people["time"]))
    known = people.assign(cohort=born // 10 * 10).dropna(subset="cohort").astype({"cohort": int})
    coords = {"time": np.unique(people["time"]), "cohort": np.unique(known["cohort"])}
    weights = _summed(known, "weight", coords)
    return _shares(known, "cohort", coords, answers, SMALLEST_COHORT) | {
        "cohort_size": weights / weights.sum("cohort").where(lambda total: total > 0)
    }


def by_ideology(table: Table, people: pd.DataFrame, options: Options, answers: list[int]) -> dict[str, xr.DataArray]:
    known = people.assign(position=_positions(table, people.index, options)).dropna(subset="position")
    known["ideology"] = IDEOLOGIES[np.sign(known["position"]).astype(int) + 1]
    known["weighted_position"] = known["weight"] * known["position"]
    waves = {"time": np.unique(people["time"])}
    groups = waves | {"group": np.array(people["group"].unique(), dtype=object)}
    weights = _summed(known, "weight", groups)
    sides = waves | {"ideology": IDEOLOGIES}
    return _shares(known, "ideology", sides, answers, SMALLEST_IDEOLOGY) | {
        "group_ideology": _summed(known, "weighted_position", groups) / weights.where(weights > 0)
    }


def _shares(
    people: pd.DataFrame, by: str, coords: dict[str, np.ndarray], answers: list[int], smallest: int
) -> dict[str, xr.DataArray]:
    people = people.assign(one=1, squared=people["weight"] ** 2)
    weights = _summed(people, "weight", coords | {"answer": np.array(answers)})
    total = weights.sum("answer").where(_summed(people, "one", coords) >= smallest)
    return {f"{by}_share": weights / total, f"{by}_n": (total**2 / _summed(people, "squared", coords)).fillna(0)}


def _summed(people: pd.DataFrame, column: str, coords: dict[str, np.ndarray]) -> xr.DataArray:
    sums = np.zeros([len(values) for values in coords.values()])
    places = tuple(pd.Index(values).get_indexer(people[name]) for name, values in coords.items())
    np.add.at(sums, places, people[column].to_numpy())
    return xr.DataArray(sums, coords, list(coords))


def _wave_years(times: pd.Series) -> pd.Series:
    years = times.dt.year if times.dtype.kind == "M" else times
    if not (are_years := years.between(*YEARS)).all():
        raise WorkbenchError(
            f"{Setting('birth_year')} needs times that are years or dates, and one wave is "
            f"{years[~are_years].iloc[0]}. Name a column of years with {Setting('time')}."
        )
    return years


def _birth_years(table: Table, name: str, wave_years: pd.Series) -> pd.Series:
    """NaN where there is none, or none that is possible."""
    column = table.column(name, Setting("birth_year")).loc[wave_years.index]
    column = column.mask(column.isin(table.declared_missing.get(key(name), set())), "")

    def year(cell: str) -> float | None:
        return float(cell[:4]) if re.fullmatch(r"\d{4}-\d\d-\d\d", cell) else number_in(cell)

    years = mapped(column, year).astype(float)
    possible = (wave_years - years).between(0, _OLDEST)
    like_ages = years.between(1, _OLDEST)
    # 98 and 99 alone are missing codes, however many people have them.
    if like_ages.sum() > possible.sum() and years[like_ages].min() < 90:
        raise WorkbenchError(
            f"{at(column, column[like_ages].iloc[0])}, which looks like an age or a two-digit year. "
            f"{Setting('birth_year')} "
            "needs years such as 1975: subtract each age from the survey's year in a new column."
        )
    if not possible.any():
        raise WorkbenchError(
            f"The column {column.name!r} holds no year of birth, such as 1975. Check {Setting('birth_year')}."
        )
    if not possible.all():
        strays = [cell for cell in column[~possible].unique() if cell]
        examples = f" (such as {', '.join(strays[:5])})" if strays else ""
        table.notes.append(
            f"Left {counted((~possible).sum(), 'row')} out of the cohorts only: no birth year, or an impossible "
            f"one{examples}."
        )
    return years.where(possible)


def _positions(table: Table, rows: pd.Index, options: Options) -> pd.Series:
    """Each row's place on the scale, from -1 to 1."""
    column, name = table.column(options.ideology, Setting("ideology")), key(options.ideology)
    labels, declared = table.labels.get(name, {}), table.declared_missing.get(name, set())
    listed = set(map(key, options.ideology_scale))
    if listed:
        missing = [cell for cell in column.unique() if not {key(cell), key(labels.get(cell, cell))} & listed]
    else:
        # A missing code may be meant for the answers alone, so it counts here only if it stands apart.
        missing = [code for code in options.missing if not key(code).isdecimal()]
    settled = replace(options, scale=options.ideology_scale, missing=missing)
    try:
        try:
            codes, scale, kinds = code_answers(column, settled, labels, declared)
        except LikelyMissingError as error:
            confirmed = [code for code in options.missing if key(code) in error.codes]
            settled = replace(settled, missing=[*missing, *confirmed])
            codes, scale, kinds = code_answers(column, settled, labels, declared)
    except WorkbenchError as error:
        message = error.message.replace(str(Setting("scale")), str(Setting("ideology_scale")))
        raise WorkbenchError(f"For {Setting('ideology')}: {message}") from None
    codes = codes.loc[rows]
    if codes.isna().all():
        raise WorkbenchError(
            f"No one who answered has an ideology in {column.name!r}. Check {Setting('ideology_scale')}."
        )
    table.notes.append(f"Read ideology from {scale.labels[0]} (left) to {scale.labels[-1]} (right).")
    if len(scale.codes) % 2 == 0:
        table.notes.append(
            f"Its {len(scale.codes)} points have no middle, so no one is moderate. If no one chose an end of the "
            f"scale, list it all with {Setting('ideology_scale')}."
        )
    if codes.isna().any():
        table.notes.append(
            f"Left {counted(codes.isna().sum(), 'row')} out of the ideologies only: {', '.join(list(kinds)[:8])}."
        )
    low, high = scale.codes[0], scale.codes[-1]
    return (2 * codes - low - high) / (high - low)
