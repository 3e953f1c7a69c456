"""Personas drawn from the user's own respondents."""

from collections import Counter
from typing import Any

import pandas as pd

from workbench.errors import WorkbenchError
from workbench.files.surveys.history import TableSource
from workbench.people.respondents import respondents
from workbench.progress import announce
from workbench.words import counted


def personas(
    source: TableSource,
    template: str,
    *,
    group: str,
    weight: str | bool | None = None,
    count: int = 60,
    seed: int = 0,
    sheet: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
) -> list[dict[str, Any]]:
    """Draw personas from a file of respondents, by weight, for `scenario.personas`.

    Parameters
    ----------
    source
        A CSV, TSV, xlsx, SPSS or Stata file, or a DataFrame, with a row for each respondent.
    template
        A description with column names as blanks, such as "a {age}-year-old {party} voter".
    group, weight
        The columns of respondents' groups, and of their weights if they have any.
    count
        How many respondents to draw. Each distinct description costs the model about a fifth of a second.
    seed
        Change it for other random draws.
    sheet, encoding, decimal
        As in `wb.history`.

    Returns
    -------
    list of dict
        Each has a `group`, a `description`, a `weight` within its group, and that group's share as `group_size`.

    Examples
    --------
    >>> import workbench as wb
    >>> import pandas as pd
    >>> people = pd.DataFrame({"party": ["Green", "Labour", "Labour", "Labour"], "age": [25, 60, 60, 60]})
    >>> found = wb.personas(people, "a {age}-year-old {party} voter", group="party")
    >>> [(persona["description"], persona["group_size"]) for persona in found]
    [('a 25-year-old Green voter', 0.25), ('a 60-year-old Labour voter', 0.75)]
    """
    if not 1 <= count <= 2000:
        raise WorkbenchError(f"count={count} is outside 1-2000.")
    read = respondents(
        source, template, group=group, weight=weight, columns=(), sheet=sheet, encoding=encoding, decimal=decimal
    )
    people = pd.DataFrame({"group": read.split("group"), "description": read.descriptions, "weight": read.weights})
    complete = read.complete
    if not complete.any():
        raise WorkbenchError("No respondent has a group, a weight and every blank of the template. Check the columns.")
    if not complete.all():
        announce(
            f"Left out {counted((~complete).sum(), 'respondent')} of {len(complete):,}, from row {complete.idxmin()}: "
            "a group or a trait is blank, NA or a refusal."
        )
    people, drawn = people[complete], []
    for name, members in people.groupby("group", sort=False, observed=True):  # So that a small group is not missed.
        share = float(members["weight"].sum() / people["weight"].sum())
        sample = members.sample(max(1, round(count * share)), replace=True, weights="weight", random_state=seed)
        for text, times in Counter(sample["description"]).items():
            drawn.append({"group": name, "description": text, "weight": float(times), "group_size": share})
    return drawn
