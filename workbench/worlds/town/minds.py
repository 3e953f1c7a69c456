"""Residents' memories, and all that passes between them and the model. Every prompt starts from `heads`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit

from workbench.worlds.toolkit import Scoring, reply_lines, write_lines, yes_odds
from workbench.worlds.town.settings import TownSettings
from workbench.worlds.town.state import TownState

HOST = 0
# Asked to rate a memory, a small model answers at chance. It can tell under which heading it is likelier.
_HEADINGS = ("Small talk:", "Breaking news:")
# Told "You are Nora", a chat model often speaks of Nora as of someone else.
_NEXT_LINE = "Write the next line of a play: one short spoken sentence in the first person, and nothing else.\n"
_IS_NEWS = "Is this news that a person would want to pass on to the whole town? Answer yes or no.\n\n"
_SELDOM = 3.0  # In nats: a chat model calls little news, so this parts routine from events.
NOTABLE = 5.5  # The middle of the scale of importance.


@dataclass
class Memory:
    number: int
    text: str
    created: int
    accessed: int
    importance: float
    vector: np.ndarray


def as_list(texts: Sequence[str]) -> str:
    """The foremost last, nearest to the question."""
    return "".join(f"- {text}\n" for text in reversed(texts))


def retrieval_scores(memories: list[Memory], cue: np.ndarray, step: int, settings: TownSettings) -> np.ndarray:
    """The weighted sum of recency, importance and relevance, each scaled from 0 to 1 (Park et al. 2023)."""
    parts = np.array(
        [
            [settings.decay ** (step - memory.accessed) for memory in memories],
            [memory.importance for memory in memories],
            # Rounded, since an embedding's last digits depend on its batch.
            [round(float(memory.vector @ cue), 4) for memory in memories],
        ]
    )
    low, span = parts.min(axis=1, keepdims=True), np.ptp(parts, axis=1, keepdims=True)
    return np.array(settings.weights) @ np.divide(parts - low, span, out=np.full(parts.shape, 0.5), where=span > 0)


class Stream:
    def __init__(self) -> None:
        self.memories: list[Memory] = []
        self.unreflected: list[Memory] = []

    def add(self, text: str, step: int, importance: float, vector: np.ndarray) -> Memory:
        self.memories.append(Memory(len(self.memories), text, step, step, importance, vector))
        return self.memories[-1]

    def retrieve(self, cue: np.ndarray, step: int, settings: TownSettings) -> list[Memory]:
        """Those that score highest for this cue, in order. It leaves their access times alone."""
        held = [memory for memory in self.memories if settings.memory or memory.created == step]
        if not held:
            return []
        best = np.argsort(-retrieval_scores(held, cue, step, settings), kind="stable")[: settings.recalled]
        return [held[row] for row in best]


def without_narration(line: str) -> str:
    """The speech alone, where a model has written it as in a novel.

    Examples
    --------
    >>> without_narration('Una smiles, "I will come!'), without_narration('I see," Una says, "but no.')
    ('I will come!', 'I see.')
    >>> without_narration('His so-called "concert" is on Friday.')
    'His so-called "concert" is on Friday.'
    """
    if first := re.match(r'([^"“]+?)([,.!?])["”] ', line):
        return first[1] + first[2].replace(",", ".")
    last = re.match(r'[^"“]+[,.:] ["“]([^"”]+)$', line)
    return last[1] if last else line


class Minds:
    def __init__(self, town: TownState) -> None:
        self.town = town
        self.streams = [Stream() for _ in town.everyone]

    def remember(self, action: str, agents: Sequence[int], texts: Sequence[str], **columns: Any) -> list[Memory]:
        town = self.town
        if not len(agents):
            return []
        memories = []
        for agent, text, importance, vector in zip(
            agents, texts, self._rate(texts), self.town.embed(texts), strict=True
        ):
            memories.append(self.streams[agent].add(text, town.step, importance, vector))
            if action != "reflect":
                self.streams[agent].unreflected.append(memories[-1])
        numbers, importances = [m.number for m in memories], [m.importance for m in memories]
        town.log(action, agents, post=numbers, value=importances, text=list(texts), **columns)
        return memories

    def _rate(self, texts: Sequence[str]) -> list[float]:
        """From 1 to 10."""
        odds = self.town.reader.pick(chat=self._news_when_asked, plain=self._news_by_likelihood)(texts)
        return (1 + 9 * expit(odds)).round(1).tolist()

    def _news_when_asked(self, texts: Sequence[str]) -> np.ndarray:
        return yes_odds(self.town.model, [_IS_NEWS + text for text in texts]) + _SELDOM

    def _news_by_likelihood(self, texts: Sequence[str]) -> np.ndarray:
        scores = self.town.model.score([Scoring(heading, (f" {text}",)) for text in texts for heading in _HEADINGS])
        return np.diff(np.reshape(scores, (-1, 2)))[:, 0] / 2

    def recall(self, agents: Sequence[int], cues: Sequence[str], *, touch: bool = True) -> list[list[Memory]]:
        """What comes to each one's mind. A probe does not `touch`, so that it leaves no trace."""
        town = self.town
        pairs = zip(agents, self.town.embed(cues), strict=True)
        found = [self.streams[agent].retrieve(cue, town.step, town.now) for agent, cue in pairs]
        for agent, memories in zip(agents, found, strict=True) if touch else ():
            town.log("recall", [agent] * len(memories), post=[memory.number for memory in memories])
            for memory in memories:
                memory.accessed = town.step
        return found

    def known(self, agents: Sequence[int], recalled: Sequence[list[Memory]]) -> list[list[str]]:
        """The foremost first. The host has the gathering in mind until it ends, and in a script so has everyone."""
        town, news = self.town, self.town.now.news
        ahead, is_script = town.hour < news.at + news.hours, town.now.mode == "script"
        intents = [[news.text] if ahead and (agent == HOST or is_script) else [] for agent in agents]
        return [
            list(dict.fromkeys(own + [m.text for m in found])) for own, found in zip(intents, recalled, strict=True)
        ]

    def heads(self, agents: Sequence[int], known: Sequence[list[str]]) -> list[str]:
        """Who each is and what they have in mind."""
        pairs = zip(self.introductions(agents), map(as_list, known), strict=True)
        return [f"{me}I remember:\n{own}" if own else me for me, own in pairs]

    def introductions(self, agents: Sequence[int]) -> list[str]:
        return [f"I am {self.town.names[agent]}, {self.town.personas[agent]}.\n" for agent in agents]

    def in_mind(self, agents: Sequence[int], cues: Sequence[str], *, touch: bool = True) -> list[str]:
        return self.heads(agents, self.known(agents, self.recall(agents, cues, touch=touch)))

    def notable(self, agents: Sequence[int], cues: Sequence[str]) -> list[list[str]]:
        """What each has in mind, less the routine, which would only lengthen a chat model's reading."""
        recalled = [[each for each in found if each.importance >= NOTABLE] for found in self.recall(agents, cues)]
        return self.known(agents, recalled)

    def about(self, agent: int, known: list[str]) -> str:
        """Who someone is and what they have in mind, for a chat model."""
        name = self.town.names[agent]
        memories = f"{name} remembers:\n{as_list(known)}" if known else ""
        return f"{name} is {self.town.personas[agent]}.\n{memories}"

    def say(self, agents: Sequence[int], known: Sequence[list[str]], tasks: Sequence[str], purpose: str) -> list[str]:
        """A chat model's line for each, in character and with these memories."""
        scenes = zip(map(self.about, agents, known), tasks, strict=True)
        seeds = self.town.noise.integers(purpose, np.array(agents, int), 2**30).tolist()
        lines = reply_lines(self.town.model, [f"{_NEXT_LINE}{about}{task}" for about, task in scenes], seeds)
        return list(map(without_narration, lines))

    def retell(self, agents: Sequence[int], prompts: Sequence[str], topics: Sequence[str], purpose: str) -> list[str]:
        """Of several drafts, the nearest in meaning to its topic. Most of a small model's wander off."""
        count = self.town.now.drafts
        seeds = self.town.noise.integers(purpose, np.array(agents), 2**30, count).ravel().tolist()
        drafts = write_lines(self.town.model, [prompt for prompt in prompts for _ in range(count)], seeds)
        vectors = self.town.embed(drafts).reshape(len(agents), count, -1)
        best = np.einsum("adv,av->ad", vectors, self.town.embed(topics)).round(4).argmax(axis=1)
        return [drafts[row * count + draft] for row, draft in enumerate(best)]

    def reflect(self) -> None:
        """Those with enough new memories dwell on the weightiest, and draw a conclusion that cites what they recall."""
        town = self.town
        due = [
            agent
            for agent, stream in enumerate(self.streams)
            if sum(memory.importance for memory in stream.unreflected) >= town.now.reflect_after
        ]
        cues = [max(self.streams[agent].unreflected, key=lambda memory: memory.importance).text for agent in due]
        evidence = self.recall(due, cues)
        known = [[memory.text for memory in cited] for cited in evidence]
        tasks = [f"What does {town.names[agent]} conclude from this?" for agent in due]
        prompts = [f'{head}In my diary I wrote what I have learned from this: "' for head in self.heads(due, known)]
        texts = town.reader.pick(
            chat=lambda: self.say(due, known, tasks, "reflect"), plain=lambda: town.write(due, prompts, "reflect")
        )()
        insights = self.remember("reflect", due, texts)
        for agent, insight, cited in zip(due, insights, evidence, strict=True):
            town.log("cite", [agent] * len(cited), post=insight.number, parent=[memory.number for memory in cited])
            self.streams[agent].unreflected = []
