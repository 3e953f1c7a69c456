"""A report as Markdown."""

import re
from collections.abc import Iterable

import pandas as pd

from workbench.engine.report import Report
from workbench.errors import WorkbenchError
from workbench.files.markup import as_text


def as_markdown(report: Report) -> str:
    if report.private:
        raise WorkbenchError(report.private)
    blocks = [f"# {escaped(report.title)}", escaped(report.finding)]
    blocks += [*(f"**Warning:** {escaped(each)}" for each in report.warnings), *map(escaped, report.about)]
    blocks += ["## How far to trust it", escaped(report.trust), points(report.notes)]
    for title, part in {**report.tables, **report.appendix, "Credits": report.credits}.items():
        if len(part):
            blocks += [f"## {escaped(title)}", _table(part) if isinstance(part, pd.DataFrame) else points(part)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def points(sentences: Iterable[str]) -> str:
    return "\n".join(f"- {escaped(sentence)}" for sentence in sentences)


def _table(rows: pd.DataFrame) -> str:
    shown = as_text(rows)
    head, *lines = (f"| {' | '.join(map(escaped, row))} |" for row in [shown.columns, *shown.to_numpy()])
    return "\n".join([head, "|---" * shown.shape[1] + "|", *lines])


def escaped(text: str) -> str:
    """So that a user's words stay words."""
    return re.sub(r"([\\*\[\]<>|&$~`]|^[#+-]|(?<!\w)_|_(?!\w))", r"\\\1", " ".join(text.split()))
