"""Conversations between two people, and the closing interviews."""

import numpy as np
from scipy.special import expit

from workbench.worlds.toolkit import Scoring
from workbench.worlds.town.minds import Minds
from workbench.worlds.town.state import HOME, TownState

_FAMILIAR_NATS = 3.0  # Between the gains for test subjects that were in memory and that were not.


def converse(town: TownState, minds: Minds) -> None:
    pairs = _pairs(town)
    for a, b in pairs:
        town.acquaint(a, b)
    for exchange in range(town.now.exchanges if pairs else 0):
        tellers, hearers = ([pair[(exchange + side) % 2] for pair in pairs] for side in (0, 1))
        known = minds.known(tellers, minds.recall(tellers, ["news worth telling"] * len(pairs)))
        topics = [texts[0] if texts else "nothing much has happened." for texts in known]
        # With other memories in view, a small model loses the thread.
        prompts = [
            f'{me}News: {topic}\nThe same news, as I told it to {_meeting(town, other)}: "'
            for me, other, topic in zip(minds.introductions(tellers), hearers, topics, strict=True)
        ]
        told = minds.retell(tellers, prompts, topics, f"tell {exchange}")
        numbers = _utter(town, minds, tellers, hearers, told, [-1] * len(pairs))
        prompts = [
            f'{head}I heard this from {_meeting(town, other)}: "{heard}"\nI answered: "'
            for head, other, heard in zip(minds.in_mind(hearers, told), tellers, told, strict=True)
        ]
        _utter(town, minds, hearers, tellers, town.write(hearers, prompts, f"answer {exchange}"), numbers)


def _meeting(town: TownState, other: int) -> str:
    who = f"{town.names[other]}, {town.personas[other]}," if town.now.mode == "script" else town.names[other]
    return f"{who} at {town.now.places[town.place[other]]}"


def _utter(
    town: TownState, minds: Minds, speakers: list[int], listeners: list[int], said: list[str], parents: list[int]
) -> list[int]:
    numbers = list(range(town.utterances, town.utterances + len(said)))
    town.utterances += len(said)
    town.log("say", speakers, post=numbers, parent=parents, other=listeners, text=said)
    texts = [f'{town.names[speaker]} told me: "{text}"' for speaker, text in zip(speakers, said, strict=True)]
    minds.remember("hear", listeners, texts, parent=numbers, other=speakers)
    for speaker, listener, text in zip(speakers, listeners, said, strict=True):
        town.pass_on(text, listener, traced=bool(town.traced[speaker]))
    return numbers


def _pairs(town: TownState) -> list[tuple[int, int]]:
    order, talks = (town.noise.uniform(purpose, town.everyone) for purpose in ("pairing", "talking"))
    pairs = []
    for place in set(town.place.tolist()) - {HOME}:
        present = sorted(np.flatnonzero(town.place == place).tolist(), key=lambda agent: order[agent])
        pairs += [(a, b) for a, b in zip(present[::2], present[1::2], strict=False) if talks[a] < town.now.talking]
    return sorted(pairs)


def interview(town: TownState, minds: Minds) -> None:
    """Ask everyone about the news, and about some others. Like a probe, it changes no one."""
    everyone, word = town.everyone.tolist(), town.now.news.word
    _claim(town, minds, everyone, [f"the {word}"] * len(everyone), [-1] * len(everyone))
    draws = town.noise_at(0).uniform("asked about", town.everyone, len(everyone)) + np.eye(len(everyone))
    others = np.argsort(draws, axis=1)[:, : min(town.now.interviewed, len(everyone) - 1)]
    agents, asked = np.repeat(everyone, others.shape[1]).tolist(), others.ravel().tolist()
    _claim(town, minds, agents, [town.names[other] for other in asked], asked)


def _claim(town: TownState, minds: Minds, agents: list[int], subjects: list[str], others: list[int]) -> None:
    """Asked yes or no, a small model answers at chance. So a claim is how much memories add to saying so."""
    heads = zip(minds.in_mind(agents, subjects, touch=False), minds.introductions(agents), strict=True)
    requests = [
        Scoring(f"{head}I have heard about", (f" {subject}",))
        for pair, subject in zip(heads, subjects, strict=True)
        for head in pair
    ]
    with_memories, without = np.reshape(town.model.score(requests), (-1, 2)).T
    town.log("claim", agents, other=others, value=expit(with_memories - without - _FAMILIAR_NATS), text=subjects)
