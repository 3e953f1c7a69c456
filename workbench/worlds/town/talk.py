"""Conversations between two people, and the closing interviews."""

import numpy as np
from scipy.special import expit

from workbench.worlds.toolkit import Scoring, yes_odds
from workbench.worlds.town.minds import Minds, as_list
from workbench.worlds.town.state import HOME, TownState

_FAMILIAR_NATS = 3.0  # Between the gains for test subjects that were in memory and that were not.
_WORTH_TELLING = "news worth telling"


def converse(town: TownState, minds: Minds) -> None:
    pairs = _pairs(town)
    for a, b in pairs:
        town.acquaint(a, b)
    tell, answer = town.reader.pick(chat=(_tell_in_chat, _answer_in_chat), plain=(_tell, _answer))
    for exchange in range(town.now.exchanges if pairs else 0):
        tellers, hearers = ([pair[(exchange + side) % 2] for pair in pairs] for side in (0, 1))
        told = tell(minds, tellers, hearers, f"tell {exchange}")
        numbers = _utter(town, minds, tellers, hearers, told, [-1] * len(pairs))
        _utter(town, minds, hearers, tellers, answer(minds, hearers, tellers, told, f"answer {exchange}"), numbers)


def _tell(minds: Minds, tellers: list[int], hearers: list[int], purpose: str) -> list[str]:
    known = minds.known(tellers, minds.recall(tellers, [_WORTH_TELLING] * len(tellers)))
    topics = [texts[0] if texts else "nothing much has happened." for texts in known]
    # With other memories in view, a small model loses the thread.
    prompts = [
        f'{me}News: {topic}\nThe same news, as I told it to {_meeting(minds.town, other)}: "'
        for me, other, topic in zip(minds.introductions(tellers), hearers, topics, strict=True)
    ]
    return minds.retell(tellers, prompts, topics, purpose)


def _answer(minds: Minds, hearers: list[int], tellers: list[int], told: list[str], purpose: str) -> list[str]:
    prompts = [
        f'{head}I heard this from {_meeting(minds.town, other)}: "{heard}"\nI answered: "'
        for head, other, heard in zip(minds.in_mind(hearers, told), tellers, told, strict=True)
    ]
    return minds.town.write(hearers, prompts, purpose)


def _tell_in_chat(minds: Minds, tellers: list[int], hearers: list[int], purpose: str) -> list[str]:
    """The foremost piece of news that the hearer did not tell them; and with none, small talk."""
    town, news, tasks = minds.town, [], []
    known = minds.notable(tellers, [_WORTH_TELLING] * len(tellers))
    for texts, teller, other in zip(known, tellers, hearers, strict=True):
        me, name = town.names[teller], town.names[other]
        news.append([text for text in texts if not text.startswith(_told_by(name))][:1])
        what = f"tells {name} this news" if news[-1] else "talks about the day"
        tasks.append(f"{me} meets {_meeting(town, other)} and {what}. What does {me} say to {name}?")
    return minds.say(tellers, news, tasks, purpose)


def _answer_in_chat(minds: Minds, hearers: list[int], tellers: list[int], told: list[str], purpose: str) -> list[str]:
    names, known = minds.town.names, minds.notable(hearers, told)
    earlier = [[text for text in texts if heard not in text] for texts, heard in zip(known, told, strict=True)]
    tasks = [
        f'{names[other]} says to {names[me]}: "{heard}"\nWhat does {names[me]} reply to {names[other]}?'
        for me, other, heard in zip(hearers, tellers, told, strict=True)
    ]
    return minds.say(hearers, earlier, tasks, purpose)


def _told_by(name: str) -> str:
    return f"{name} told me: "


def _meeting(town: TownState, other: int) -> str:
    who = f"{town.names[other]}, {town.personas[other]}," if town.now.mode == "script" else town.names[other]
    return f"{who} at {town.now.places[town.place[other]]}"


def _utter(
    town: TownState, minds: Minds, speakers: list[int], listeners: list[int], said: list[str], parents: list[int]
) -> list[int]:
    numbers = list(range(town.utterances, town.utterances + len(said)))
    town.utterances += len(said)
    town.log("say", speakers, post=numbers, parent=parents, other=listeners, text=said)
    texts = [f'{_told_by(town.names[speaker])}"{text}"' for speaker, text in zip(speakers, said, strict=True)]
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
    odds = town.reader.pick(chat=_odds_when_asked, plain=_odds_by_likelihood)(minds, agents, subjects)
    town.log("claim", agents, other=others, value=expit(odds), text=subjects)


def _odds_when_asked(minds: Minds, agents: list[int], subjects: list[str]) -> np.ndarray:
    known = minds.known(agents, minds.recall(agents, subjects, touch=False))
    messages = [
        f"Memories:\n{as_list(texts)}Do they mention {subject}? Answer yes or no."
        for texts, subject in zip(known, subjects, strict=True)
    ]
    return yes_odds(minds.town.model, messages)


def _odds_by_likelihood(minds: Minds, agents: list[int], subjects: list[str]) -> np.ndarray:
    """Asked yes or no, the smallest models answer at chance. So a claim is how much memories add to saying so."""
    heads = zip(minds.in_mind(agents, subjects, touch=False), minds.introductions(agents), strict=True)
    requests = [
        Scoring(f"{head}I have heard about", (f" {subject}",))
        for pair, subject in zip(heads, subjects, strict=True)
        for head in pair
    ]
    with_memories, without = np.reshape(minds.town.model.score(requests), (-1, 2)).T
    return with_memories - without - _FAMILIAR_NATS
