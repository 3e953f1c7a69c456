"""A small human sample beside a prediction, and the size of the real study."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from workbench.errors import WorkbenchError
from workbench.files.places import locate
from workbench.files.surveys.cells import key, mapped
from workbench.files.surveys.grids import read_table
from workbench.people.accuracy import COVERAGE
from workbench.people.questions import Question
from workbench.people.respondents import coded_answers
from workbench.progress import announce

_FEWEST = 2


def read_pilot(source: Any, conditions: Sequence[str], question: Question, missing: Sequence[str]) -> np.ndarray:
    """Counts over (condition, option)."""
    if isinstance(source, Mapping):
        if any(np.ndim(answers) != 1 for answers in source.values()):
            raise WorkbenchError('Give each condition of the pilot a list of answers, as in {"control": [1, 3, 2]}.')
        rows = [(name, answer) for name, answers in source.items() for answer in answers]
        source = pd.DataFrame(rows, columns=["condition", "answer"])
    place = source if isinstance(source, pd.DataFrame) else locate(source, "pilots", ".csv")
    table = read_table(place, ["condition", "answer"])
    shown, answers = (table.worded(name, f"the heading {name!r}") for name in ("condition", "answer"))
    for note in table.notes:
        announce(f"The pilot: {note}")
    try:
        answers = coded_answers(answers, question, missing)
    except WorkbenchError as error:
        raise error.within("In the pilot: ") from None
    shown, answers = shown[answers >= 0], answers[answers >= 0]
    rows_by_name = {key(name): row for row, name in enumerate(conditions)}
    if set(map(key, shown.unique())) != set(rows_by_name):
        raise WorkbenchError(
            f"The pilot has answers for the conditions {list(shown.unique())[:12]}, and the pretest has "
            f"{list(conditions)}. Give both the same."
        )
    counts = np.zeros((len(conditions), len(question.options)))
    np.add.at(counts, (mapped(shown, key).map(rows_by_name).to_numpy(int), answers), 1)
    if counts.sum(axis=1).min() < _FEWEST:
        raise WorkbenchError(f"A pilot needs {_FEWEST} answers or more in each condition. Add some, or leave it out.")
    return counts


def pooled_variance(counts: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Within conditions, with one more answer at an end of the scale, so that a few who agree do not make it zero."""
    means = counts @ places / counts.sum(axis=-1)
    squares = (counts * (places - means[..., None]) ** 2).sum(axis=(-2, -1))
    return (squares + 0.25) / (counts.sum(axis=(-2, -1)) - counts.shape[-2] + 1)


def combined(counts: np.ndarray, places: np.ndarray, predicted: Any, error: float) -> tuple[np.ndarray, ...]:
    """Each condition's effect against the first, the half-width of its interval, and its standard deviation.

    The prediction is a normal prior whose SD is its measured `error`. If that is infinite, the pilot stands alone.
    `counts` are over (..., condition, option).
    """
    sizes = counts.sum(axis=-1)
    means = counts @ places / sizes
    variance = pooled_variance(counts, places)[..., None] * (1 / sizes + 1 / sizes[..., :1])
    trust = variance / (variance + error**2)
    effects = trust * predicted + (1 - trust) * (means - means[..., :1])
    spread = np.sqrt((1 - trust) * variance)
    freedom = sizes.sum(axis=-1, keepdims=True) - sizes.shape[-1] + 1
    return effects, stats.t.ppf((1 + COVERAGE) / 2, freedom) * spread, spread


def chance_of_success(effect: np.ndarray, doubt: Any, sd: float, people: np.ndarray, alpha: float) -> np.ndarray:
    """That a study of this size finds a significant rise, if the true effect is that much in doubt."""
    se = sd * np.sqrt(2 / people)
    with np.errstate(invalid="ignore"):
        return stats.norm.cdf((effect - stats.norm.ppf(1 - alpha / 2) * se) / np.hypot(doubt, se))
