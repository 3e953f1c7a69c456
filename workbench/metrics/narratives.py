"""Narratives: clusters of texts with similar meaning, and their share of the talk over time."""

import json
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from workbench.errors import WorkbenchError
from workbench.language.embeddings import DEFAULT_EMBEDDER, embed
from workbench.metrics.corpus import Corpus, corpus_of
from workbench.metrics.distribution import ratio
from workbench.metrics.words import key_words

MAX_TEXTS = 200_000
NEAR_ENOUGH = 0.3


def narratives(
    data: xr.Dataset | pd.DataFrame,
    *,
    count: int | None = None,
    train_until: Any = None,
    like: xr.Dataset | None = None,
    embedder: str | None = None,
) -> xr.Dataset:
    """Find the main narratives in a run's posts and reposts, or in a table of dated texts.

    Parameters
    ----------
    data
        A run, or a DataFrame with the columns `time` and `text`, and optionally `group`.
    count
        How many to look for; by default `evaluation.narratives`, or 6.
    train_until
        Find them in the texts up to this time only, then follow them through the rest.
    like
        An earlier result whose narratives to follow, so that two arms or two sources can be compared.
    embedder
        The embedding model; by default `evaluation.embedder`.

    Returns
    -------
    xarray.Dataset
        `prevalence` over (replicate, step, narrative) or (time, narrative), with each narrative's `keywords`,
        `example` and `carriers`. Texts far from every narrative count as `unassigned`.
    """
    corpus = corpus_of(data, reposts=True)
    settings = json.loads(data.attrs.get("study", "{}")).get("evaluation", {})
    embedder = like.attrs["embedder"] if like is not None else embedder or settings.get("embedder", DEFAULT_EMBEDDER)
    codes, texts = pd.factorize(corpus.table["text"])
    if len(texts) > MAX_TEXTS:
        raise WorkbenchError(f"There are {len(texts):,} distinct texts and the limit is {MAX_TEXTS:,}. Pass a sample.")
    count = settings.get("narratives", 6) if count is None else count
    if count < 1:
        raise WorkbenchError(f"count={count} finds nothing. Ask for at least one narrative.")
    vectors = embed(list(texts), embedder)

    if like is not None:
        centroids = like["centroid"].values
    else:
        training = codes if train_until is None else codes[corpus.table["time"] <= train_until]
        if not len(training):
            raise WorkbenchError(f"No text is as early as train_until={train_until}. Choose a later time.")
        centroids = _cluster(vectors, np.bincount(training, minlength=len(texts)), count)
    result = _follow(corpus, codes, list(texts), vectors @ centroids.T)
    result["centroid"] = (("narrative", "dimension"), centroids)
    if like is not None:
        result["keywords"] = like["keywords"]
    origin = {key: data.attrs[key] for key in ("study", "caveat") if key in data.attrs}
    return result.assign_attrs(kind="narratives", embedder=embedder, **origin)


def _cluster(vectors: np.ndarray, uses: np.ndarray, count: int) -> np.ndarray:
    """Unit centroids, the most used first. Each distinct text counts once, so a viral one cannot make a cluster."""
    from sklearn.cluster import KMeans

    used = vectors[uses > 0]
    clusters = KMeans(min(count, len(np.unique(used, axis=0))), n_init=10, random_state=0).fit(used)
    centroids = clusters.cluster_centers_[np.argsort(-np.bincount(clusters.labels_, uses[uses > 0]), kind="stable")]
    return centroids / np.linalg.norm(centroids, axis=1, keepdims=True)


def _follow(corpus: Corpus, codes: np.ndarray, texts: list[str], similarity: np.ndarray) -> xr.Dataset:
    count = similarity.shape[1]
    nearest = np.where(similarity.max(axis=1) >= NEAR_ENOUGH, similarity.argmax(axis=1), count)
    group, groups = pd.factorize(corpus.table["group"], sort=True)
    over_time, by_group = np.zeros((corpus.grid.size, count + 1)), np.zeros((count + 1, len(groups)))
    np.add.at(over_time, (corpus.table["cell"].to_numpy(), nearest[codes]), 1)
    np.add.at(by_group, (nearest[codes], group), 1)
    shares = ratio(over_time, over_time.sum(axis=1, keepdims=True))
    return xr.Dataset(
        {
            "prevalence": corpus.over_grid(shares[:, :count], "narrative", long_name="Share of texts"),
            "unassigned": corpus.over_grid(shares[:, count]),
            "n": corpus.over_grid(over_time.sum(axis=1)),
            "keywords": ("narrative", np.array(key_words(texts, nearest, count), dtype=object)),
            "example": ("narrative", np.array(texts, dtype=object)[similarity.argmax(axis=0)]),
            "carriers": (
                ("narrative", "group"),
                ratio(by_group, by_group.sum(axis=1, keepdims=True))[:count],
            ),
        },
        {"narrative": np.arange(count), "group": np.array(groups, dtype=object)},
    )
