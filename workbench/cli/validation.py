"""Commands that say how far a model or a study can be trusted."""

from pathlib import Path
from typing import Annotated, Any

import typer

import workbench as wb
from workbench.cli.arguments import Overrides, parsed
from workbench.files.atomic import check_writable
from workbench.files.text import parse_yaml

ModelName = Annotated[str, typer.Argument(metavar="MODEL", help="The language model, named as in model.language.")]


def audition(
    model: ModelName,
    topic: Annotated[str, typer.Option(help="A bundled topic or a YAML file.")] = "ideology",
    study: Annotated[
        str | None, typer.Option(help="A preset or YAML study, whose topic, personas and prompts to use.")
    ] = None,
    against: Annotated[str | None, typer.Option(help="The same model in another quantisation.")] = None,
) -> None:
    """Test in a few minutes whether a model suits a topic: does it follow personas and posts, and ignore rewording?"""
    typer.echo(wb.audition(model, wb.study(study) if study else topic, against=against))


def audit(
    source: Annotated[
        str, typer.Argument(metavar="STUDY", help="A preset, a YAML file, or a saved run, effect or fit.")
    ],
    overrides: Overrides = None,
    out: Annotated[list[Path] | None, typer.Option(help="An .html or .md appendix to write. Repeat for both.")] = None,
    thorough: Annotated[
        bool, typer.Option("--thorough", help="Use more replicates, and try more design choices and paraphrases.")
    ] = False,
    budget: Annotated[
        float | None, typer.Option(help="The project's minutes of computing: 40, or 480 if thorough.")
    ] = None,
    share: Annotated[float, typer.Option(help="The share of those minutes that the audit may take.")] = 0.25,
    intervention: Annotated[list[str] | None, typer.Option(help="Audit its effect, as in `counterfactual`.")] = None,
    metric: Annotated[
        str | None, typer.Option(help="The measure to audit. By default, the world's main outcome.")
    ] = None,
    history: Annotated[
        str | None, typer.Option(help="Real answers: a bundled history, or what `history --out` saved.")
    ] = None,
    other_model: Annotated[str | None, typer.Option(help="The model to repeat the study with.")] = None,
) -> None:
    """Check a study against the known ways in which such simulations mislead."""
    for path in out or []:
        if path.suffix.lower() not in (".html", ".md"):
            raise wb.WorkbenchError(f"--out writes an appendix, so end {path} in .html or .md.")
        check_writable(path)
    if source.endswith(".nc") and overrides:
        raise wb.WorkbenchError(
            f"{source} is a finished result, so it takes no overrides. Audit a study to change settings."
        )
    result = wb.audit(
        wb.load(source) if source.endswith(".nc") else wb.study(source, parsed(overrides)),
        "thorough" if thorough else "quick",
        budget=budget,
        share=share,
        intervention=[parse_yaml(text, "--intervention") for text in intervention] if intervention else None,
        metric=metric,
        other_model=other_model,
        history=_history(history) if history else None,
    )
    typer.echo(result)
    for path in out or []:
        wb.export.write(result, path)
        typer.echo(f"Saved {path}")


def _history(source: str) -> Any:
    try:
        return wb.history(source)
    except wb.WorkbenchError as error:
        raise wb.WorkbenchError(
            f"{error}\nGive such options to `workbench history FILE --out FILE.nc`, and name that file here."
        ) from None


def benchmark(
    model: ModelName,
    log: Annotated[Path | None, typer.Option(help="A Polis export's folder, or a table of actions.")] = None,
    examples: Annotated[int, typer.Option(help="How many training examples each prompt holds.")] = 0,
    personas: Annotated[
        bool, typer.Option("--personas", help="Condense each person's past actions in the log.")
    ] = False,
    people: Annotated[
        Path | None, typer.Option(help="A folder of records, on which to measure the model's sizes and errors.")
    ] = None,
    quick: Annotated[bool, typer.Option("--quick", help="With --people, use about a fifth of the records.")] = False,
) -> None:
    """Score how well a model predicts people: on a few bundled figures, or on a folder of real records."""
    typer.echo(wb.benchmark(model, log=log, examples=examples, personas=personas, people=people, quick=quick))
