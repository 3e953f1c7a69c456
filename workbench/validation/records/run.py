"""Run every task whose file is in a folder, and keep the model's sizes and errors for later calls."""

import os
from pathlib import Path
from typing import Any

import pandas as pd

from workbench.errors import WorkbenchError
from workbench.files.actions import read_actions
from workbench.people import accuracy, reading
from workbench.progress import announce
from workbench.validation.records import experiments, headlines, posts, surveys, votes
from workbench.validation.records.scoring import Findings

TASKS: dict[str, Any] = {
    "survey_opinionqa500": surveys,
    "experiments_survey": experiments,
    "stance_semeval2016": posts,
    "messages_upworthy": headlines,
}


def on_records(
    name: str, folder: str | os.PathLike[str], log: Any, *, quick: bool
) -> tuple[pd.DataFrame, accuracy.Accuracy, list[str]]:
    """The scores, what was kept, and the records that were not there."""
    folder = Path(folder).expanduser()
    files = {
        stem: path for stem in TASKS for path in (folder / f"{stem}.csv.gz", folder / f"{stem}.csv") if path.is_file()
    }
    if not files:
        raise WorkbenchError(
            f"{folder} has none of {', '.join(f'{stem}.csv' for stem in TASKS)}, plain or gzipped. docs/benchmark.md "
            "says what these records are, and where they come from."
        )
    work = {stem: (TASKS[stem], TASKS[stem].read(path, quick)) for stem, path in files.items()}
    if log is not None:
        work["the log"] = votes, votes.prepared(read_actions(log))
    model, findings = reading.chat_model(name), Findings()
    for number, (stem, (task, records)) in enumerate(work.items(), 1):
        announce(f"Task {number} of {len(work)}: {stem}. Answers are kept, so a stopped run carries on.")
        task.score(model, records, findings)
        kept = accuracy.keep(model, findings.sizes, quick=quick)
    table = pd.DataFrame.from_dict(findings.rows, orient="index").rename_axis("task")
    return table, kept, [stem for stem in TASKS if stem not in files]
