"""Contamination: does a model know the figures that it is to be tested on?"""

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from workbench.language.catalogue import SERVER
from workbench.language.model import LanguageModel
from workbench.language.protocol import Scoring
from workbench.validation.finding import Finding, Uncheckable

_PERMUTATIONS = 999


def recital(model: LanguageModel, figures: pd.DataFrame) -> Finding:
    """`figures` has a `prompt` that asks for each `percent`. The decoys are the other figures of its `series`."""
    if model.name.startswith(SERVER):
        raise Uncheckable("A server cannot score given figures. Run this check on the model's GGUF file.")
    random, observed, chance = np.random.default_rng(0), [], []
    for _, rows in figures.groupby("series"):
        numbers, true = np.unique(rows["percent"].round().astype(int), return_inverse=True)
        if len(numbers) < 2:
            continue
        scores = np.array(model.score([Scoring(p, tuple(f" {n}%" for n in numbers)) for p in rows["prompt"]]))
        # Less each number's general appeal, so that only what is special to the prompt is left.
        ranks = (rankdata((scores - scores.mean(axis=0)).round(9), axis=1) - 1) / (len(numbers) - 1)
        shuffled = random.permuted(np.tile(true, (_PERMUTATIONS, 1)), axis=1)
        observed.append(ranks[np.arange(len(true)), true])
        chance.append(ranks[np.arange(len(true)), shuffled])
    if sum(map(len, observed)) < 6:
        raise Uncheckable("There are too few distinct real figures to test recall on.")
    rank = float(np.concatenate(observed).mean())
    p = (1 + (np.hstack(chance).mean(axis=1) >= rank - 1e-12).sum()) / (1 + _PERMUTATIONS)
    detail = (
        f"Where the model ranks {sum(map(len, observed))} true figures among others of their series, from 0 "
        f"to 1; chance is 0.5 (p = {p:.3f}). p up to 0.01 fails, and over 0.1 passes. A pass does not show that it "
        "knows nothing of how things went."
    )
    return Finding(rank, False if p <= 0.01 else True if p > 0.1 else None, detail)
