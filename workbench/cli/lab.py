"""Open the notebooks in JupyterLab."""

import shutil
import subprocess
import sys
from pathlib import Path
from typing import Annotated

import typer

from workbench.files.atomic import replacing
from workbench.files.places import bundled


def copy_notebooks(folder: Path) -> list[Path]:
    """Copy those that are missing. One that is there holds the user's work, and stays."""
    copies = []
    for source in sorted(bundled("notebooks").glob("*.ipynb")):
        copies.append(folder / source.name)
        if not copies[-1].exists():
            with replacing(copies[-1]) as temporary:
                shutil.copyfile(source, temporary)
    return copies


def lab(
    folder: Annotated[Path, typer.Option(help="Where your copies of the notebooks live.")] = Path(
        "workbench-notebooks"
    ),
    port: Annotated[int, typer.Option(min=1, max=65535)] = 8888,
    browser: Annotated[bool, typer.Option(help="Open a browser.")] = True,
) -> None:
    """Copy the notebooks to a folder and open them in JupyterLab, on this machine only."""
    first = copy_notebooks(folder)[0]
    command = [
        *(sys.executable, "-m", "jupyterlab", "--ip=127.0.0.1", f"--port={port}", "--allow-root"),
        f"--ServerApp.root_dir={folder.resolve()}",
        f"--LabApp.default_url=/lab/tree/{first.name}",
        "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
        *([] if browser else ["--no-browser"]),
    ]
    with subprocess.Popen(command) as server:
        try:
            raise typer.Exit(server.wait())
        finally:
            server.terminate()
