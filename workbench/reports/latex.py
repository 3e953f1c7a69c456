"""A table for a paper written in LaTeX."""

import pandas as pd

from workbench.errors import WorkbenchError
from workbench.files.markup import as_text

MAX_ROWS = 1000
_NOT_IN_THE_DEFAULT_FONT = str.maketrans({"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"})


def as_latex(table: pd.DataFrame) -> str:
    """It needs the booktabs package."""
    if len(table) > MAX_ROWS:
        raise WorkbenchError(
            f"This table has {len(table):,} rows, and LaTeX gets up to {MAX_ROWS:,}. Write a summary, such as "
            "effect.summary(), or use .csv."
        )
    shown = as_text(table)
    sides = "l" * (shown.shape[1] - table.shape[1]) + "".join(
        "r" if kind.kind in "iuf" else "l" for kind in table.dtypes
    )
    styled = shown.map(lambda text: " ".join(text.split())).style.hide()
    styled = styled.format(escape="latex").format_index(escape="latex", axis=1)
    written = styled.to_latex(column_format=sides, hrules=True).translate(_NOT_IN_THE_DEFAULT_FONT)
    # After a row's closing backslashes, LaTeX would read a bracket or a star as an option.
    return written.replace("\n[", "\n{}[").replace("\n*", "\n{}*")
