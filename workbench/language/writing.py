"""Write many lines at once, each in its own cache and with its own seed."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from workbench.language.native import Context, Token
from workbench.language.protocol import Replying, Writing
from workbench.language.scoring import reusable
from workbench.language.vocabulary import Tokens, Vocabulary

TOP_K = 40


@dataclass
class _Draft:
    index: int
    request: Writing | Replying
    prompt: Tokens
    logits: np.ndarray
    random: np.random.Generator
    pieces: list[bytes] = field(default_factory=list)
    token: int = 0
    finished: str | None = None


def write_all(
    vocabulary: Vocabulary, context: Context, slots: int, requests: Sequence[tuple[Tokens, Writing | Replying]]
) -> Iterator[tuple[int, str]]:
    """A finished draft's slot goes to the next request, so that batches stay full. `context` has a slot to spare."""
    waiting = deque(sorted(range(len(requests)), key=lambda index: requests[index][0]))
    drafts: list[_Draft] = []
    while waiting or drafts:
        while waiting and len(drafts) < slots:
            index = waiting.popleft()
            drafts.append(_begin(context, drafts, index, *requests[index]))
        for draft in drafts:
            _extend(draft, vocabulary)
        for slot in reversed(range(len(drafts))):
            if (text := drafts[slot].finished) is not None:
                yield drafts[slot].index, text
                # llama.cpp evaluates only consecutive slots together, so close the gap.
                last = drafts.pop()
                if slot < len(drafts):
                    context.copy(len(drafts), slot)
                    drafts[slot] = last
        batch = [Token(d.token, len(d.prompt) + len(d.pieces) - 1, (slot,), True) for slot, d in enumerate(drafts)]
        if len(batch) == 1 and context.needs_company:
            context.forget(1)
            batch.append(Token(batch[0].id, 0, (1,), False))
        for draft, logits in zip(drafts, context.decode(batch), strict=True):
            draft.logits = logits


def _begin(
    context: Context, others: Sequence[_Draft], index: int, prompt: Tokens, request: Writing | Replying
) -> _Draft:
    """Read a prompt into the first free slot, starting from a copy of the one that begins most like it."""
    slot = len(others)
    reused, source = max(((reusable(other.prompt, prompt), row) for row, other in enumerate(others)), default=(0, 0))
    if reused:
        context.copy(source, slot)
    context.forget(slot, reused)
    (logits,) = context.decode(
        [Token(prompt[at], at, (slot,), at == len(prompt) - 1) for at in range(reused, len(prompt))]
    )
    return _Draft(index, request, prompt, logits, np.random.default_rng(request.seed))


def _extend(draft: _Draft, vocabulary: Vocabulary) -> None:
    request = draft.request
    if isinstance(request, Replying):
        draft.logits[vocabulary.unspeakable] = -np.inf
    draft.token = _sample(draft)
    draft.pieces.append(vocabulary.piece(draft.token))
    text = b"".join(draft.pieces).decode("utf-8", "ignore")
    text, endings = (text.lstrip(), ("\n",)) if isinstance(request, Replying) else (text, request.stops)
    stops = [text.index(ending) for ending in endings if ending in text]
    if stops or vocabulary.ends_text(draft.token) or len(draft.pieces) >= request.max_tokens:
        draft.finished = text[: min(stops, default=len(text))]


def _sample(draft: _Draft) -> int:
    if draft.request.temperature == 0:
        return int(draft.logits.argmax())
    likeliest = np.sort(np.argpartition(draft.logits, -TOP_K)[-TOP_K:])
    noise = draft.random.gumbel(size=TOP_K)
    return int(likeliest[np.argmax(draft.logits[likeliest] / draft.request.temperature + noise)])
