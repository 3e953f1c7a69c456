"""Write many lines at once, each in its own cache and with its own seed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from workbench.language.native import Context, Token, Weights
from workbench.language.protocol import Writing
from workbench.language.scoring import Tokens, shared_length

TOP_K = 40


@dataclass
class _Draft:
    index: int
    request: Writing
    position: int
    logits: np.ndarray
    random: np.random.Generator
    pieces: list[bytes] = field(default_factory=list)
    token: int = 0
    finished: str | None = None


def write_all(
    weights: Weights, context: Context, slots: int, requests: Sequence[tuple[Tokens, Writing]]
) -> Iterator[tuple[int, str]]:
    order = sorted(range(len(requests)), key=lambda index: requests[index][0])
    for start in range(0, len(order), slots):
        drafts = _read_prompts(context, [(index, *requests[index]) for index in order[start : start + slots]])
        while drafts:
            for draft in drafts:
                _extend(draft, weights)
            for slot in reversed(range(len(drafts))):
                if (text := drafts[slot].finished) is not None:
                    yield drafts[slot].index, text
                    # llama.cpp evaluates only consecutive slots together, so close the gap.
                    last = drafts.pop()
                    if slot < len(drafts):
                        context.copy(len(drafts), slot)
                        drafts[slot] = last
            batch = [Token(d.token, d.position, (slot,), True) for slot, d in enumerate(drafts)]
            for draft, logits in zip(drafts, context.decode(batch), strict=True):
                draft.logits = logits
                draft.position += 1


def _extend(draft: _Draft, weights: Weights) -> None:
    draft.token = _sample(draft)
    draft.pieces.append(weights.piece(draft.token))
    text = b"".join(draft.pieces).decode("utf-8", "ignore")
    stops = [text.index(stop) for stop in draft.request.stops if stop in text]
    if stops or weights.ends_text(draft.token) or len(draft.pieces) >= draft.request.max_tokens:
        draft.finished = text[: min(stops, default=len(text))]


def _read_prompts(context: Context, requests: Sequence[tuple[int, Tokens, Writing]]) -> list[_Draft]:
    """Fill one slot for each prompt, starting from a copy of the slot before where they begin alike."""
    context.clear()
    drafts = []
    previous: Tokens = ()
    for slot, (index, prompt, request) in enumerate(requests):
        reused = min(shared_length(previous, prompt), len(prompt) - 1)
        if reused:
            context.copy(slot - 1, slot)
            context.forget(slot, reused)
        batch = [Token(prompt[at], at, (slot,), at == len(prompt) - 1) for at in range(reused, len(prompt))]
        (logits,) = context.decode(batch)
        drafts.append(_Draft(index, request, len(prompt), logits, np.random.default_rng(request.seed)))
        previous = prompt
    return drafts


def _sample(draft: _Draft) -> int:
    if draft.request.temperature == 0:
        return int(draft.logits.argmax())
    likeliest = np.sort(np.argpartition(draft.logits, -TOP_K)[-TOP_K:])
    noise = draft.random.gumbel(size=TOP_K)
    return int(likeliest[np.argmax(draft.logits[likeliest] / draft.request.temperature + noise)])
