"""How well a model predicts people, on held-out figures and beside a naive baseline."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from workbench.engine.report import Report
from workbench.engine.result import Result
from workbench.errors import WorkbenchError
from workbench.files.actions import read_actions
from workbench.language.model import LanguageModel, language_model
from workbench.language.reader import reader_of
from workbench.people.accuracy import Accuracy
from workbench.statistics import bootstrap
from workbench.validation.contamination import recital
from workbench.validation.finding import CANNOT, Uncheckable
from workbench.validation.next_action import GAINS, next_action
from workbench.validation.records.run import on_records
from workbench.validation.tasks import TASKS, Item, evenly_spaced, figures_of
from workbench.words import counted

MAX_EXAMPLES = 8


@dataclass(frozen=True, repr=False, eq=False)
class Benchmark(Result):
    """The scores of `wb.benchmark`."""

    model: str
    table: pd.DataFrame
    """For each task, the held-out `error` beside the `baseline`'s, their `ratio` with a 95% interval, and a flag.

    On records of people, each task's `score`, with a 95% interval that resamples whole studies, beside a `baseline`.
    """
    actions: pd.DataFrame | None
    """For a log, each measure of next-action prediction, for the model and the baselines."""
    errors: pd.DataFrame
    """Every held-out item's error. Items of one `cluster` are resampled together."""
    accuracy: Accuracy | None = None
    """On records of people: the sizes and errors that `wb.ask`, `wb.pretest` and `wb.measures.stance` now use."""
    skipped: Sequence[str] = ()
    """The records that were not in the folder."""
    options: dict[str, Any] | None = None
    """What `wb.benchmark` was given, unless that included a table."""
    kind = "benchmark"

    def against(self, other: "Benchmark") -> pd.DataFrame:
        """This one's error as a ratio of another's, item by item, with 95% intervals. Below 1 is better."""
        if self.accuracy or other.accuracy:
            raise WorkbenchError("Benchmarks on records of people keep no items. Compare their tables.")
        if not self.errors[["task", "item"]].equals(other.errors[["task", "item"]]):
            raise WorkbenchError("These benchmarks are of different items. Give both the same log.")
        tasks = self.errors.assign(baseline=other.errors["error"]).groupby("task", sort=False)
        return pd.DataFrame({task: _ratio(rows) for task, rows in tasks}).T.rename_axis("task")

    def report(self) -> Report:
        """The scores, beside their baselines."""
        tables = {"On held-out items": self.table}
        if self.accuracy:
            finding = f"It was scored on {counted(len(self.table), 'task')}, with whole studies held out."
            notes = [f"Not run, because its file is missing: {name}." for name in self.skipped]
            notes.append("Its sizes and errors are kept in the cache, for later predictions.")
        else:
            won, lost = (self.table["high"] < 1).sum(), (self.table["low"] > 1).sum()
            finding = (
                f"Of {counted(len(self.table), 'task')}, it clearly beats the baseline on {won}, and loses {lost}."
            )
            notes = [
                "Error is the share of people misplaced; a ratio below 1 beats the baseline.",
                "The items are few and not independent, so the intervals are too narrow.",
            ]
        if self.actions is not None:
            choices, tables["Predicting the next action"] = self.errors.query("task == 'next action'"), self.actions
            ratio = "{ratio:.2f} ({low:.2f} to {high:.2f})".format(**_ratio(choices))
            finding += (
                f" On {len(choices)} held-out choices of {choices['cluster'].nunique()} people, its log loss is "
                f"{ratio} "
                "of that of overall rates."
            )
        trust = "The model may have read about these figures, and may do worse on yours."
        return Report(f"Benchmark of {self.model}", finding, trust, notes=notes, tables=tables)

    def replay(self) -> "Benchmark":
        return super().replay() if self.options is None else benchmark(self.model, **self.options)

    @property
    def holds_rows(self) -> bool:
        """Those of a log name its people."""
        return self.actions is not None


def benchmark(
    model: str | os.PathLike[str],
    *,
    log: Any = None,
    examples: int = 0,
    personas: bool = False,
    people: str | os.PathLike[str] | None = None,
    quick: bool = False,
) -> Benchmark:
    """Score how well a model predicts people: on a few bundled figures, or on a folder of real records.

    Parameters
    ----------
    model
        As in `model.language`, so with any steering vectors or adapters.
    log
        A Polis export's folder; or a file or DataFrame with `person`, `item` and `action`, and optionally `time`
        and `text`.
    examples
        How many training examples each prompt holds. For a log, they are the person's own past actions.
    personas
        For a log, whether each prompt holds a persona that the model condenses from the person's past actions.
    people
        A folder of records, to score in place of the bundled figures. This also measures the sizes and errors that
        `wb.ask`, `wb.pretest` and `wb.measures.stance` then use for the model.
    quick
        With `people`, use about a fifth of the records.

    Returns
    -------
    Benchmark
        Its `table` has each task's error beside that of a baseline which ignores the text.

    Examples
    --------
    >>> import workbench as wb
    >>> wb.benchmark("smollm2-135m").table.index.tolist()
    ['survey prediction', 'economic games', 'opinion dynamics', 'crisis behaviour']
    """
    given = {"log": log, "people": people, "examples": examples, "personas": personas, "quick": quick}
    given = {name: os.fspath(value) if isinstance(value, os.PathLike) else value for name, value in given.items()}
    options = None if isinstance(log, pd.DataFrame) else given
    if people is not None:
        if examples or personas:
            raise WorkbenchError("examples and personas are for the bundled figures. With people, use wb.learn.")
        table, accuracy, skipped = on_records(os.fspath(model), people, log, quick=quick)
        return Benchmark(os.fspath(model), table, None, pd.DataFrame(), accuracy, skipped, options)
    if quick:
        raise WorkbenchError("quick takes part of a folder of records. Name the folder with people, or leave it out.")
    if not isinstance(examples, int) or not 0 <= examples <= MAX_EXAMPLES:
        raise WorkbenchError(f"examples={examples} is outside 0 to {MAX_EXAMPLES}. Small models need short prompts.")
    if personas and log is None:
        raise WorkbenchError("Personas are condensed from people's past actions. Give a log too.")
    actions, loaded = None if log is None else read_actions(log), language_model(os.fspath(model))
    scores, errors = next_action(loaded, actions, examples, personas) if actions is not None else (None, None)
    rows, tables = {}, []
    for task, make in TASKS.items():
        items = list(make())
        gain, table = _scored(loaded, items, examples)
        tables.append(table.assign(task=task))
        rows[task] = {
            "error": table["error"].mean(),
            "baseline": table["baseline"].mean(),
            **_ratio(table),
            "gain": gain,
        }
        rows[task] |= {"held_out": len(table), "contamination": _flag(loaded, items)}
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("task")
    return Benchmark(os.fspath(model), table, scores, pd.concat([*tables, errors], ignore_index=True), options=options)


def _scored(model: LanguageModel, items: Sequence[Item], examples: int) -> tuple[float, pd.DataFrame]:
    """As in the feed world, the model's lean tilts the baseline. The gain is chosen on the training items alone."""
    errors = np.empty((len(items), len(GAINS)))
    for family in dict.fromkeys(item.family for item in items):
        rows = [row for row, item in enumerate(items) if item.family == family]
        own = [items[row] for row in rows]
        leans = (
            reader_of(model)
            .leans(own[0].pairs, [_shown(item, own, examples) + item.prompt for item in own])
            .mean(axis=1)
        )
        truth, is_baseline = np.array([item.truth for item in own]), np.array([item.is_baseline for item in own])
        tilt = np.multiply.outer(np.outer(leans - leans[is_baseline].mean(), GAINS), np.linspace(-1, 1, truth.shape[1]))
        predicted = softmax(np.log(truth[is_baseline].mean(axis=0) + 1e-4) + tilt, axis=-1)
        errors[rows] = np.abs(predicted - truth[:, None]).sum(axis=-1) / 2
    held_out = np.array([item.held_out for item in items])
    best = int(errors[~held_out].mean(axis=0).round(9).argmin())
    table = pd.DataFrame(
        {"item": [item.citation for item in items], "error": errors[:, best], "baseline": errors[:, 0]}
    )
    return float(GAINS[best]), table.assign(cluster=table.index)[held_out]


def _shown(item: Item, family: Sequence[Item], count: int) -> str:
    """Other training items, each ending in the statement to which its people leant more than the family's did."""
    training = [other for other in family if not other.held_out]
    means = np.array([other.truth @ np.linspace(-1, 1, len(other.truth)) for other in training])
    lines = []
    for other, mean in zip(training, means, strict=True):
        if other is not item:
            ending = '."' if other.prompt.endswith('"') else "."
            lines.append(f"{other.prompt}{other.pairs[0][int(mean > means.mean())]}{ending}\n\n")
    return "".join(lines[row] for row in evenly_spaced(len(lines), count))


def _ratio(rows: pd.DataFrame) -> dict[str, float]:
    found = bootstrap(rows, "cluster", lambda rows: rows["error"].sum() / rows["baseline"].sum())
    return dict(zip(("ratio", "low", "high"), found, strict=True))


def _flag(model: LanguageModel, items: Sequence[Item]) -> str:
    try:
        finding = recital(model, figures_of([item for item in items if item.held_out]))
    except Uncheckable:
        return CANNOT
    return {True: "not detected", False: "flagged", None: "unclear"}[
        None if finding.passed is None else bool(finding.passed)
    ]
