"""A user's examples, and their split into groups to learn from and groups to test on."""

from typing import Any

import numpy as np
import pandas as pd

from workbench.errors import WorkbenchError
from workbench.files.places import locate
from workbench.files.surveys.cells import decimal_mark, mapped, numbers
from workbench.files.surveys.grids import read_table
from workbench.people.stance import texts_in
from workbench.progress import announce
from workbench.words import counted

MAX_EXAMPLES, FEWEST_GROUPS = 20_000, 8
HELD_OUT = 0.25
_TRUTHS = {"true": "1", "yes": "1", "false": "0", "no": "0"}


def read_examples(source: Any) -> pd.DataFrame:
    """`text`, `outcome`, `group` and `person`, which is blank if there is no such column."""
    place = source if isinstance(source, pd.DataFrame) else locate(source, "examples", ".csv")
    table = read_table(place, ["text", "outcome", "group", "person"])
    rows = pd.DataFrame({name: table.worded(name, f"the heading {name!r}") for name in ("text", "group")})
    cells = table.column("outcome", "the heading 'outcome'")
    if len(rows) > MAX_EXAMPLES:
        raise WorkbenchError(f"That is {len(rows):,} examples, and the limit is {MAX_EXAMPLES:,}. Draw some groups.")
    rows["outcome"] = _outcomes(cells)
    rows["person"] = table.worded("person", "") if "person" in table else ""
    rows["text"] = texts_in(rows["text"])
    complete = (rows["text"] != "") & (rows["group"] != "") & rows["outcome"].notna()
    table.drop(~complete, "no text, outcome or group")
    for note in table.notes:
        announce(f"The examples: {note}")
    return rows[complete].reset_index(drop=True)


def _outcomes(cells: pd.Series) -> pd.Series:
    cells = mapped(cells, lambda cell: _TRUTHS.get(cell.casefold(), cell))
    sizes = cells.str.replace(r"^[-\u2212](?=.)", "", regex=True)
    try:
        return numbers(sizes, decimal_mark([sizes])) * np.where(sizes == cells, 1, -1)
    except WorkbenchError as error:
        raise WorkbenchError(str(error).replace("a number of 0 or more", "a plain number, or yes or no")) from None


def split(rows: pd.DataFrame, held_out: Any, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Training rows and test rows. A text that is tested is never trained on, even in another group."""
    groups = rows["group"].drop_duplicates().sort_values()
    if len(groups) < FEWEST_GROUPS:
        raise WorkbenchError(
            f"The examples have {counted(len(groups), 'group')}, and a fair test needs {FEWEST_GROUPS}. A group is "
            "what belongs together, such as a study, a topic or an author. If the rows are unrelated, give each its "
            "own."
        )
    if held_out is None:
        held_out = groups.sample(max(3, round(HELD_OUT * len(groups))), random_state=seed)
    is_tested = rows["group"].isin([str(name) for name in held_out])
    test = rows[is_tested]
    train = rows[~is_tested & ~rows["text"].isin(test["text"])]
    if min(part["group"].nunique() for part in (train, test)) < 3:
        raise WorkbenchError(
            "Fewer than three groups are left to learn from, or to test on. Check held_out, and put every row with "
            "the same text in one group."
        )
    if train["outcome"].nunique() < 2:
        raise WorkbenchError("The outcome is the same in every training example, so there is nothing to learn.")
    return train, test
