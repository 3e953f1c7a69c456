"""A survey history, bundled or from the user's own file."""

import csv
import os
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import xarray as xr

from workbench.errors import WorkbenchError
from workbench.files.catalogue import bundled_history, locate_history
from workbench.files.migrations import ROOT
from workbench.files.netcdf import read_groups
from workbench.files.surveys.options import Options
from workbench.files.surveys.read import read_history
from workbench.progress import announce

TableSource: TypeAlias = str | os.PathLike[str] | pd.DataFrame


def history(
    source: TableSource,
    *,
    time: Any = None,
    group: str | bool | None = None,
    answer: str | None = None,
    share: str | None = None,
    n: str | int | None = None,
    weight: str | bool | None = None,
    id: str | None = None,
    birth_year: str | None = None,
    ideology: str | None = None,
    ideology_scale: Sequence[Any] | str = (),
    scale: Sequence[Any] | str = (),
    missing: Sequence[Any] | str | int = (),
    unit: str | None = None,
    decimal: str | None = None,
    dates: str | None = None,
    period: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> xr.Dataset:
    """Read a repeated survey: each group's answers in each wave, to plot, measure or calibrate to.

    The result holds `share(time, group, answer)`, `n(time, group)` and `n_eff(time, group)`.

    With weights it also holds `weighted_n(time, group)`, each group's size. What was dropped, and why, is printed, and
    kept in the attribute `notes`.

    Parameters
    ----------
    source
        A name from `wb.histories`, a CSV, TSV, xlsx, SPSS or Stata file, a saved history, or a DataFrame.
    time, group, answer, share, n
        The columns, where they have other names. `time` and `n` can also be one value for the whole file.
        `group=False` puts everyone in one group.
    weight, id
        In a file of respondents: their weights, and who they are if the same people answer in several waves. A column
        that looks like weights must be named, or declined with False.
    birth_year
        In a file of respondents: their years of birth. It adds `cohort_share`, `cohort_n` and `cohort_size`.
    ideology, ideology_scale
        In a file of respondents: their places from left to right, and that scale's values in order where they are
        unclear. It adds `ideology_share`, `ideology_n` and `group_ideology`.
    scale
        The answers from low to high. In a wide table, these are its columns.
    missing
        Codes, labels or columns that are no answer.
    unit
        What a row holds: a "share", "percent", "count" or "respondent". Shares and percentages are told apart by
        their totals.
    decimal, dates, sheet, encoding
        Settle what the file leaves unclear: "." or ","; "day-first", "month-first", "excel" or "number".
    period
        Pool dates into a "day", "week", "month", "quarter" or "year".

    Returns
    -------
    xarray.Dataset
        The history, ready for `wb.calibrate` and `wb.polarization`.

    Examples
    --------
    >>> import workbench as wb
    >>> wb.history("gss-ideology")["share"].dims
    ('time', 'group', 'answer')
    """
    options = Options(
        **{"time": time, "group": group, "answer": answer, "share": share, "n": n, "weight": weight, "id": id},
        **{"unit": unit, "decimal": decimal, "dates": dates, "period": period, "sheet": sheet, "encoding": encoding},
        birth_year=birth_year,
        ideology=ideology,
        ideology_scale=listed_values(ideology_scale),
        scale=listed_values(scale),
        missing=listed_values(missing),
    )
    path = None if isinstance(source, pd.DataFrame) else locate_history(source)
    table = path if path and path.suffix != ".nc" else source if isinstance(source, pd.DataFrame) else None
    if table is not None:
        result = read_history(table, options)
        if notes := result.attrs["notes"]:
            announce(notes)
        return result
    if options != Options():
        raise WorkbenchError(f"{source} is a finished history and takes no options. Select from it with .sel().")
    result = read_groups(path)[ROOT] if path else bundled_history(str(source))
    if "share" not in result:
        raise WorkbenchError(f"{path} is not a saved history. Write one with `workbench history FILE --out`.")
    return result


def listed_values(values: Any) -> tuple[Any, ...]:
    if isinstance(values, str):
        return tuple(next(csv.reader([values], skipinitialspace=True), ()))
    return (values,) if np.isscalar(values) else tuple(() if values is None else values)
