"""Commands that find a history, and forecast past its end."""

from pathlib import Path
from typing import Annotated

import typer

import workbench as wb
from workbench.files.atomic import check_writable
from workbench.files.text import parse_yaml


def histories(
    words: Annotated[list[str] | None, typer.Argument(help="Words to search for, such as: trust germany")] = None,
) -> None:
    """Search the survey histories that come with the workbench."""
    found = wb.histories(" ".join(words or []))
    if found.empty:
        raise wb.WorkbenchError("No history has all of those words. Try fewer, or none to list every one.")
    for name, row in found.iterrows():
        tables = " (with tables)" if row["tables"] else ""
        typer.echo(f"{name:<28} {row['first']}-{row['last']} {row['waves']:>3} waves  {row['question']}{tables}")


def predict(
    file: Annotated[Path, typer.Argument(help="A fit that `workbench calibrate` saved.")],
    until: Annotated[str, typer.Option(help="The last year, date or wave to forecast.")],
    population: Annotated[bool, typer.Option(help="Everyone together, not each group.")] = False,
    noise: Annotated[bool, typer.Option(help="Include a survey's noise.")] = False,
    intervention: Annotated[
        list[str] | None,
        typer.Option(help="An intervention, such as '{kind: rerank, ranker: chronological, at: 2025}'. Repeatable."),
    ] = None,
    plot: Annotated[Path | None, typer.Option(help="Also draw it, into a .png, .pdf or .svg file.")] = None,
) -> None:
    """Print forecast shares with 90% intervals as CSV. How such forecasts have done goes to standard error."""
    from workbench.calibration.fit.fit import Fit
    from workbench.files.spreadsheet import as_csv

    if plot is not None:
        check_writable(plot)
    if not isinstance(fit := wb.load(file), Fit):
        raise wb.WorkbenchError(f"{file} is not a fit. Make one with `workbench calibrate`.")
    plan = [parse_yaml(text, "--intervention") for text in intervention] if intervention else None
    draws = fit.predict(until, population=population, noise=noise, intervention=plan)
    table = draws.mean("draw").to_dataframe().reset_index().filter(["time", "group", "answer", "label", "share"])
    table["low"], table["high"] = draws.quantile([0.05, 0.95], "draw").values.reshape(2, -1)
    typer.echo(as_csv(table.round({"share": 4, "low": 4, "high": 4})), nl=False)
    typer.echo(f"From waves up to {draws.attrs['from']}. {draws.attrs['backtests']}", err=True)
    if "caveat" in draws.attrs:
        typer.echo(draws.attrs["caveat"], err=True)
    if plot is not None:
        wb.plots.save(wb.plots.future(fit, draws), plot)
