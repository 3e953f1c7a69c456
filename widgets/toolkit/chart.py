"""Figures and tables in a view, each with buttons that save it."""

from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd
from markupsafe import Markup

from widgets.toolkit.console import Console
from widgets.toolkit.controls import Button, Control
from widgets.toolkit.screen import page
from workbench.files.markup import joined, table, tag, without_index
from workbench.files.spreadsheet import as_csv
from workbench.plots.drawing import Drawing
from workbench.plots.layers import plain_figure
from workbench.plots.notebook import picture
from workbench.plots.paper import image
from workbench.plots.web import as_html
from workbench.reports.latex import as_latex
from workbench.reports.pieces import file_name


def pair(*parts: Any) -> Markup:
    """Side by side, where there is room."""
    return tag("div", joined(*(tag("div", part) for part in parts if part)), "pair")


class Chart(Control):
    """`on_tap` is given the point that was clicked, in the figure's own units."""

    drawing: Drawing

    def __init__(self, console: Console, on_tap: Callable[[float, float], None] | None = None) -> None:
        super().__init__(console, "")
        self._on_tap, self._picture = on_tap, ""
        self._of: tuple[Any, ...] | None = None
        self._rule: Any = None
        self._buttons = [Button(console, kind.upper(), partial(self._save, kind)) for kind in ("pdf", "svg", "png")]

    def of(self, make: Callable[..., Any], *arguments: Any, rule: Any = None, **options: Any) -> "Chart":
        """The figure `make(*arguments, **options)`, which is made anew only when they change. `rule` marks a time."""
        wanted = (make, *arguments, *options, *options.values())
        is_same = self._of is not None and len(wanted) == len(self._of) and all(map(_is_same, wanted, self._of))
        if not is_same:
            self._plain, self._of = Drawing.of(plain_figure(make, *arguments, **options)), wanted
        if not is_same or rule != self._rule:
            self.drawing = self._plain if rule is None else self._plain.marking(rule)
            self._rule, self._picture = rule, ""
        return self

    def take_picture(self) -> bool:
        """For the still copy. Returns whether there was anything to do."""
        if is_due := not self._picture:
            self._picture = picture(self.drawing)
        return is_due

    def _take(self, given: Any) -> None:
        if self._on_tap:
            axes = (self.drawing.x, self.drawing.y)
            self._on_tap(*(axis.low + share * (axis.high - axis.low) for axis, share in zip(axes, given, strict=True)))

    def _save(self, kind: str) -> None:
        self.console.file = f"{file_name(self.drawing.title)}.{kind}", image(self.drawing, kind)

    def _live(self) -> Markup:
        return as_html(
            self.drawing, tools=_tools(self._buttons, self.drawing.title), tap=self.id if self._on_tap else ""
        )

    def _still(self) -> Markup:
        self.take_picture()
        shown = Markup('<p><img src="data:image/png;base64,{}" alt="{}" width="750" style="max-width:100%"></p>')
        return shown.format(self._picture, self.drawing.title)


def _is_same(new: Any, old: Any) -> bool:
    return new is old or (
        type(new) is type(old) and (isinstance(new, str | int | float) or callable(new)) and new == old
    )


class TableView:
    def __init__(self, console: Console) -> None:
        self._console, self._title, self._rows = console, "", pd.DataFrame()
        self._buttons = [Button(console, "CSV", self._save_csv), Button(console, "LaTeX", self._save_latex)]

    def of(self, title: str, rows: pd.DataFrame, *, shown: Markup | None = None) -> Markup:
        """`shown` stands on the page in place of the plain table."""
        self._title, self._rows = title, rows
        head = tag("div", tag("h4", title) + _tools(self._buttons, title), "head")
        return head + (table(rows) if shown is None or page().is_still else shown)

    def _save_csv(self) -> None:
        rows = without_index(self._rows)
        # A caveat goes in each row, so that it stays with any part that is copied.
        rows = rows.assign(caveat=self._console.safe(caveat)) if (caveat := self._rows.attrs.get("caveat")) else rows
        self._console.file = f"{file_name(self._title)}.csv", as_csv(rows).encode("utf-8-sig")

    def _save_latex(self) -> None:
        self._console.file = f"{file_name(self._title)}.tex", as_latex(self._rows).encode()


def _tools(buttons: list[Button], title: str) -> Markup:
    for button in buttons:
        button.name = f"Save as {button.label}: {title}"
    return tag("span", joined(*buttons), "tools")
