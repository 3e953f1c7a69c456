"""The benchmark's four tasks. Each item is a prompt, opposite statements, and how people really answered."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from workbench.engine.clock import moment_label
from workbench.engine.topic import Topic
from workbench.files.experiments import experiment_table
from workbench.language.frames import Frame

YEAR = 2018
TABLE = "gss-2018-by-demographic"
PERSONAS = {
    "18-29": "a 24-year-old American",
    "30-44": "a 37-year-old American",
    "45-64": "a 54-year-old American",
    "65+": "a 72-year-old American",
    "Degree": "an American with a college degree",
    "No degree": "an American with no college degree",
    "Midwest": "an American from the Midwest",
    "Northeast": "an American from the Northeast",
    "South": "an American from the South",
    "West": "an American from the West",
}
_SURVEYED = ("ideology", "abortion", "guns", "marijuana", "gender-roles")
_PARTIES = ("Democrat", "Republican")
_WAVES_EACH_SIDE = 4


def evenly_spaced(length: int, count: int) -> np.ndarray:
    """Up to `count` different positions in a sequence, from its first to its last."""
    return np.unique(np.linspace(0, length - 1, count).round()).astype(int)


def subgroup_shares(item: str) -> pd.DataFrame:
    """A column for each answer, by (group_by, group). It is empty for an unknown item."""
    table = experiment_table(TABLE)
    shares = table[table["item"] == item].pivot(index=["group_by", "group"], columns="answer", values="share").fillna(0)
    return shares.div(shares.sum(axis=1), axis=0)


class Item(NamedTuple):
    family: str
    """Items that share a question, and so a baseline."""
    prompt: str
    pairs: tuple[tuple[str, str], ...]
    truth: np.ndarray
    held_out: bool
    is_baseline: bool
    """The naive forecast of its family is the mean of these."""
    citation: str
    """Asks for the published share in the upper half of the scale."""


def figures_of(items: Sequence[Item]) -> pd.DataFrame:
    rows = [(item.family, item.citation, 100 * item.truth[(len(item.truth) + 1) // 2 :].sum()) for item in items]
    return pd.DataFrame(rows, columns=["series", "prompt", "percent"])


def _cited(topic: Topic, source: str, case: str) -> str:
    upper = " or ".join(f'"{label}"' for label in topic.labels[(len(topic.labels) + 1) // 2 :])
    return f"{source}. {topic.question} The share who answered {upper}.\n{case}:"


def survey_items() -> Iterator[Item]:
    """Subgroups' answers. Every other subgroup is held out, starting from the first and the second by turns."""
    for number, name in enumerate(_SURVEYED):
        topic = Topic.model_validate(name)
        for row, (group, shares) in enumerate(subgroup_shares(name).droplevel(0).iterrows()):
            held_out, prompt = (row + number) % 2 == 1, Frame().speaker.format(persona=PERSONAS[str(group)])
            citation = _cited(topic, f"General Social Survey {YEAR}", str(group))
            yield Item(name, prompt, topic.pairs, shares.to_numpy(), held_out, not held_out, citation)


def _series(name: str, source: str, last_trained: float | str) -> Iterator[Item]:
    """Parties' answers over time. Later waves are held out, and the baseline is the last one before them."""
    topic = Topic.model_validate(name)
    shares = topic.survey()["share"].dropna("time")
    earlier = shares.sel(time=slice(None, last_trained))
    for held_out, part in enumerate((earlier, shares.isel(time=slice(earlier.sizes["time"], None)))):
        for row in evenly_spaced(part.sizes["time"], _WAVES_EACH_SIDE):
            wave, is_last = part.isel(time=row), not held_out and row == part.sizes["time"] - 1
            when = moment_label(wave["time"].values[()])
            for party in _PARTIES:
                prompt = f"Date: {when}.\n" + Frame().speaker.format(persona=f"a {party} voter")
                citation, truth = _cited(topic, source, f"{party}, {when}"), wave.sel(group=party).values
                yield Item(f"{name}, {party}", prompt, topic.pairs, truth, bool(held_out), is_last, citation)


def dynamics_items() -> Iterator[Item]:
    for name in ("ideology", "marijuana", "gender-roles"):
        yield from _series(name, "General Social Survey", 2000)


def _curve(family: str, shares: pd.Series, prompt: str, pair: tuple[str, str], citation: str) -> Iterator[Item]:
    """Every other level of the stimulus is held out, and the baseline ignores the stimulus."""
    for row, (level, share) in enumerate(shares.items()):
        held_out, truth = row % 2 == 1, np.array([1 - share, share])
        yield Item(family, prompt.format(level), (pair,), truth, held_out, not held_out, citation.format(level))


def game_items() -> Iterator[Item]:
    yield from _curve(
        "ultimatum",
        experiment_table("ultimatum-acceptance").set_index("offer")["acceptance_rate"].loc[:50],
        "Another player splits 100 dollars. If I reject the split, we both get nothing. I am offered {} dollars. I",
        (" reject it", " accept it"),
        "Ultimatum game (Mei, Xie, Yuan and Jackson 2024). The share who accept an offer of {} out of 100:",
    )
    for condition, rows in experiment_table("public-goods").groupby("condition"):
        rule = "can" if condition == "punishment" else "cannot"
        yield from _curve(
            f"public-goods, {condition}",
            rows.set_index("round")["mean_of_city_means"] / 20,
            f"Four players may put tokens in a pot that grows and is shared. They {rule} punish each other. "
            f"In round {{}} of 10, I",
            (" keep my tokens", " contribute my tokens"),
            f"Public goods game (Herrmann, Thöni and Gächter 2008). Players {rule} punish. The share "
            f"contributed in round {{}}:",
        )


def milgram_items() -> Iterator[Item]:
    yield from _curve(
        "milgram",
        experiment_table("milgram").set_index("volts")["share_administered"].loc[240:],
        "An experimenter orders me to give a man ever stronger electric shocks. By {} volts, I",
        (" have refused", " have obeyed"),
        "Milgram (1963). The share of subjects who gave the shock of {} volts:",
    )


def crisis_items() -> Iterator[Item]:
    yield from _series("covid-approval", "Polls on President Trump and COVID-19", "2020-06-30")
    yield from milgram_items()


TASKS: dict[str, Callable[[], Iterator[Item]]] = {
    "survey prediction": survey_items,
    "economic games": game_items,
    "opinion dynamics": dynamics_items,
    "crisis behaviour": crisis_items,
}
