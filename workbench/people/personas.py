"""Personas drawn from the user's own respondents."""

from collections import Counter
from typing import Any

import pandas as pd

from workbench.errors import WorkbenchError, counted
from workbench.files.places import locate
from workbench.files.surveys.cells import key, mapped, spelled_alike, without_point
from workbench.files.surveys.grids import read_table
from workbench.files.surveys.history import TableSource
from workbench.files.surveys.missing import as_trait
from workbench.files.surveys.options import Options, in_python
from workbench.files.surveys.respondents import weights_of
from workbench.files.templates import BLANK, check_template
from workbench.progress import announce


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
    check_template(template)
    blanks = sorted(set(BLANK.findall(template)))
    path = source if isinstance(source, pd.DataFrame) else locate(source, "populations", ".csv")
    table = read_table(path, [*blanks, group, weight or None], sheet=sheet, encoding=encoding)
    groups = spelled_alike(mapped(table.worded(group, "group="), without_point))[0]
    traits = {blank: mapped(table.worded(blank, "the template"), as_trait) for blank in blanks}
    if named := [blank for blank in blanks if key(blank) == key(group)]:
        traits |= dict.fromkeys(named, groups.where(traits[named[0]] != "", ""))
    description = pd.Series(template, groups.index, dtype=object)
    complete = groups != ""
    for blank, values in traits.items():
        description[:] = [text.replace(f"{{{blank}}}", value) for text, value in zip(description, values, strict=True)]
        complete &= values != ""
    with in_python():
        weights = weights_of(table, weight, Options(decimal=decimal).decimal)
    people = pd.DataFrame({"group": groups, "description": description, "weight": weights})[complete].dropna()
    if people.empty:
        raise WorkbenchError("No respondent has a group, a weight and every blank of the template. Check the columns.")
    if weightless := len(groups) - len(weights):
        announce(f"Left out {counted(weightless, 'respondent')} with no weight, or a weight of 0.")
    if not complete.all():
        announce(
            f"Left out {counted((~complete).sum(), 'respondent')} of {len(complete):,}, from row {complete.idxmin()}: "
            "a group or a trait is blank, NA or a refusal."
        )
    drawn = []
    for name, members in people.groupby("group", sort=False):  # Group by group, so that a small one is not missed.
        share = float(members["weight"].sum() / people["weight"].sum())
        sample = members.sample(max(1, round(count * share)), replace=True, weights="weight", random_state=seed)
        for text, times in Counter(sample["description"]).items():
            drawn.append({"group": name, "description": text, "weight": float(times), "group_size": share})
    return drawn
