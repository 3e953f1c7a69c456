"""Measure a model's leans on a topic: of personas, of a pool of posts that it writes, and of whole feeds.

Small models cannot usefully be asked what they think. A lean is instead the mean, over the topic's
pairs, of log P(high statement) - log P(low statement) after a context.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from workbench.engine.noise import Noise
from workbench.engine.population import standardised
from workbench.engine.topic import Frame, Topic
from workbench.errors import WorkbenchError
from workbench.language.asking import line_request, pair_leans, tidy
from workbench.language.model import LanguageModel
from workbench.language.protocol import Writing

_TEMPERATURE = 0.9
_FEWEST_WORDS = 4
TEST_FEEDS = 32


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


def post_request(frame: Frame, claim: str, seed: int, *, before: str = "") -> Writing:
    prompt = before + frame.writer.format(claim=claim.rstrip(". "))
    return line_request(prompt, seed, _TEMPERATURE)


def draft_posts(model: LanguageModel, topic: Topic, frame: Frame, size: int) -> tuple[list[str], np.ndarray]:
    """Distinct drafts and their sides. Fragments, and mere copies of the claim, are left out."""
    counts = {-1: size, 1: size, 0: size // 3 if topic.middle and len(topic.labels) % 2 else 0}
    plan = [
        (side, claims_for(topic, side)[number % len(claims_for(topic, side))], number)
        for side, count in counts.items()
        for number in range(count)
    ]
    written = model.write([post_request(frame, claim, seed) for _, claim, seed in plan])
    drafts: dict[str, int] = {}
    for (side, claim, _), text in zip(plan, map(tidy, written), strict=True):
        copied = text.casefold().strip(".! ") == claim.casefold().strip(".! ")
        # Scripts written without spaces have few "words", so length counts too.
        if not copied and (len(text.split()) >= _FEWEST_WORDS or len(text.encode()) >= 30):
            drafts.setdefault(text, side)
    return list(drafts), np.array(list(drafts.values()))


def keep_those_that_measure_right(texts: list[str], sides: np.ndarray, shifts: np.ndarray, points: np.ndarray) -> Pool:
    """Keep drafts that lean their own way, and deal them out: the stronger, the further along the scale."""
    lean = shifts - (shifts[sides < 0].mean() + shifts[sides > 0].mean()) / 2
    right = lean * sides > 0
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


class Instrument:
    """Leans in standard units: personas have SD 1, and a typical post from either side is at -1 or 1."""

    def __init__(
        self,
        model: LanguageModel,
        topic: Topic,
        frame: Frame,
        personas: tuple[tuple[str, int], ...],
        groups: tuple[str, ...],
        pool_size: int,
    ) -> None:
        self.model, self.topic, self.frame = model, topic, frame
        self.descriptions = [description for description, _ in personas]
        self._persona_group = np.array([group for _, group in personas])
        self._members = [frame.member.format(group=group) for group in groups]
        self.persona_nats = self.raw([(description, []) for description in self.descriptions])
        self.persona_leans = standardised(self.persona_nats)
        self._member_nats = self.raw([(member, []) for member in self._members])

        texts, sides = draft_posts(model, topic, frame, pool_size)
        shifts = self._shifts(texts)
        if not ((sides < 0).any() and (sides > 0).any()):
            raise WorkbenchError(
                "The model wrote no usable posts for one side of the topic. Raise model.pool, reword "
                "scenario.topic.claims, or use a larger model."
            )
        self.pool: Pool = keep_those_that_measure_right(texts, sides, shifts.mean(axis=1), topic.points)
        low, high = (shifts[self.pool.drafts[self.pool.sides == side]].mean(axis=0) for side in (-1, 1))
        self._centre = (low + high) / 2
        self.post_nats = max(float((high - low).mean()) / 2, 1e-6)
        self.pool_leans = (shifts[self.pool.drafts] - self._centre) / self.post_nats

    def raw(self, contexts: Sequence[tuple[str, list[str]]]) -> np.ndarray:
        """The lean, in nats, of each persona after reading its posts."""
        prompts = [
            self.frame.reading(posts) + self.frame.speaker.format(persona=persona) for persona, posts in contexts
        ]
        return pair_leans(self.model, self.topic.pairs, prompts).mean(axis=1)

    def post_leans(self, texts: Sequence[str]) -> np.ndarray:
        """How far each post, read alone, moves a member of each group."""
        return (self._shifts(texts) - self._centre) / self.post_nats

    def own_leans(self, texts: Sequence[str], groups: np.ndarray) -> np.ndarray:
        """The same, for one group for each post."""
        nats = self.raw([(self._members[group], [text]) for text, group in zip(texts, groups, strict=True)])
        return (nats - self._member_nats[groups] - self._centre[groups]) / self.post_nats

    def feed_leans(self, personas: np.ndarray, feeds: Sequence[list[str]], size: int) -> np.ndarray:
        """How far each whole feed moves its reader. An empty feed moves no one."""
        rows = np.flatnonzero([bool(feed) for feed in feeds])
        live, distilled = self.test_feeds(size)
        leans = np.zeros(len(feeds))
        # Any long feed shifts a model through its wording alone; the test feeds measure by how much.
        leans[rows] = (
            self._whole_feeds(personas[rows], [feeds[row] for row in rows.tolist()]) - (live - distilled).mean()
        )
        return leans

    @functools.cache  # noqa: B019 - instruments are themselves kept for the life of the process
    def test_feeds(self, size: int) -> tuple[np.ndarray, np.ndarray]:
        """Live and distilled leans of the same feeds of `size` posts, from one-sided to balanced."""
        noise, rows = Noise(seed=0), np.arange(TEST_FEEDS)
        personas = noise.integers("probe persona", rows, len(self.descriptions))
        tilt = np.linspace(-2, 2, TEST_FEEDS)[:, None] * self.pool.sides
        feeds = np.argsort(-tilt - noise.gumbel("probe post", rows, len(self.pool.texts)), axis=1)[:, :size]
        live = self._whole_feeds(personas, [[self.pool.texts[post] for post in feed] for feed in feeds])
        return live, self.pool_leans[feeds, self._persona_group[personas, None]].mean(axis=1)

    def fidelity(self, size: int) -> dict[str, float]:
        """How well averaging single posts predicts the live reading of a whole feed."""
        live, distilled = self.test_feeds(size)
        return {
            "correlation": float(np.corrcoef(live, distilled)[0, 1]),
            "slope": float(np.polyfit(distilled, live, 1)[0]),
            "error": float((live - distilled).std(ddof=1)),
            "feeds": TEST_FEEDS,
        }

    def _whole_feeds(self, personas: np.ndarray, feeds: Sequence[list[str]]) -> np.ndarray:
        nats = self.raw([(self.descriptions[persona], feed) for persona, feed in zip(personas, feeds, strict=True)])
        return (nats - self.persona_nats[personas] - self._centre[self._persona_group[personas]]) / self.post_nats

    def _shifts(self, texts: Sequence[str]) -> np.ndarray:
        nats = self.raw([(member, [text]) for text in texts for member in self._members])
        return nats.reshape(len(texts), len(self._members)) - self._member_nats


instrument = functools.lru_cache(maxsize=16)(Instrument)
