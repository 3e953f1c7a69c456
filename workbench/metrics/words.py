"""Statistics of texts: the words that set some apart, and the entropy and surprise of mixtures, in bits."""

import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np
import regex
from scipy.special import entr, logit, rel_entr

_KEY_WORDS = 4
PRIOR_WORDS = 100
_LINK = regex.compile(r"\b(https?://|www\.)\S+", regex.IGNORECASE)
_LETTERS = regex.compile(r"[\p{L}\p{M}]+")
_WORD = regex.compile(r"\w+(?:'\w+)*")  # Unlike that of `re`, this \w takes the vowel signs of scripts such as Hindi's.


def words_of(text: str) -> list[str]:
    """In lower case and one spelling, without links.

    Examples
    --------
    >>> words_of("Don\\u2019t cut https://example.org/a")
    ["don't", 'cut']
    """
    plain = unicodedata.normalize("NFC", _LINK.sub(" ", text).casefold()).replace("\u2019", "'")
    return _WORD.findall(plain)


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
    is_word = [len(word) > 2 and _LETTERS.fullmatch(word) is not None for word in words]
    telling = np.array(is_word) & ~np.isin(words, list(ENGLISH_STOP_WORDS))
    labels = []
    for index in range(count):
        inside = np.ravel(counts[cluster == index].sum(axis=0))
        scores = fightin_words(inside, total - inside, total / total.sum() * PRIOR_WORDS) if len(words) > 1 else total
        best = [word for word in np.argsort(-scores, kind="stable") if telling[word] and inside[word]]
        labels.append(", ".join(words[best[:_KEY_WORDS]]) or f"narrative {index}")
    return labels


def entropy(shares: np.ndarray) -> np.ndarray:
    return entr(shares).sum(axis=-1) / np.log(2)


def novelty(mixtures: np.ndarray, window: int) -> np.ndarray:
    """The mean divergence of each mixture from the `window` before it; NaN without a full window.

    Time is the second-last axis, and narratives the last.
    """
    result, length = np.full(mixtures.shape[:-1], np.nan), mixtures.shape[-2]
    if length > window:
        lagged = [
            rel_entr(mixtures[..., window:, :], mixtures[..., window - lag : length - lag, :])
            for lag in range(1, window + 1)
        ]
        result[..., window:] = np.mean(lagged, axis=0).sum(axis=-1) / np.log(2)
    return result


def transience(mixtures: np.ndarray, window: int) -> np.ndarray:
    """The same, looking forward."""
    return novelty(mixtures[..., ::-1, :], window)[..., ::-1]


def vendi(similarity: np.ndarray) -> float:
    """The effective number of different items, from their similarity matrix."""
    return float(np.exp(entr(np.maximum(np.linalg.eigvalsh(similarity / len(similarity)), 0)).sum()))
