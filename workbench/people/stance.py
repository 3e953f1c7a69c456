"""Read posts for or against a statement."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from workbench.errors import WorkbenchError
from workbench.files.places import locate
from workbench.files.surveys.grids import read_table
from workbench.people import reading
from workbench.people.accuracy import Size, accuracy_of
from workbench.people.questions import LONGEST_QUESTION, LONGEST_TEXT, checked_text
from workbench.progress import announce

MAX_POSTS = 100_000
STANCES = ("against", "neither", "favour")


def stance(
    texts: Any,
    statement: str,
    *,
    column: str = "text",
    sides: Sequence[str] | None = None,
    model: str | os.PathLike[str] = reading.DEFAULT_MODEL,
) -> pd.DataFrame:
    """The chance that each post is against a statement, for it, or neither.

    Parameters
    ----------
    texts, column
        A list or Series of posts; or a DataFrame, or a CSV, xlsx, SPSS or Stata file, with the posts in that column.
    statement
        Such as "Abortion should be legal".
    sides
        A sentence on what those against it say, and one on what those for it say. By default the model writes them.
    model
        As in `model.language`.

    Returns
    -------
    pandas.DataFrame
        `against`, `neither` and `favour`, with a row for each post, and NaN for a blank one. Read the sides that were
        used in `attrs["sides"]`, and how often such readings were wrong in `attrs["caveat"]`.

    Examples
    --------
    >>> import workbench as wb
    >>> posts = ["Every unborn child deserves to live.", "Her body, her choice.", "Lovely weather today."]
    >>> wb.measures.stance(posts, "Abortion should be legal").idxmax(axis=1).tolist()
    ['against', 'favour', 'neither']
    """
    statement, posts = checked_text(statement, "The statement", LONGEST_QUESTION), texts_in(texts, column)
    if sides is not None:
        if isinstance(sides, str) or len(sides) != 2:
            raise WorkbenchError("sides is two sentences: what those against say, and what those in favour say.")
        sides = [checked_text(side, "A side", LONGEST_QUESTION) for side in sides]
    loaded, is_written = reading.untaught_model(model), (posts != "").to_numpy()
    accuracy, sides = accuracy_of(loaded), sides or reading.camps(loaded, statement)
    if sides[0] == sides[1]:
        raise WorkbenchError(f"Both sides read {sides[0]!r}, so posts cannot be told apart. Write your own, in sides=.")
    chances = np.full((len(posts), len(STANCES)), np.nan)
    chances[is_written] = stance_chances(
        reading.belonging(loaded, list(posts[is_written]), sides), accuracy.size("stance")
    )
    caveat = accuracy.how_to_measure
    if size := accuracy.sizes.get("stance"):
        caveat = (
            f"On {size.cases} real posts about other subjects, {accuracy.model}'s likeliest label differed from "
            f"people's for {size.error:.0%}, against {size.blind_error:.0%} for guessing. Check a sample of yours."
        )
    result = pd.DataFrame(chances, posts.index, pd.Index(STANCES, name="predicted chance"))
    result.attrs = {"sides": tuple(sides), "caveat": f"These are a model's readings, and not people's labels. {caveat}"}
    return result


def stance_chances(belonging: np.ndarray, size: Size) -> np.ndarray:
    """A post that fits neither camp well is on neither side."""
    return softmax(np.insert(size.slope * belonging + size.offset, 1, 0, axis=1), axis=1)


def texts_in(source: Any, column: str = "text") -> pd.Series:
    """With the index that they came with. What is missing is blank."""
    if isinstance(source, pd.DataFrame | str | os.PathLike):
        if isinstance(source, str) and not os.path.isfile(source):  # noqa: PTH113 - takes overlong names
            raise WorkbenchError(f"There is no file at {source:.80}. To read one text, put it in a list.")
        table = read_table(source if isinstance(source, pd.DataFrame) else locate(source, "posts", ".csv"), [column])
        for note in table.notes:
            announce(note)
        texts = table.column(column, "column=")
        texts = texts.set_axis(source.index) if isinstance(source, pd.DataFrame) else texts.reset_index(drop=True)
    else:
        texts = pd.Series(source if isinstance(source, pd.Series) else list(source), dtype=object)
    if len(texts) > MAX_POSTS:
        raise WorkbenchError(f"That is {len(texts):,} texts, and the limit is {MAX_POSTS:,}. Read a sample.")
    checked = [
        checked_text(text, f"The text at {row}", LONGEST_TEXT, may_be_empty=True)
        for row, text in texts.fillna("").items()
    ]
    return pd.Series([" ".join(text.split()) for text in checked], texts.index, dtype=object)
