"""Read many texts, with whatever they begin with in common evaluated once.

Sorted texts are taken in groups, and a group goes through the model as one prefix tree. So short endings fill whole
batches, each of which has to read all the weights.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from workbench.language.native import Context, Token
from workbench.language.vocabulary import Tokens

BRANCHES = 56


class Reading(NamedTuple):
    tokens: Tokens
    wanted: Mapping[int, Tokens]
    """By position: the next tokens whose log-probabilities are wanted there."""


def read_together(context: Context, readings: Sequence[Reading]) -> Iterator[tuple[int, np.ndarray]]:
    """Each reading's number, with its log-probabilities in order of position."""
    order = sorted(range(len(readings)), key=lambda index: readings[index].tokens)
    held: Tokens = ()
    while order:
        size = _group_size([readings[index].tokens for index in order[: BRANCHES + 1]], context.length)
        numbers, order = order[:size], order[size:]
        group = [readings[index] for index in numbers]
        # Only what all share is kept. It lies at the start of the cache, so each text's entries stay in order.
        reused = min(reusable(held, each.tokens[: min(each.wanted) + 1]) for each in group)
        context.forget(0, reused)
        for branch in range(1, size):
            context.copy(0, branch)
        for branch, found in _read_tree(context, group, reused):
            yield numbers[branch], found
        for branch in range(1, size):
            context.forget(branch)
        held = group[0].tokens


def read_apart(context: Context, readings: Sequence[Reading]) -> Iterator[tuple[int, np.ndarray]]:
    """The same for a model whose state cannot be shared or cut."""
    for index, reading in enumerate(readings):
        context.clear()
        for _, found in _read_tree(context, [reading], 0):
            yield index, found


def reusable(held: Tokens, prompt: Tokens) -> int:
    """The last token is always evaluated, for its logits; and the one before, so that it is not alone in its batch."""
    return max(0, min(shared_length(held, prompt), len(prompt) - 2))


def shared_length(first: Sequence[object], second: Sequence[object]) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(first), len(second)))


def _overlaps(texts: Sequence[Tokens]) -> list[int]:
    """How much each has in common with the one before."""
    return [shared_length(before, text) for before, text in zip([(), *texts], texts, strict=False)]


def _group_size(texts: Sequence[Tokens], room: int) -> int:
    """As many as fit, less a few if that parts texts which have less in common."""
    overlaps = _overlaps(texts)
    needed = np.cumsum([len(text) - overlap for text, overlap in zip(texts, overlaps, strict=True)])
    most = min(int((needed <= room).sum()), BRANCHES)
    if most == len(texts):
        return most
    return min(range(most, most // 2, -1), key=lambda size: overlaps[size])


def _read_tree(context: Context, group: Sequence[Reading], reused: int) -> Iterator[tuple[int, np.ndarray]]:
    nodes: list[tuple[int, int, list[int]]] = []
    askers: dict[int, list[int]] = {}
    path: list[int] = []  # The nodes of the text at hand, after what is reused.
    for branch, overlap in enumerate(_overlaps([each.tokens for each in group])):
        tokens, wanted = group[branch]
        del path[max(overlap - reused, 0) :]
        for position in range(reused + len(path), len(tokens)):
            path.append(len(nodes))
            nodes.append((tokens[position], position, []))
        for position, node in enumerate(path, reused):
            nodes[node][2].append(branch)
            if position in wanted:
                askers.setdefault(node, []).append(branch)

    batch = [Token(*node, wants_logits=number in askers) for number, node in enumerate(nodes)]
    found: list[list[np.ndarray]] = [[] for _ in group]
    for number, logits in zip(sorted(askers), context.stream(batch), strict=True):
        after = _log_softmax(logits)
        for branch in askers[number]:
            wanted = group[branch].wanted
            found[branch].append(after[list(wanted[batch[number].position])])
            if len(found[branch]) == len(wanted):
                yield branch, np.concatenate(found[branch]).astype(float)


def _log_softmax(logits: np.ndarray) -> np.ndarray:
    logits -= logits.max()
    return logits - np.log(np.exp(logits).sum())
