"""The pool of posts that a model drafts for a topic, and how they are dealt along the scale."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from workbench.engine.topic import Topic
from workbench.errors import WorkbenchError

_FEWEST_WORDS = 4


@dataclass(frozen=True)
class Pool:
    texts: list[str]
    drafts: np.ndarray
    """Where each stood among the drafts."""
    sides: np.ndarray
    """-1, 0 or 1: the side it was written for."""
    by_answer: list[np.ndarray]
    """The posts that someone holding each answer draws from."""
    kept_share: float
    """The share of drafts for the two sides that measured on their own side. Chance is a half."""


def claims_for(topic: Topic, side: int) -> tuple[str, ...]:
    pairs = topic.claims or topic.pairs
    if side == 0:
        return topic.middle or tuple(claim for pair in pairs for claim in pair)
    return tuple(pair[side > 0] for pair in pairs)


def draft_posts(
    write: Callable[[Sequence[str], Sequence[int]], list[str]],
    topic: Topic,
    size: int,
    is_unfit: Callable[[str, list[str]], bool],
) -> tuple[list[str], np.ndarray]:
    """Distinct drafts and their sides. Fragments, mere copies of the claim, and the unfit are left out."""
    counts = {-1: size, 1: size, 0: size // 3 if topic.middle and len(topic.labels) % 2 else 0}
    plan = [
        (side, claims_for(topic, side)[number % len(claims_for(topic, side))], number)
        for side, count in counts.items()
        for number in range(count)
    ]
    written = write([claim for _, claim, _ in plan], [seed for *_, seed in plan])
    drafts: dict[str, int] = {}
    for (side, claim, _), text in zip(plan, written, strict=True):
        copied = text.casefold().strip(".! ") == claim.casefold().strip(".! ")
        # Scripts written without spaces have few "words", so length counts too.
        is_whole = len(text.split()) >= _FEWEST_WORDS or len(text.encode()) >= 30
        if is_whole and not copied and not is_unfit(text, list(drafts)):
            drafts.setdefault(text, side)
    if not {-1, 1} <= set(drafts.values()):
        raise WorkbenchError(
            "The model wrote no usable posts for one side of the topic. Raise model.pool, reword "
            "scenario.topic.claims, or use a larger model."
        )
    return list(drafts), np.array(list(drafts.values()))


def keep_those_that_measure_right(
    texts: list[str], sides: np.ndarray, lean: np.ndarray, points: np.ndarray, least: float = 0
) -> Pool:
    """Keep drafts that lean their own way by over `least`, and deal them out: the stronger, the further out."""
    right = lean * sides > least
    kept_share = float(right[sides != 0].mean())
    for side in (-1, 1):
        right[np.where(sides == side, lean * side, -np.inf).argmax()] = True
    middle = np.flatnonzero(sides == 0)
    right[middle[np.argsort(np.abs(lean[middle]))[: (len(middle) + 1) // 2]]] = True
    kept = np.flatnonzero(right)
    sides, strength = sides[kept], np.abs(lean[kept])

    by_answer = [np.flatnonzero(sides == 0) if len(middle) else np.argsort(strength)[: len(kept) // 4 + 1]] * len(
        points
    )
    for side in (-1, 1):
        answers = np.flatnonzero(np.sign(points.round(9)) == side)[::side]
        posts = np.flatnonzero(sides == side)[np.argsort(strength[sides == side])]
        for rank, answer in enumerate(answers):
            start = rank * len(posts) // len(answers)
            by_answer[answer] = posts[start : max(start + 1, (rank + 1) * len(posts) // len(answers))]
    return Pool([texts[draft] for draft in kept], kept, sides, by_answer, kept_share)
