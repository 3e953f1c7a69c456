"""Does what the society produces look like what people produce?"""

from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from workbench.calibration.fit.fit import Fit
from workbench.engine.noise import Noise
from workbench.engine.topic import answer_of
from workbench.language.embeddings import embed, embedder_for
from workbench.metrics.likeness import against_people
from workbench.metrics.polarization import answer_shares
from workbench.validation.case import Case
from workbench.validation.finding import Checklist, Finding, Uncheckable
from workbench.words import counted

CHECKS = Checklist("Distributions")
_OVERSTATED = 1.25
_FEWEST_TEXTS, _MOST_PAIRS, _REPLICATES_TO_RANK = 20, 5000, 20
_FOLDS, _PERMUTATIONS, _RIDGE = 5, 199, 1.0


@CHECKS.add(
    "face validity",
    "Are the agents hard to tell from real people?",
    "Do not call the output realistic. If you audited a study, calibrate it and audit the fit. If you audited a fit, "
    "report that its agents may still differ from people, even if it forecasts well.",
)
def face_validity(case: Case) -> Finding:
    if case.texts:
        return _of_texts(case)
    if not case.world.opinions:
        raise Uncheckable("There are no real texts or individual answers to compare with. Pass real posts as `texts`.")
    waves, run, topic = case.waves, case.run.sel(replicate=case.shown or 0), case.study.scenario.topic
    # Each agent answers in one wave, beside a respondent drawn from that wave's shares for their group.
    agents, noise = np.flatnonzero(~run["bot"].values)[:_MOST_PAIRS], Noise(0)
    wave = noise.integers("wave", agents, waves.sizes["time"])
    cell = (waves["step"].values[wave], agents)
    group = pd.Index(waves["group"].values).get_indexer(run["group_name"].values[run["membership"].values[cell]])
    shares = waves["share"].transpose("time", "group", "answer").values[wave, group]
    real = (shares.cumsum(axis=1)[:, :-1] < noise.uniform("respondent", agents)[:, None]).sum(axis=1)
    simulated = answer_of(topic.to_position(run["opinion"].values[cell]), len(topic.labels))
    known, lateness = (group >= 0) & np.isfinite(shares[:, 0]), (wave[:, None] + 0.5) / waves.sizes["time"] - 0.5
    if known.sum() < _FEWEST_TEXTS:
        raise Uncheckable(f"A classifier needs at least {_FEWEST_TEXTS} agents in the survey's groups.")
    cells = [np.eye(waves.sizes["group"] * len(topic.labels))[group * len(topic.labels) + a] for a in (simulated, real)]
    found = two_sample(*(np.hstack([each, each * lateness])[known] for each in cells))
    if case.fit is None:
        return found
    compared = "The agents use the fit's median settings, and are compared with the waves after its training period."
    return found._replace(detail=f"{found.detail} {compared}")


def _of_texts(case: Case) -> Finding:
    own = case.written.drop_duplicates("text").drop_duplicates("agent")["text"]
    real = pd.Series(list(case.texts)).drop_duplicates().sample(frac=1, random_state=0)
    if (count := min(len(own), len(real), 500)) < _FEWEST_TEXTS:
        raise Uncheckable(
            f"It takes {_FEWEST_TEXTS} distinct texts by distinct authors on each side. The agents have "
            f"{len(own)}, and people {len(real)}."
        )
    # Cut to equal lengths, or the classifier would only count words.
    pairs = zip(*(sorted((text.split() for text in side.iloc[:count]), key=len) for side in (own, real)), strict=True)
    cut = [[" ".join(words[: min(map(len, pair))]) for words in pair] for pair in pairs]
    embedder = embedder_for([text for pair in cut for text in pair], case.study.evaluation.embedder)
    return two_sample(*(embed(side, embedder) for side in zip(*cut, strict=True)))


@CHECKS.add(
    "aggregate validation",
    "Do whole distributions or curves match real ones, beyond the means?",
    "Report distributions and not only means. If the study is not yet calibrated, calibrate it.",
)
def aggregate_validation(case: Case) -> Finding:
    if case.world.against_people:
        return _of_a_game(case)
    if case.fit and case.history is None:
        return _of_figures(case.fit)
    waves = case.waves
    shares = answer_shares(case.run).sel(group=waves["group"]).transpose("step", "group", "answer").values
    real, ours = waves["share"].transpose("time", "group", "answer").values, shares[waves["step"].values]
    naive = shares[0]
    if case.train_until is not None and case.history is not None:
        naive = (
            case.history["share"].sel(time=case.train_until, group=waves["group"]).transpose("group", "answer").values
        )
    distance, unchanged = (np.nanmean(np.abs((each - real).cumsum(axis=-1)).sum(axis=-1)) for each in (ours, naive))
    points = np.arange(real.shape[-1])
    variance = [each @ points**2 - (each @ points) ** 2 for each in (ours, real)]
    ratio = np.nanmean(variance[0][np.isfinite(variance[1])]) / np.nanmean(variance[1])
    detail = (
        f"How far the simulated answers lie from {counted(waves.sizes['time'], 'real wave')}, in points of the scale "
        f"(mean earth mover's distance). Assuming no change gives {unchanged:.2f}, which it must beat. The variance "
        f"within groups is {ratio:.2f} of the real one; 0.8 to 1.25 passes."
    )
    return Finding(distance, distance < unchanged and 0.8 <= ratio <= 1.25, detail)


def _of_figures(fit: Fit) -> Finding:
    if not fit.holds_out:
        raise Uncheckable("The fit saw every figure, so none is left to test it on. Calibrate with train_until.")
    ratio, coverage = fit.scores.loc["society", ["crps_ratio", "coverage_90"]]
    detail = (
        "The forecast's error on the held-out figures, divided by that of assuming no change. Under 1 passes, if its "
        f"90% intervals also hold at least 70% of them; they hold {coverage:.0%}."
    )
    return Finding(ratio, ratio < 1 and coverage >= 0.7, detail)


def _of_a_game(case: Case) -> Finding:
    """Each distance is set against the range of people's own curve."""
    ratios: dict[str, Any] = {}
    for curve in against_people(case.run).curves:
        ratios[curve.name] = curve.distance / (100 if "dollars" in curve.unit else np.ptp(curve.people))
    for name in (name for name, ratio in ratios.items() if np.isnan(ratio)):
        raise Uncheckable(
            f"The run lacks some of people's rounds or conditions, so the {name} has no distance from theirs."
        )
    worst = max(ratios, key=ratios.__getitem__)
    detail = f"The distance from people in the {worst}, as a share of their range. Up to 0.1 passes."
    return Finding(ratios[worst], ratios[worst] <= 0.1, detail)


@CHECKS.add(
    "cherry-picking", "Is the run that is shown a typical one?", "Show the median replicate, or all of them as a band."
)
def cherry_picking(case: Case) -> Finding:
    """An honest run is in a tail one time in ten, so being there fails only a run that would also mislead."""
    if case.shown is None:
        raise Uncheckable("No single run is shown. If a paper will show one, audit that run.")
    results = case.result()
    if np.ptp(results) == 0:
        raise Uncheckable("Every replicate gives the same result, so there is nothing to pick.")
    own, others = results[case.shown], np.delete(results, case.shown)
    place = ((results < own).sum() + (results == own).sum() / 2) / len(results) if np.isfinite(own) else np.nan
    usual = others.mean()
    overstates = own * usual <= 0 or abs(own) > _OVERSTATED * abs(usual)
    is_ranked, passed = len(results) >= _REPLICATES_TO_RANK, None
    if (case.agrees(own, usual) and not overstates) or (is_ranked and 0.05 <= place <= 0.95):
        passed = True
    elif is_ranked and overstates:
        passed = False
    detail = (
        f"Where replicate {case.shown} lies among {len(results)}, from 0 to 1. It gives {own:+.2f}, and the others "
        f"{usual:+.2f}. It fails only if it is outside 0.05 to 0.95 among {_REPLICATES_TO_RANK} or more, and also has "
        f"the other sign or is over {_OVERSTATED} times as large. It cannot see what you tried before."
    )
    return Finding(place, passed, detail)


def two_sample(simulated: np.ndarray, real: np.ndarray) -> Finding:
    """The classifier two-sample test (Lopez-Paz and Oquab 2017), on matched pairs.

    Row i of each is one author. A pair stays in one fold, and a permutation swaps labels within pairs.
    """
    count, random = len(real), np.random.default_rng(0)
    features, fold = np.vstack([simulated, real]), np.tile(np.arange(count) % _FOLDS, 2)
    signs = np.column_stack([np.ones(count), random.choice([-1, 1], (count, _PERMUTATIONS))])
    labels, scores = np.vstack([signs, -signs]), np.empty((2 * count, _PERMUTATIONS + 1))
    # A ridge classifier, since that is refitted for every permutation in one solve.
    for held in (fold == number for number in range(_FOLDS)):
        centred = features - features[~held].mean(axis=0)
        gram = centred[~held].T @ centred[~held] + _RIDGE * np.eye(features.shape[1])
        scores[held] = centred[held] @ np.linalg.solve(gram, centred[~held].T @ labels[~held])
    auc = ((rankdata(scores.round(9), axis=0) * (labels > 0)).sum(axis=0) - count * (count + 1) / 2) / count**2
    p, upper = (1 + (auc[1:] >= auc[0]).sum()) / (1 + _PERMUTATIONS), auc[0] + 2 * auc[1:].std()
    passed = False if p <= 0.05 and auc[0] >= 0.55 else True if upper < 0.6 else None
    detail = (
        f"How well a classifier tells {count} agents from as many real people, as a cross-validated AUC: 0.5 is "
        f"guessing, and 1 is always right (p = {p:.3f}). It passes only if clearly under 0.6."
    )
    return Finding(float(auc[0]), passed, detail)
