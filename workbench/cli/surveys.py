"""The command that shows what was read from a survey file."""

from pathlib import Path
from typing import Annotated

import typer

import workbench as wb

Text = str | None


def history(
    file: Annotated[str, typer.Argument(help="A survey file, or a bundled history's name.")],
    time: Annotated[Text, typer.Option(help="The column of years or dates, or one year for the whole file.")] = None,
    group: Annotated[Text, typer.Option(help="The column of parties or other groups.")] = None,
    answer: Annotated[Text, typer.Option(help="The column of answers.")] = None,
    share: Annotated[Text, typer.Option(help="The column of shares, in a long table.")] = None,
    n: Annotated[Text, typer.Option("--n", help="The column of sample sizes, or one size for all.")] = None,
    weight: Annotated[Text, typer.Option(help="The column of respondents' weights.")] = None,
    id: Annotated[Text, typer.Option(help="The column that identifies people in a panel.")] = None,
    scale: Annotated[str, typer.Option(help="The answers from low to high, with commas between.")] = "",
    missing: Annotated[str, typer.Option(help="Codes or labels that are no answer, with commas between.")] = "",
    unit: Annotated[Text, typer.Option(help="share, percent or count.")] = None,
    decimal: Annotated[Text, typer.Option(help="The decimal mark: . or ,")] = None,
    dates: Annotated[Text, typer.Option(help="day-first, month-first, excel or number.")] = None,
    period: Annotated[Text, typer.Option(help="Pool dates by day, week, month, quarter or year.")] = None,
    sheet: Annotated[Text, typer.Option(help="The sheet of a workbook.")] = None,
    encoding: Annotated[Text, typer.Option(help="Such as utf-8 or cp1252.")] = None,
    out: Annotated[Path | None, typer.Option(help="Also save it, as a .nc file for `workbench calibrate`.")] = None,
) -> None:
    """Print a survey's shares as CSV. What was dropped, and any credit and cautions, go to standard error."""
    options = {name: value for name, value in locals().items() if name not in ("file", "out")}
    from workbench.files.histories import history_table
    from workbench.files.spreadsheet import as_csv

    if out is not None and out.suffix != ".nc":
        raise wb.WorkbenchError(f"--out writes netCDF, so end {out} in .nc. For CSV, redirect the output.")
    read = wb.history(file, **options)
    for note in filter(None, (read.attrs.get(name) for name in ("credit", "cautions", "notes"))):
        typer.echo(note, err=True)
    typer.echo(as_csv(history_table(read)), nl=False)
    if out is not None:
        wb.save(read, out)
