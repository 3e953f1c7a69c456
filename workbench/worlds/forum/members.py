"""A population of distinct personas, written in the likeness of a few."""

import functools
import json
import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from workbench.worlds.forum.settings import Member
from workbench.worlds.toolkit import LanguageModel, Noise, WorkbenchError, Writing, reader_of, reply_lines

_SHOWN = 5
_PER_PROMPT = 24  # Drafts that share a prompt, which the model then reads once.
_TRIES = 12
_LONGEST = 24
_INVENT = (
    "Invent one more, quite unlike these, in the same form and under 12 words. "
    'Give only the description, beginning with "a".'
)


@functools.lru_cache(maxsize=8)
def members_of(model: LanguageModel, goal: str, seeds: tuple[Member, ...], count: int, seed: int) -> tuple[Member, ...]:
    """The seeds, then new ones. A larger population begins with the smaller one."""
    noise, known = Noise(seed), {_gist(member.description) for member in seeds}
    descriptions: list[str] = []
    wanted, drafted = count - len(seeds), 0
    while len(descriptions) < wanted:
        if drafted > _TRIES * wanted + _PER_PROMPT:
            raise WorkbenchError(
                f"The model wrote only {len(seeds) + len(descriptions)} distinct personas in {drafted} drafts. Give "
                "more varied environment.members, or lower scenario.agents."
            )
        numbers = range(drafted, drafted + max(wanted - len(descriptions), 8))
        for text in _drafts(model, [_request(goal, seeds, noise, number) for number in numbers]):
            description = re.sub(r"( and| or| but|[\s.,;:-])+$", "", " ".join(text.split()))
            is_persona = re.match(r"an? ", description) and 4 <= len(description.split()) <= 16
            if is_persona and _gist(description) not in known:
                known.add(_gist(description))
                descriptions.append(description)
        drafted = numbers.stop
    names = (name for name in _names(noise) if name not in {member.name for member in seeds})
    made = [Member(name=name, description=text) for text, name in zip(descriptions, names, strict=False)]
    return (*seeds, *made)[:count]


def named(descriptions: Iterable[str], seed: int) -> list[Member]:
    """Under made-up names."""
    return [Member(name=name, description=text) for text, name in zip(descriptions, _names(Noise(seed)), strict=False)]


def _request(goal: str, seeds: tuple[Member, ...], noise: Noise, number: int) -> Writing:
    order = np.argsort(noise.uniform(f"examples {number // _PER_PROMPT}", np.arange(len(seeds))))[:_SHOWN]
    examples = "".join(f"- {seeds[row].description}\n" for row in order)
    draw = int(noise.integers("persona", np.array([number]), 2**31)[0])
    return Writing(f"Members of an online community for {goal}:\n{examples}- a", draw, _LONGEST, 1.0)


def _drafts(model: LanguageModel, requests: list[Writing]) -> list[str]:
    return reader_of(model).pick(chat=_invented, plain=_continued)(model, requests)


def _continued(model: LanguageModel, requests: list[Writing]) -> list[str]:
    return [f"a{text}" for text in model.write(requests)]


def _invented(model: LanguageModel, requests: list[Writing]) -> list[str]:
    messages = [request.prompt.removesuffix("- a") + _INVENT for request in requests]
    lines = reply_lines(model, messages, [request.seed for request in requests], temperature=1.0)
    return [re.sub(r"^\W*[Aa]", "a", line) for line in lines]


def _gist(description: str) -> str:
    return " ".join(re.findall(r"\w+", description.casefold()))


def _names(noise: Noise) -> list[str]:
    parts = json.loads(Path(__file__).with_name("names.json").read_text(encoding="utf-8"))
    names = [f"{first} {last}" for first in parts["first"] for last in parts["last"]]
    return [names[row] for row in np.argsort(noise.uniform("name", np.arange(len(names))))]
