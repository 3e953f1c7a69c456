"""The longest wait in each lab, run in order from an empty store. Name a pack to use it in place of the model."""

import os
import sys
import tempfile
from datetime import datetime
from pathlib import Path

import nbclient

from workbench.cli.packing import install_pack
from workbench.files.course import lab_with_solutions, labs
from workbench.files.places import cache_folder


def waited(cell):
    times = cell.metadata.get("execution", {})
    ends = [datetime.fromisoformat(times[key]) for key in ("iopub.status.busy", "iopub.status.idle") if key in times]
    return (ends[-1] - ends[0]).total_seconds() if ends else 0


with tempfile.TemporaryDirectory() as folder:
    for part in () if sys.argv[1:] else ("models", "downloads"):
        (Path(folder) / part).symlink_to(cache_folder(part))
    os.environ.update(WORKBENCH_CACHE=folder, HF_HUB_OFFLINE="1")
    for pack in sys.argv[1:]:
        install_pack(Path(pack))
    for lab in labs():
        slowest = max(nbclient.execute(lab_with_solutions(lab), cwd=folder).cells, key=waited)
        print(f"{lab.stem}: {waited(slowest):.0f} s, at `{slowest.source.splitlines()[0]}`", flush=True)
