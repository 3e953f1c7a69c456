"""What a result says of itself, as plain data. Every printout, display, view, page and package draws this."""

import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from markupsafe import Markup

from workbench.files.markup import (
    as_text,
    bullets,
    cautions,
    finding,
    folded,
    joined,
    table,
    table_or_list,
    tag,
    without_index,
)

SMALLEST_GROUP = 5
"""Figures for fewer real people than this could identify someone."""
_LINE, _LONGEST_CELL = 110, 60


class Figure:
    """A figure that has yet to be drawn, for a `Report`.

    Parameters
    ----------
    plot
        The name of a function of `wb.plots`, or a function of your own that calls one and returns its figure.
        "intervals" draws any table with `mean`, `low` and `high`. "measure" takes a Dataset over time and a name.
    arguments, options
        What to give it.

    Examples
    --------
    >>> import workbench as wb
    >>> wb.extend.Figure("opinions", wb.history("gss-guns")).plot
    'opinions'
    """

    def __init__(self, plot: str | Callable[..., Any], *arguments: Any, **options: Any) -> None:
        self.plot, self.arguments, self.options = plot, arguments, options


class Course(NamedTuple):
    """Numbers for a time slider."""

    values: xr.DataArray
    """Over (arm, time, row, column)."""
    marks: xr.DataArray | None = None
    """Named shares to mark on bars, over (time, row, column). Without them there are no bars."""


class Thread(NamedTuple):
    title: str
    posts: pd.DataFrame
    """Rows of `wb.measures.threads`."""
    first_new: float = float("inf")
    """The first post that an intervention changed."""


@dataclass(frozen=True, repr=False, eq=False)
class Report:
    """What a result found and how far to trust it, as plain data. Every result's `report()` returns one.

    Parameters
    ----------
    title, finding, trust
        What it is of; what it found, in a sentence or two; and how far to trust that, in one more.
    warnings
        Reasons to doubt this very result. They stand beside the finding.
    notes
        What any result of its kind cannot show.
    about
        How it was made, in sentences.
    tables, figures
        The main one first. Tables are by title, and one's `attrs["number"]` may hold a format such as "{:.0%}".
    appendix
        Further tables and lists of sentences, by title. A printout leaves them out.
    settings
        A table of all that was set.
    data
        The numbers behind the figures, as tidy tables by name. By default, the main table.
    credits
        Whose data it rests on.
    course, threads
        For a page: numbers for a time slider, and what agents wrote.
    private
        Why it must not be published, if it must not.

    Examples
    --------
    >>> import workbench as wb
    >>> print(wb.extend.Report("Turnout", "Half voted.", "This is one run."))
    Turnout
    Half voted.
    <BLANKLINE>
    How far to trust it: This is one run.
    """

    title: str
    finding: str
    trust: str
    warnings: Sequence[str] = ()
    notes: Sequence[str] = ()
    about: Sequence[str] = ()
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    figures: Sequence[Figure] = ()
    appendix: Mapping[str, pd.DataFrame | Sequence[str]] = field(default_factory=dict)
    settings: pd.DataFrame = field(default_factory=pd.DataFrame)
    data: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    credits: Sequence[str] = ()
    course: Course | None = None
    threads: Sequence[Thread] = ()
    private: str = ""

    def __post_init__(self) -> None:
        for name in ("warnings", "notes", "about", "credits"):
            given = getattr(self, name)
            sentences = [given] if isinstance(given, str) else given
            vars(self)[name] = [sentence for sentence in dict.fromkeys(sentences) if sentence]

    @property
    def numbers(self) -> Mapping[str, pd.DataFrame]:
        """`data`, or else the main table."""
        if self.data or not self.tables:
            return self.data
        return {"data": without_index(next(iter(self.tables.values())))}

    def __repr__(self) -> str:
        head = [self.title, self.finding, *(f"Warning: {warning}" for warning in self.warnings)]
        tables = [f"{title}\n{_in_lines(rows)}" for title, rows in self.tables.items()]
        trust = [f"How far to trust it: {self.trust}", *(f"- {note}" for note in (*self.notes, *self.credits))]
        return "\n\n".join(filter(None, ["\n".join(head), "\n".join(self.about), *tables, "\n".join(trust)]))

    def _repr_html_(self) -> str:
        """It has no colours or scripts, so it suits any theme and untrusted copies."""
        shown = joined(
            tag("h4", self.title),
            self.lead(),
            *(tag("p", sentence) for sentence in self.about),
            *(tag("h5", title) + table(rows) for title, rows in self.tables.items()),
            self.caveats(),
            *(folded(title, table_or_list(part)) for title, part in self.appendix.items()),
        )
        return str(Markup('<div style="max-width:56em">{}</div>').format(shown))

    def lead(self) -> Markup:
        """The finding and any warnings, as HTML."""
        return finding(self.finding) + cautions(self.warnings)

    def caveats(self) -> Markup:
        """How far to trust it, as HTML, with the notes and credits folded under that."""
        line, notes = joined(tag("b", "How far to trust it. "), self.trust), [*self.notes, *self.credits]
        return folded(line, bullets(notes), "trust") if notes else tag("p", line, "trust")


def _in_lines(rows: pd.DataFrame) -> str:
    """For a terminal. Sentences would make a table too wide, so they stand under their row."""
    shown = as_text(rows)
    if shown.empty:
        return ""
    is_long = (shown.map(len).max() > _LONGEST_CELL).to_numpy() & (np.arange(shown.shape[1]) > 0)
    head, *lines = shown.loc[:, ~is_long].map(lambda cell: " ".join(cell.split())).to_string(index=False).splitlines()
    for number, cells in enumerate(shown.loc[:, is_long].to_numpy()):
        for cell in filter(None, cells):
            lines[number] += "\n" + textwrap.indent(textwrap.fill(cell, _LINE, break_on_hyphens=False), "    ")
    return "\n".join([head, *lines])
