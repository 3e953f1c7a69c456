"""Stance on targets that the model's sizes were not fitted to."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.stats import rankdata

from workbench.errors import WorkbenchError
from workbench.language.model import LanguageModel
from workbench.people import reading
from workbench.people.accuracy import Size
from workbench.people.stance import stance_chances
from workbench.validation.records.scoring import Findings, read_record

# The first is the training target.
_STATEMENTS = {
    "Legalization of Abortion": "Abortion should be legal",
    "Feminist Movement": "The feminist movement is a force for good",
    "Hillary Clinton": "Hillary Clinton should be president",
}
_LABELS = ("against", "none", "favor")
_TRAINED, _TESTED, _QUICK = 24, 50, 8


def read(path: Path, quick: bool) -> pd.DataFrame:
    """Equally many posts of each stance. A target that is not one of those above is taken as its own statement."""
    table = read_record(path, ["target", "text", "stance"]).dropna(subset=["target", "text"])
    targets = sorted(table["target"].unique(), key=lambda target: (target != next(iter(_STATEMENTS)), target))
    counts = pd.crosstab(table["target"], table["stance"])
    if len(targets) < 2 or set(counts.columns) != set(_LABELS) or not counts.all(axis=None):
        raise WorkbenchError(f"{path.name} needs two targets, each with posts of the stances {', '.join(_LABELS)}.")
    parts = []
    for target in targets:
        count = min(_QUICK if quick else _TRAINED if target == targets[0] else _TESTED, counts.loc[target].min())
        parts.append(table[table["target"] == target].groupby("stance").sample(count, random_state=0))
    table = pd.concat(parts, ignore_index=True)
    return table.assign(label=table["stance"].map(_LABELS.index), held_out=table["target"] != targets[0])


def score(model: LanguageModel, posts: pd.DataFrame, findings: Findings) -> None:
    belonging = np.empty((len(posts), 2))
    for target, rows in posts.groupby("target"):
        sides = reading.camps(model, _STATEMENTS.get(str(target), str(target)))
        belonging[rows.index] = reading.belonging(model, list(rows["text"]), sides)
    held_out, labels = posts["held_out"].to_numpy(), posts["label"].to_numpy()
    size = _fitted(belonging[~held_out], labels[~held_out])
    is_right = stance_chances(belonging, size).argmax(axis=1) == labels
    # There are too few targets to resample, so each post stands as a study.
    cases = posts.assign(side=np.diff(belonging)[:, 0], right=is_right, study=posts.index)[held_out]
    sided = cases[cases["stance"] != "none"]
    findings.add("stance on new targets", "AUC", sided, _mean_auc, 0.5)
    for target, rows in sided.groupby("target"):
        findings.add(f"stance: {target}", "AUC", rows, _mean_auc, 0.5)
    findings.add("against, neither or favour", "accuracy", cases, lambda c: c["right"].mean(), 1 / 3)
    errors = {"error": float(1 - cases["right"].mean()), "blind_error": 2 / 3, "cases": len(cases)}
    findings.sizes["stance"] = size.model_copy(update=errors)


def _fitted(belonging: np.ndarray, labels: np.ndarray) -> Size:
    def loss(values: np.ndarray) -> float:
        chances = stance_chances(belonging, Size(slope=values[0], offset=values[1]))
        return float(-np.log(chances[np.arange(len(labels)), labels] + 1e-12).mean())

    slope, offset = minimize(loss, [0.1, 0], bounds=[(0, 3), (-20, 20)]).x
    return Size(slope=slope, offset=offset)


def auc(scores: np.ndarray, is_high: np.ndarray) -> float:
    """The chance that a high case outscores a low one. Unlike scikit-learn's, it is quick enough to resample.

    Examples
    --------
    >>> auc(np.array([1, 2, 3, 4]), np.array([False, True, False, True]))
    0.75
    """
    high, low = is_high.sum(), (~is_high).sum()
    return float((rankdata(scores)[is_high].mean() - (high + 1) / 2) / low) if high and low else np.nan


def _mean_auc(cases: Any) -> float:
    own = [cases["target"] == target for target in set(cases["target"])]
    return float(np.mean([auc(cases["side"][rows], cases["stance"][rows] == "favor") for rows in own]))
