"""Tables of shares or counts: long, with a row for each answer, or wide, with a column for each."""

from dataclasses import replace

import numpy as np
import pandas as pd

from workbench.errors import Setting, WorkbenchError
from workbench.files.surveys.cells import clean, decimal_mark, key, mapped, numbers
from workbench.files.surveys.options import Options
from workbench.files.surveys.scale import Scale, code_answers, scale_of
from workbench.files.surveys.table import Table
from workbench.words import counted

TOTALS = {"total", "totals", "grand total", "sum", "all", "overall", "gesamt", "summe", "insgesamt"}
_CELL = ["time", "group"]


def read(table: Table, cells: pd.DataFrame, options: Options, *, wide: bool) -> tuple[pd.DataFrame, Scale]:
    doubt = ""
    if not wide and options.share is None and "share" not in table:
        counts = next((name for name in ("count", options.n, "n") if name in table), "share")
        if counts in table and options.unit is None and options.n is None:
            doubt = (
                f"The column {table.column(counts, '').name!r} was taken for counts. If each row is one person, use "
                f"{Setting('unit', 'respondent')}."
            )
            table.notes.append(doubt)
        options = replace(options, share=counts, unit="count")
    if wide:
        names = [*options.scale, *(name for name in options.missing if name in table)]
        columns = [table.column(name, Setting("scale")) for name in names]
    else:
        answers = mapped(table.column(options.answer or "answer", Setting("answer")), key)
        table.drop(answers.isin(TOTALS - {"all"} - set(map(key, options.scale))), "a total of the answers")
        columns = [table.column(options.share or "share", Setting("share"))]
    sizes = {} if options.unit == "count" else _size_columns(table, options, columns[0].index)
    decimal = options.decimal or decimal_mark([*columns, *sizes.values()])
    cells = cells.loc[columns[0].index].assign(
        row=columns[0].index, **{name: numbers(column, decimal, counts=True) for name, column in sizes.items()}
    )
    values = [numbers(column, decimal, counts=options.unit == "count") for column in columns]
    if wide:
        scale = scale_of(options.scale)
        codes = [*scale.codes, *[np.nan] * len(options.missing)]
        rows = pd.concat(
            [cells.assign(answer=code, share=value) for code, value in zip(codes, values, strict=False)],
            ignore_index=True,
        )
    else:
        column = table.column(options.answer or "answer", Setting("answer"))
        labels = dict(zip(column, table.columns["label"], strict=True)) if "label" in table else {}
        labels = {**labels, **table.labels.get(key(column.name), {})}
        answer, scale, _ = code_answers(column, options, labels, table.declared_missing.get(key(column.name), set()))
        rows = cells.assign(answer=answer, share=values[0])
    _refuse_repeats(rows, doubt)
    return _normalised(table, rows, options.unit, len(scale.codes)), scale


def _size_columns(table: Table, options: Options, index: pd.Index) -> dict[str, pd.Series]:
    if options.n not in table and clean(options.n).isdigit():
        return {"n": pd.Series(clean(options.n), index, dtype=object)}
    sizes = {
        "n": table.column(
            options.n or "n", f"{Setting('n')} (or give the sample size there, or use {Setting('unit', 'count')})"
        )
    }
    return sizes | ({"n_eff": table.columns["n_eff"]} if "n_eff" in table else {})


def _refuse_repeats(rows: pd.DataFrame, doubt: str) -> None:
    valid = rows.dropna(subset="answer")
    repeated = valid[valid.duplicated([*_CELL, "answer"], keep=False)].sort_values([*_CELL, "answer", "row"])
    if not repeated.empty:
        first, second = repeated.iloc[0], repeated.iloc[1]
        raise WorkbenchError(
            f"{doubt} Rows {first['row']} and {second['row']} both give {_named(first)}. Remove one, or name the "
            f"column that tells them apart with {Setting('group')} or {Setting('time')}.".lstrip()
        )


def _named(row: pd.Series) -> str:
    return f"{row['group']} in {clean(row['time'])}"


def _normalised(table: Table, rows: pd.DataFrame, unit: str | None, answers: int) -> pd.DataFrame:
    """Shares among valid answers, after checking that each cell adds up."""
    unasked = rows.groupby(_CELL)["share"].transform("count") == 0
    if unasked.any():
        table.notes.append(f"Dropped {counted(rows['row'][unasked].nunique(), 'row')}: no figures.")
    rows = rows[~unasked].assign(share=lambda rows: rows["share"].fillna(0))
    if rows.empty:
        return rows
    total = rows.groupby(_CELL)["share"].transform("sum")
    if unit == "count":
        rows = rows.assign(n=total)
    else:
        whole = {"share": 1, "percent": 100}.get(unit or "", 100 if total.median() > 10 else 1)
        off = (total / whole - 1).abs()
        if (wrong := off > max(0.021, 0.005 * min(answers, 10))).any():
            raise WorkbenchError(
                f"The figures for {_named(rows[wrong].iloc[0])} (row {rows['row'][wrong].iloc[0]}) add up to "
                f"{total[wrong].iloc[0]:g}, not {whole}. Correct them; or name a left-out answer, such as don't know, "
                f"with {Setting('missing')}; or if they are counts, use {Setting('unit', 'count')}."
            )
        if (rounded := rows[off > 0.002].drop_duplicates(_CELL)).size:
            table.notes.append(
                f"Rescaled {counted(len(rounded), 'set')} of figures whose sum is nearly, but not exactly, {whole}."
            )
        rows = rows.assign(**{name: _cell_size(rows, name, total) for name in ("n", "n_eff") if name in rows})
    valid = (rows["share"] * rows["answer"].notna()).groupby([rows["time"], rows["group"]]).transform("sum") / total
    if rows["answer"].isna().any():
        table.notes.append("Left out the figures for no answer, and lowered n to match.")
    rows = rows.assign(n=rows["n"] * valid, n_eff=rows.get("n_eff", rows["n"]) * valid)
    return rows[rows["answer"].notna() & (rows["n"] > 0)].astype({"answer": int})


def _cell_size(rows: pd.DataFrame, name: str, total: pd.Series) -> pd.Series:
    """A cell's n, given on each of its rows, on just one, or as each answer's own count."""
    by_cell = rows.groupby(_CELL)[name]
    highest, summed = by_cell.transform("max"), by_cell.transform("sum")
    varies = highest != by_cell.transform("min")
    if highest.isna().any():
        row = rows[highest.isna()].iloc[0]
        raise WorkbenchError(f"{_named(row)} (row {row['row']}) has no {name}. Enter its sample size.")
    if varies.any():
        if ((rows[name] / summed - rows["share"] / total).abs() < 0.011).all():
            return summed
        row = rows[varies].iloc[0]
        raise WorkbenchError(
            f"{_named(row)} (from row {row['row']}) has more than one {name}. Give the whole group's on each row."
        )
    return highest
