"""The longest wait in each lab, run in order from an empty cache and with no connection."""

import os
import tempfile
from datetime import datetime

import nbclient

from workbench.files.course import lab_with_solutions, labs


def waited(cell):
    times = cell.metadata.get("execution", {})
    ends = [datetime.fromisoformat(times[key]) for key in ("iopub.status.busy", "iopub.status.idle") if key in times]
    return (ends[-1] - ends[0]).total_seconds() if ends else 0


with tempfile.TemporaryDirectory() as folder:
    os.environ.update(WORKBENCH_CACHE=folder, HF_HUB_OFFLINE="1")
    for lab in labs():
        slowest = max(nbclient.execute(lab_with_solutions(lab), cwd=folder).cells, key=waited)
        print(f"{lab.stem}: {waited(slowest):.0f} s, at `{slowest.source.splitlines()[0]}`", flush=True)
