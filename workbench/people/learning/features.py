"""What can be read from a text, and the ridge regression that weighs it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import Ridge
from sklearn.model_selection import GroupKFold

from workbench.language.embeddings import embed
from workbench.people import reading

__all__ = ["answers", "centred", "common_words", "embed", "message", "ridge", "words"]

PENALTIES = (0.03, 0.3, 1, 3, 10, 30, 100, 1000)
_FOLDS, _MOST_WORDS = 4, 3000
_WORDS = {"binary": True, "ngram_range": (1, 2), "token_pattern": r"\w+|[^\w\s]"}


def message(text: str, prompt: str, persona: str = "") -> str:
    about = f'The reader says of themselves: "{persona}"\n' if persona else ""
    return f'Text: "{text}"\n{about}{prompt} Answer yes or no.'


def answers(model: str, texts: Sequence[str], prompts: Sequence[str], personas: Sequence[str] = ()) -> np.ndarray:
    """The log-odds of yes, over (text, prompt)."""
    cases = zip(texts, personas or [""] * len(texts), strict=True)
    messages = [message(text, prompt, persona) for text, persona in cases for prompt in prompts]
    return reading.odds(reading.chat_model(model), messages).reshape(len(texts), len(prompts))


def common_words(texts: Sequence[str]) -> list[str]:
    """Words and pairs of words that are in at least four texts."""
    try:
        return list(CountVectorizer(min_df=4, max_features=_MOST_WORDS, **_WORDS).fit(texts).get_feature_names_out())
    except ValueError:  # There are none.
        return []


def words(texts: Sequence[str], vocabulary: Sequence[str]) -> Any:
    return CountVectorizer(vocabulary=vocabulary, **_WORDS).transform(texts)


def centred(values: Any, groups: Any) -> np.ndarray:
    """Less the mean of each row's group."""
    table = pd.DataFrame(np.asarray(values))
    return (table - table.groupby(np.asarray(groups)).transform("mean")).to_numpy().reshape(np.shape(values))


def ridge(
    columns: np.ndarray, outcome: np.ndarray, groups: Any, penalties: Sequence[float] = PENALTIES
) -> tuple[np.ndarray, float, float]:
    """Weights, intercept and cross-validated squared error, at the penalty that best predicts whole groups left out."""
    errors, each_penalty = np.zeros(len(penalties)), np.tile(outcome[:, None], len(penalties))
    for train, test in GroupKFold(min(_FOLDS, len(set(groups)))).split(columns, groups=groups):
        fitted = Ridge(np.array(penalties)).fit(columns[train], each_penalty[train])
        errors += ((fitted.predict(columns[test]).reshape(len(test), -1) - each_penalty[test]) ** 2).sum(axis=0)
    best = Ridge(penalties[int(errors.argmin())]).fit(columns, outcome)
    return best.coef_, float(best.intercept_), float(errors.min() / len(outcome))
