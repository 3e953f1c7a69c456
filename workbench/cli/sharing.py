"""Commands that start a server, or show a result to other people."""

import json
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Annotated, Any

import typer

import workbench as wb
from workbench.cli.arguments import Overrides, parsed
from workbench.files.atomic import check_writable
from workbench.files.course import copy_course, labs

SETTINGS_VARIABLE = "WORKBENCH_SERVE"


def run_until_stopped(command: list[str], **variables: str) -> None:
    with subprocess.Popen(command, env=os.environ | variables) as server:
        # Passed on, since raising in the middle of `wait` can leave its lock held when make sends a second signal.
        signal.signal(signal.SIGTERM, lambda number, frame: server.terminate())
        try:
            code = server.wait()
            raise typer.Exit(code if code >= 0 else 128 - code)
        finally:
            server.terminate()


def serve(
    source: Annotated[
        str | None,
        typer.Argument(
            metavar="[FILE_OR_STUDY]", help="A saved result, a preset or a YAML file, to add to the gallery."
        ),
    ] = None,
    overrides: Overrides = None,
    port: Annotated[int, typer.Option(min=1, max=65535)] = 5006,
    address: Annotated[
        str, typer.Option(help="0.0.0.0 lets other machines in, with a login or --public.")
    ] = "127.0.0.1",
    origin: Annotated[
        list[str] | None, typer.Option(help="A host[:port] that visitors type, if not this machine. Repeat for more.")
    ] = None,
    password_file: Annotated[
        Path | None, typer.Option(help="Ask visitors to log in: a JSON file of user names and passwords.")
    ] = None,
    oauth_provider: Annotated[
        str | None, typer.Option(help="Log in through one of Panel's providers, set up by PANEL_OAUTH_* variables.")
    ] = None,
    allow: Annotated[
        list[str] | None, typer.Option(help="With OAuth, an account that may enter, or @domain. Repeat for more.")
    ] = None,
    public: Annotated[bool, typer.Option("--public", help="Let anyone in who can reach the address.")] = False,
) -> None:
    """Serve a dashboard of questions, in which each visitor explores, intervenes and forecasts on their own."""
    settings: dict[str, Any] = {"source": source, "overrides": parsed(overrides), "port": port, "address": address}
    settings |= {"origins": origin or [], "password_file": password_file, "oauth_provider": oauth_provider}
    settings |= {"allowed": allow or [], "public": public}
    run_until_stopped(
        [sys.executable, "-P", "-m", "widgets.server"], **{SETTINGS_VARIABLE: json.dumps(settings, default=str)}
    )


def export(
    file: Annotated[Path, typer.Argument(help="A saved result.")],
    out: Annotated[Path | None, typer.Option(help="The .html file to write. By default, beside the result.")] = None,
) -> None:
    """Write one offline page for someone without Python. It holds no respondent's row."""
    out = out or file.with_suffix(".html")
    if out.suffix.lower() != ".html":
        raise wb.WorkbenchError(f"--out writes a web page, so end {out} in .html. For tables, see wb.export.write.")
    check_writable(out)
    wb.export.write(wb.load(file), out)
    typer.echo(f"Saved {out} ({out.stat().st_size / 1e6:.1f} MB)")


def replication(
    file: Annotated[Path, typer.Argument(help="A saved result.")],
    folder: Annotated[Path, typer.Argument(help="A new or empty folder to write.")],
    audit: Annotated[Path | None, typer.Option(help="A saved audit, in place of a quick one.")] = None,
    with_people: Annotated[
        bool, typer.Option("--with-people", help="Include your own descriptions of people, and groups of under five.")
    ] = False,
) -> None:
    """Write a replication package: a script, the model's answers, figures, tables, an audit and a methods draft."""
    wb.export.replication(wb.load(file), folder, audit=wb.load(audit) if audit else None, with_people=with_people)
    typer.echo(f"Saved {folder}. To check it: python {folder / 'replicate.py'}")


def lab(
    folder: Annotated[Path, typer.Option(help="Where your copies of the labs live.")] = Path("workbench-notebooks"),
    solutions: Annotated[bool, typer.Option("--solutions", help="Copy the solutions too.")] = False,
    start: Annotated[bool, typer.Option(help="Start JupyterLab. On JupyterHub, use --no-start.")] = True,
    port: Annotated[int, typer.Option(min=1, max=65535)] = 8888,
    browser: Annotated[bool, typer.Option(help="Open a browser.")] = True,
) -> None:
    """Copy the labs to a folder, never over your work, and open them in JupyterLab, on this machine only."""
    copy_course(folder, solutions=solutions)
    typer.echo(f"The labs are in {folder.resolve()}")
    if not start:
        return
    with tempfile.TemporaryDirectory() as settings:
        quiet = {"@jupyterlab/apputils-extension:notification": {"fetchNews": "false", "checkForUpdates": False}}
        (Path(settings) / "overrides.json").write_text(json.dumps(quiet), encoding="utf-8")
        run_until_stopped(
            [
                *(sys.executable, "-m", "jupyterlab", "--ip=127.0.0.1", f"--port={port}", "--allow-root"),
                f"--ServerApp.root_dir={folder.resolve()}",
                f"--LabApp.default_url=/lab/tree/{labs()[0].name}",
                f"--LabApp.app_settings_dir={settings}",
                "--LabApp.extension_manager=readonly",
                *([] if browser else ["--no-browser"]),
            ]
        )
