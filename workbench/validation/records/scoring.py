"""What the tasks share: reading a record, holding out whole studies, and intervals that resample them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from workbench.errors import WorkbenchError
from workbench.people.accuracy import COVERAGE, Kind, Size
from workbench.statistics import bootstrap

FEWEST_STUDIES = 5


@dataclass
class Findings:
    rows: dict[str, dict[str, Any]] = field(default_factory=dict)
    sizes: dict[Kind, Size] = field(default_factory=dict)

    def add(
        self, task: str, measure: str, cases: pd.DataFrame, score: Callable[[Any], float], baseline: float = np.nan
    ) -> None:
        """`cases` has a `study` column, and `score` takes its columns as arrays, by name."""
        figures = dict(zip(("score", "low", "high"), bootstrap(cases, "study", score), strict=True))
        sizes = {"cases": len(cases), "studies": cases["study"].nunique()}
        self.rows[task] = {"measure": measure, **figures, "baseline": baseline, **sizes}


def read_record(path: Path, columns: Sequence[str]) -> pd.DataFrame:
    try:
        table = pd.read_csv(path)
    except (OSError, EOFError, ValueError) as error:
        raise WorkbenchError(f"Cannot read {path} ({error}). Save it again as CSV in UTF-8.") from None
    if lacking := [name for name in columns if name not in table]:
        raise WorkbenchError(f"{path.name} lacks the columns {lacking}. docs/benchmark.md gives each file's layout.")
    return table


def training_part(studies: Iterable[str]) -> list[str]:
    """Every third study by name. Prompts were chosen on these, and they are never scored."""
    names = sorted(set(studies))
    if len(names) < FEWEST_STUDIES:
        raise WorkbenchError(f"A task needs {FEWEST_STUDIES} studies or waves, and this has {len(names)}. Add some.")
    return names[2::3]


def study_weights(studies: pd.Series) -> np.ndarray:
    """So that a study with many conditions counts no more than one with two."""
    return 1 / studies.groupby(studies).transform("size").to_numpy()


def margin_of(errors: np.ndarray, weights: np.ndarray | None = None) -> float:
    return float(np.quantile(np.abs(errors), COVERAGE, weights=weights, method="inverted_cdf"))
