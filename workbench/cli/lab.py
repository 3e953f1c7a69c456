"""Open the course labs in JupyterLab."""

import json
import sys
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from workbench.cli.sharing import run_until_stopped
from workbench.files.course import copy_course, labs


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
