"""Small pieces of HTML. Whatever they are given is escaped, so that text stays text."""

from collections.abc import Iterable, Mapping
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


def as_text(rows: pd.DataFrame, number: str = "{:z,.3f}") -> pd.DataFrame:
    """With its index as columns, counts as whole numbers, and missing values blank."""
    rows = rows.reset_index(drop=isinstance(rows.index, pd.RangeIndex) and not rows.index.name)

    def cell(value: float, is_count: bool) -> str:
        # A count can also stand among other measures. At 0 or 1, it is as likely to be a share.
        is_whole = "%" not in number and (is_count or (abs(value) > 1 and value.is_integer()))
        return "" if np.isnan(value) else ("{:z.0f}" if is_whole else number).format(value)

    def column(values: pd.Series) -> pd.Series:
        if values.dtype.kind == "b":
            return values.map({True: "yes", False: "no"})
        if values.dtype.kind != "f":
            return values.map(lambda value: "" if value is None or value is np.nan else str(value))
        is_count = bool((values.dropna() == values.dropna().round()).all())
        return values.map(lambda value: cell(float(value), is_count))

    columns = [column(values) for _, values in rows.items()]
    names = ["" if name == "index" else str(name).replace("_", " ") for name in rows.columns]
    return pd.concat(columns, axis=1).set_axis(names, axis=1) if columns else rows


def table(rows: pd.DataFrame, number: str = "{:z,.3f}") -> Markup:
    def line(name: str, cells: Iterable[str]) -> Markup:
        # Inline, since a notebook's own style would set words flush right.
        cell = Markup('<{0} class="{1}" style="text-align:left">{2}</{0}>')
        return tag("tr", joined(*(cell.format(name, "short" if len(text) <= 14 else "", text) for text in cells)))

    shown = as_text(rows, number)
    body = joined(*(line("td", row) for row in shown.itertuples(index=False)))
    return tag("div", tag("table", tag("thead", line("th", shown.columns)) + tag("tbody", body)), "scroll")


def card(title: str, *parts: str | pd.DataFrame, more: Mapping[str, pd.DataFrame] | None = None) -> str:
    """How a result shows in a notebook. It has no colours or scripts, so it suits any theme and untrusted copies."""
    shown = [table(part) if isinstance(part, pd.DataFrame) else part and tag("p", part) for part in parts]
    shown += [folded(name, table(rows)) for name, rows in (more or {}).items()]
    return str(Markup('<div style="max-width:56em">{}{}</div>').format(tag("h4", title), joined(*shown)))
