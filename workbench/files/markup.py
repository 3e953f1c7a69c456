"""Small pieces of HTML. Whatever they are given is escaped, so that text stays text."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup


def tag(name: str, content: Any, kind: str = "") -> Markup:
    return Markup('<{0} class="{1}">{2}</{0}>' if kind else "<{0}>{2}</{0}>").format(name, kind, content)


def joined(*parts: Any) -> Markup:
    return Markup("").join(part for part in parts if part)


def quiet(content: Any) -> Markup:
    return tag("p", content, "quiet") if content else Markup("")


def bullets(items: Iterable[Any]) -> Markup:
    return tag("ul", joined(*(tag("li", item) for item in dict.fromkeys(items) if item)))


def folded(summary: Any, content: Any, kind: str = "") -> Markup:
    return tag("details", tag("summary", summary) + content, kind)


def as_text(rows: pd.DataFrame) -> pd.DataFrame:
    """With its index as columns, counts as whole numbers, and missing values blank."""
    number = rows.attrs.get("number", "{:z,.3f}")
    rows = rows.reset_index(drop=isinstance(rows.index, pd.RangeIndex) and not rows.index.name)

    def cell(value: float, is_count: bool) -> str:
        # A count can also stand among other measures. At 0 or 1, it is as likely to be a share.
        is_whole = "%" not in number and (is_count or (abs(value) > 1 and value.is_integer()))
        return "" if np.isnan(value) else ("{:z.0f}" if is_whole else number).format(value)

    def column(values: pd.Series) -> pd.Series:
        if values.dtype.kind == "b":
            return values.map({True: "yes", False: "no"}).fillna("")
        if values.dtype.kind != "f":
            return values.astype(str).astype(object).where(values.notna(), "")
        is_count = bool((values.dropna() == values.dropna().round()).all())
        return values.map(lambda value: cell(float(value), is_count))

    columns = [column(values) for _, values in rows.items()]
    names = [
        "" if name == "index" else str(name) if "." in str(name) else str(name).replace("_", " ")
        for name in rows.columns
    ]
    return pd.concat(columns, axis=1).set_axis(names, axis=1) if columns else rows


def table(rows: pd.DataFrame) -> Markup:
    shown = as_text(rows)

    def line(name: str, texts: Iterable[str]) -> Markup:
        # Inline, since a notebook's own style would set words flush right.
        cell = Markup('<{0} class="{1}" style="text-align:left" data-heading="{2}">{3}</{0}>')
        cells = []
        for head, text in zip(shown.columns, texts, strict=True):
            content = tag("span", text, f"verdict {text}") if (name, head) == ("td", "Verdict") else text
            cells.append(cell.format(name, "short" if len(text) <= 14 else "", head, content))
        return tag("tr", joined(*cells))

    head, body = line("th", shown.columns), joined(*(line("td", row) for row in shown.itertuples(index=False)))
    return tag(
        "div", tag("table", tag("thead", head) + tag("tbody", body), "wide" if shown.shape[1] > 3 else ""), "scroll"
    )


def table_or_list(part: pd.DataFrame | Iterable[str]) -> Markup:
    return table(part) if isinstance(part, pd.DataFrame) else bullets(part)


def with_format(rows: pd.DataFrame, number: str) -> pd.DataFrame:
    """The table, with its numbers to be shown in this format wherever it is drawn."""
    rows = rows.copy()
    rows.attrs["number"] = number
    return rows


def without_index(rows: pd.DataFrame) -> pd.DataFrame:
    """An index with a name becomes a column."""
    return rows.reset_index(drop=not any(rows.index.names))


def finding(sentence: str) -> Markup:
    return tag("h3", sentence, "finding")


def cautions(notes: Iterable[str]) -> Markup:
    return joined(*(tag("p", note, "caution") for note in dict.fromkeys(notes) if note))
