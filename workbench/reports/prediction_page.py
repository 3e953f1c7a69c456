"""A poll or a pretest as one offline page. It stands apart so that saving a result need not load the plots."""

import holoviews as hv
import pandas as pd

from workbench.errors import WorkbenchError, counted
from workbench.people.polls import Poll
from workbench.people.pretests import Pretest
from workbench.plots.predictions import prediction
from workbench.reports.html import offline_page

SMALLEST_GROUP = 5


def page(result: Poll | Pretest, by: str | None) -> str:
    poll = result.baseline if isinstance(result, Pretest) else result
    if isinstance(result, Pretest):
        figures, tables, notes = (
            [prediction(result, by=by)],
            {result.question.text: result.summary(by)},
            [result.caveat(by)],
        )
        settings = result.conditions
    else:
        by, settings = by or "group", {}
        figures = [prediction(result, name, by=by) for name in poll.questions]
        tables = {f"{name}: {question.text}": poll.table(name, by) for name, question in poll.questions.items()}
        notes = [f"{name}: {poll.caveat(name, by)}" for name in poll.questions]
        for table in (table for table in tables.values() if "real" in table):
            if len(small := table[table["answered"].between(1, SMALLEST_GROUP - 1)]):
                raise WorkbenchError(
                    f"The group {small.index[0][0]!r} has under {SMALLEST_GROUP} real answers, which a page would give "
                    'away. Group by another column, as in wb.export.write(poll, path, "everyone"), or export a table.'
                )
    return offline_page(
        "outcomes.html",
        {str(index): hv.render(figure, backend="bokeh") for index, figure in enumerate(figures)},
        title=f"A predicted {'experiment' if isinstance(result, Pretest) else 'poll'}",
        summary=f"What {poll.accuracy.model} predicts for {counted(len(poll.people), 'respondent')}.",
        tables={title: _flat(table) for title, table in tables.items()},
        notes=notes,
        settings={"model": poll.accuracy.model, "describe": poll.people.describe, **settings},
    )


def _flat(table: pd.DataFrame) -> pd.DataFrame:
    names = [": ".join(name) if isinstance(name, tuple) else name for name in table.index]
    return table.astype(object).where(table.notna(), "").set_axis(names)
