"""How groups differ on survey questions that the model's sizes were not fitted to."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from workbench.errors import WorkbenchError
from workbench.language.model import LanguageModel
from workbench.people import reading
from workbench.people.accuracy import Kind, Size
from workbench.people.questions import Question
from workbench.people.shares import angle, levels_for
from workbench.progress import progress
from workbench.statistics import correlation
from workbench.validation.records.scoring import Findings, margin_of, read_record, training_part

PARTIES = {"Democrat": "a Democrat", "Republican": "a Republican"}
_OTHERS = ({"Female": "a woman", "Male": "a man"}, {"White": "a white American", "Black": "a Black American"})
_SLOPES = np.concatenate([[0], np.geomspace(0.01, 3, 40)])
_SAMPLED, _QUICK = 4, 5


@dataclass(frozen=True)
class SurveyItem:
    wave: str
    question: Question
    total: np.ndarray
    shares: dict[str, np.ndarray]
    sizes: dict[str, float]
    """Each group's share of everyone."""


@dataclass(frozen=True)
class ScoredQuestion:
    """One question's shares over (group, option), and what would be predicted at each of the slopes."""

    item: SurveyItem
    real: np.ndarray
    predicted: np.ndarray

    @property
    def distances(self) -> np.ndarray:
        return np.abs(self.predicted - self.real).sum(axis=2).mean(axis=1) / 2

    def misses(self, slope: int) -> np.ndarray:
        return (angle(self.predicted[slope]) - angle(self.real)).ravel()


def read(path: Path, quick: bool) -> list[SurveyItem]:
    table = read_record(path, ["key", "wave", "question", "options", "ordinal", "group", "shares", "n"])
    items = []
    for name, rows in table.dropna(subset="ordinal").groupby("key"):
        rows = rows.drop_duplicates("group").set_index("group")
        try:
            whole, shares = (
                rows.loc["All"],
                {group: np.array(json.loads(each)) for group, each in rows["shares"].items()},
            )
            if len(set(scores := json.loads(whole["ordinal"]))) == 1 or not set(PARTIES) <= set(shares):
                continue
            question = Question(whole["question"], json.loads(whole["options"]), scores=scores)
        except (KeyError, TypeError, ValueError) as error:
            raise WorkbenchError(f"{path.name} has a fault in the question {name} ({error}). Correct it.") from None
        items.append(
            SurveyItem(str(whole["wave"]), question, shares["All"], shares, (rows["n"] / whole["n"]).to_dict())
        )
    items.sort(key=lambda item: item.wave)
    training_part(item.wave for item in items)
    return [
        item for row, item in enumerate(items) if not quick or row < _QUICK or items[row - _QUICK].wave != item.wave
    ]


def score(model: LanguageModel, items: list[SurveyItem], findings: Findings) -> None:
    training, some = training_part(item.wave for item in items), items[::_SAMPLED]
    as_lists = [replace(item, question=replace(item.question, ordered=False)) for item in some]
    cases: dict[Kind, list[ScoredQuestion]] = {
        "party": _of_groups(model, [(item, PARTIES) for item in items]),
        "other": _of_groups(
            model, [(item, pair) for item in some for pair in _OTHERS if set(pair) <= set(item.shares)]
        ),
        "unordered": _of_groups(model, [(item, PARTIES) for item in as_lists]),
        "level": _of_levels(model, some),
    }
    tasks = {
        "party": "each party's answers, given the total",
        "other": "answers by sex and race, given the total",
        "unordered": "each party's answers, as an unordered list",
        "level": "everyone's answers, with no total",
    }
    for kind, own in cases.items():
        if len({case.item.wave for case in own} - set(training)) < 2:
            continue
        tested, findings.sizes[kind] = _tested(own, training)
        if kind == "party":
            findings.add("party gaps", "r", tested, lambda c: correlation(c["gap"], c["real_gap"]), 0)
        findings.add(tasks[kind], "total variation", tested, lambda c: c["error"].mean(), tested["blind"].mean())
        findings.add(f"ask's 90% intervals: {kind}", "coverage", tested, lambda c: c["covered"].mean())


def _of_groups(model: LanguageModel, asked: Sequence[tuple[SurveyItem, dict[str, str]]]) -> list[ScoredQuestion]:
    """As `wb.ask` would predict two groups. Everyone else is taken to lie between them."""
    cases, leans = [], reading.leans(model, [(item.question, list(pair.values())) for item, pair in asked])
    for (item, pair), own in zip(asked, leans, strict=True):
        sizes = [item.sizes[group] for group in pair]
        weights, tilts = np.array([*sizes, max(1 - sum(sizes), 0)]), np.vstack([own, own.mean(axis=0)])
        tilts -= np.average(tilts, axis=0, weights=weights)
        predicted = [softmax(levels_for(item.total, s * tilts, weights) + s * tilts[:2], axis=1) for s in _SLOPES]
        cases.append(ScoredQuestion(item, np.array([item.shares[group] for group in pair]), np.array(predicted)))
    return cases


def _of_levels(model: LanguageModel, items: Sequence[SurveyItem]) -> list[ScoredQuestion]:
    cases = []
    with progress("Guessing levels", len(items)) as advance:
        for item in items:
            predicted = softmax(np.outer(_SLOPES, reading.levels(model, item.question)), axis=1)
            cases.append(ScoredQuestion(item, item.total[None], predicted[:, None]))
            advance(1)
    return cases


def _tested(cases: Sequence[ScoredQuestion], training: Sequence[str]) -> tuple[pd.DataFrame, Size]:
    """Each held-out wave is predicted, and its intervals set, by the other waves alone."""
    waves, distances = np.array([case.item.wave for case in cases]), np.array([case.distances for case in cases])
    held_out = sorted(set(waves) - set(training))

    def slope_without(*left_out: str) -> int:
        return int(distances[~np.isin(waves, left_out)].sum(axis=0).round(9).argmin())

    def margin_without(*left_out: str) -> float:
        slopes = {wave: slope_without(wave, *left_out) for wave in held_out if wave not in left_out}
        return margin_of(np.concatenate([c.misses(slopes[c.item.wave]) for c in cases if c.item.wave in slopes]))

    rows: list[dict[str, Any]] = []
    for wave in held_out:
        slope, margin = slope_without(wave), margin_without(wave)
        for case in (case for case in cases if case.item.wave == wave):
            gap, real_gap = (
                (each[-1] - each[0]) @ case.item.question.places for each in (case.predicted[slope], case.real)
            )
            errors = {"error": case.distances[slope], "blind": case.distances[0]}
            covered = np.mean(np.abs(case.misses(slope)) <= margin)
            rows.append({"study": wave, "gap": gap, "real_gap": real_gap, "covered": covered, **errors})
    tested = pd.DataFrame(rows)
    return tested, Size(
        slope=_SLOPES[slope_without()],
        margin=margin_without(),
        error=tested["error"].mean(),
        blind_error=tested["blind"].mean(),
        cases=len({case.item.question.text for case in cases if case.item.wave in held_out}),
    )
