"""Which words set some texts apart from others."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import logit

_KEY_WORDS = 4
PRIOR_WORDS = 100


def words_of(text: str) -> list[str]:
    return re.findall(r"\w+(?:['\u2019]\w+)*", text.casefold())


def word_counts(texts: Sequence[str]) -> tuple[Any, np.ndarray]:
    """A sparse matrix of counts by text and word, and the words."""
    from sklearn.feature_extraction.text import CountVectorizer

    counter = CountVectorizer(analyzer=lambda text: words_of(text) or [""])
    return counter.fit_transform(texts), counter.get_feature_names_out()


def fightin_words(first: np.ndarray, second: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """For each word, the z-score of its log-odds in the first counts over the second."""
    odds = [logit((counts + prior) / (counts.sum() + prior.sum())) for counts in (first, second)]
    return (odds[0] - odds[1]) / np.sqrt(1 / (first + prior) + 1 / (second + prior))


def key_words(texts: Sequence[str], cluster: np.ndarray, count: int) -> list[str]:
    """The words that most set each cluster apart from the rest."""
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    counts, words = word_counts(texts)
    total = np.ravel(counts.sum(axis=0))
    telling = np.array([word.isalpha() and len(word) > 2 and word not in ENGLISH_STOP_WORDS for word in words])
    labels = []
    for index in range(count):
        inside = np.ravel(counts[cluster == index].sum(axis=0))
        scores = fightin_words(inside, total - inside, total / total.sum() * PRIOR_WORDS) if len(words) > 1 else total
        best = [word for word in np.argsort(-scores, kind="stable") if telling[word] and inside[word]]
        labels.append(", ".join(words[best[:_KEY_WORDS]]) or f"narrative {index}")
    return labels
