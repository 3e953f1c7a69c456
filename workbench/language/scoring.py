"""Log-probabilities of continuations, with shared prefixes evaluated once.

Contexts are taken in sorted order, so each reuses what it has in common with the one before. A
context's continuations go through the model together, as one prefix tree.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from workbench.language.native import Context, Token

BRANCHES = 16
Tokens = tuple[int, ...]


def score_all(
    context: Context, requests: Sequence[tuple[Tokens, Sequence[Tokens]]]
) -> Iterator[tuple[int, list[float]]]:
    context.clear()
    held: Tokens = ()
    for index in sorted(range(len(requests)), key=lambda index: requests[index][0]):
        prompt, continuations = requests[index]
        scores: list[float] = []
        for start in range(0, len(continuations), BRANCHES):
            reused = reusable(held, prompt)
            context.forget(0, reused)
            scores += _score_tree(context, prompt, reused, continuations[start : start + BRANCHES])
            held = prompt
        yield index, scores


def reusable(held: Tokens, prompt: Tokens) -> int:
    """The last token is always evaluated, for its logits; and the one before, so that it is not alone in its batch."""
    return max(0, min(shared_length(held, prompt), len(prompt) - 2))


def shared_length(first: Sequence[int], second: Sequence[int]) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(first), len(second)))


def _score_tree(context: Context, prompt: Tokens, reused: int, continuations: Sequence[Tokens]) -> list[float]:
    branches = range(1, len(continuations) + 1)
    nodes: dict[Tokens, list[int]] = {}
    for branch, continuation in zip(branches, continuations, strict=True):
        context.copy(0, branch)
        for depth in range(1, len(continuation)):
            nodes.setdefault(continuation[:depth], []).append(branch)
    batch = [Token(prompt[at], at, (0, *branches), at == len(prompt) - 1) for at in range(reused, len(prompt))]
    order = sorted(nodes, key=len)
    batch += [Token(node[-1], len(prompt) + len(node) - 1, nodes[node], True) for node in order]
    after = dict(zip([(), *order], map(_log_softmax, context.decode(batch)), strict=True))
    for branch in branches:
        context.forget(branch)
    return [
        sum(float(after[continuation[:depth]][token]) for depth, token in enumerate(continuation))
        for continuation in continuations
    ]


def _log_softmax(logits: np.ndarray) -> np.ndarray:
    logits -= logits.max()
    return logits - np.log(np.exp(logits).sum())
