"""What agents hold opinions about, and the words in which a model meets it."""

import functools
import os
import string
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr
from pydantic import Field, model_validator

from workbench.engine.clock import Moment, as_moment
from workbench.engine.section import Section
from workbench.errors import WorkbenchError
from workbench.files.catalogue import bundled_history, history_names, topic_of
from workbench.files.histories import as_history
from workbench.files.places import locate
from workbench.files.surveys.history import history
from workbench.files.templates import check_template
from workbench.files.text import read_yaml
from workbench.language.tongues import ENGLISH, language_of

_CLEAR_GAP = 0.1
_bundled_histories = functools.cache(history_names)


class OwnHistory(Section):
    """The user's own history, held in the study so that it outlives its file. It holds shares, and no one's row."""

    name: str
    labels: tuple[str, ...]
    first_code: int
    waves: tuple[tuple[Moment, str, float, float, tuple[float, ...]], ...]
    """Each is a time, a group, its n and n_eff, and its shares."""
    weighted_n: tuple[float, ...] = ()
    """In a weighted survey, the group's size for each of those."""

    def __str__(self) -> str:
        return self.name

    @classmethod
    def of(cls, survey: xr.Dataset) -> "OwnHistory":
        if "share" not in survey:
            raise WorkbenchError("history is not a survey history. Make one with wb.history.")
        shares = survey["share"].transpose("time", "group", "answer").to_series().unstack().dropna()
        sizes = survey[["n", "n_eff"]].to_dataframe(["time", "group"])[["n", "n_eff"]]
        cells = [cell for cell in sizes.index if cell in shares.index]
        weighted = survey["weighted_n"].transpose("time", "group").to_series()[cells] if "weighted_n" in survey else ()
        return cls(
            weighted_n=tuple(weighted),
            name=survey.attrs.get("name", "your history"),
            labels=tuple(map(str, survey["label"].values)),
            first_code=int(survey["answer"][0]),
            waves=tuple((*cell, *sizes.loc[cell], tuple(shares.loc[cell])) for cell in cells),
        )

    def survey(self) -> xr.Dataset:
        answers = list(range(self.first_code, self.first_code + len(self.labels)))
        table = pd.DataFrame(
            [(*wave, answers) for wave in self.waves], columns=["time", "group", "n", "n_eff", "share", "answer"]
        )
        if self.weighted_n:
            table["weighted_n"] = self.weighted_n
        table = table.explode(["share", "answer"]).astype({"share": float, "answer": int})
        if isinstance(self.waves[0][0], str):
            table["time"] = table["time"].astype("datetime64[ns]")
        return as_history(table, answers=answers, labels=list(self.labels), name=self.name)


class Topic(Section):
    """A question with an ordered scale, and statements from its two ends."""

    question: str
    """What is asked."""
    labels: tuple[str, ...] = Field(("1", "2", "3", "4", "5"), min_length=2, max_length=101)
    """The answers, from the low end to the high end. Calibration takes them from the history."""
    first_code: int = Field(1, ge=-1_000_000, le=1_000_000)
    """The number of the lowest answer; the others count up from it."""
    pairs: tuple[tuple[str, str], ...] = ()
    """Pairs of nearly identical statements (low, high). The model's reading of a persona or post is which of the two it
    then finds likelier. Agents that use a language model need some."""
    claims: tuple[tuple[str, str], ...] = ()
    """Positions (low, high) that posts argue for. By default, the pairs."""
    middle: tuple[str, ...] = ()
    """Positions that people at the midpoint argue for. By default they post the mildest of both sides."""
    history: str | OwnHistory | None = None
    """Supplies the starting opinions when `scenario.groups` does not: a bundled history, a file, or a `wb.history`."""
    language: str = "en"
    """The language of the statements, as a two-letter code. By default it is recognised from them."""

    @model_validator(mode="before")
    @classmethod
    def _read_if_named(cls, given: Any) -> Any:
        folder = Path()
        if isinstance(given, str):
            given = topic_of(given) or given
        if isinstance(given, str):
            path = locate(given, "topics", ".yaml")
            given, folder = read_yaml(path), path.parent
        if isinstance(given, dict) and "language" not in given:
            statements = [given.get(part) for part in ("question", "pairs", "claims", "middle")]
            given = given | {"language": language_of(" ".join(_words_in(statements))) or ENGLISH}
        source = given.get("history") if isinstance(given, dict) else None
        if isinstance(source, os.PathLike) or (isinstance(source, str) and source not in _bundled_histories()):
            source = history(folder / source if (folder / source).is_file() else source)
        if isinstance(source, xr.Dataset):
            own = OwnHistory.of(source)
            return {"labels": own.labels, "first_code": own.first_code} | given | {"history": own}
        return given

    @model_validator(mode="after")
    def _check_statements(self) -> Self:
        for low, high in self.pairs:
            if not low.strip() or not high.strip() or low == high:
                raise ValueError(f"a pair needs two different statements; got {low!r} and {high!r}.")
        return self

    @property
    def latest_wave(self) -> float | str | None:
        return None if self.history is None else as_moment(self.survey()["time"].values[-1])

    def survey(self) -> xr.Dataset:
        """Its history, if it names one."""
        return self.history.survey() if isinstance(self.history, OwnHistory) else bundled_history(str(self.history))

    def real_ends(self, groups: tuple[str, ...]) -> tuple[str, str] | None:
        """The lowest and the highest of these groups in the latest real wave, if they clearly differ."""
        if self.history is None:
            return None
        shares: Any = self.survey()["share"].isel(time=-1).to_pandas()
        means = (shares @ np.linspace(-1, 1, shares.shape[1])).reindex(list(groups)).dropna()
        return (means.idxmin(), means.idxmax()) if len(means) > 1 and np.ptp(means) > _CLEAR_GAP else None

    @property
    def points(self) -> np.ndarray:
        """Where the answers stand, from -1 to 1."""
        return np.linspace(-1, 1, len(self.labels))

    def to_scale(self, position: Any) -> Any:
        return self.first_code + (position + 1) / 2 * (len(self.labels) - 1)

    def to_position(self, opinion: Any) -> np.ndarray:
        return (np.asarray(opinion, float) - self.first_code) / (len(self.labels) - 1) * 2 - 1


def _words_in(nested: Any) -> Iterator[str]:
    if isinstance(nested, str):
        yield nested
    elif isinstance(nested, list | tuple):
        for part in nested:
            yield from _words_in(part)


def answer_of(position: np.ndarray, answers: int) -> np.ndarray:
    """The index of the answer that a position gives: -1 to 1 is cut into equal bins."""
    return np.clip(((position + 1) / 2 * answers).astype(np.int64), 0, answers - 1)


class Frame(Section):
    """The plain-text prompts. Translate these to work in another language."""

    feed: str = "Posts I liked:\n{posts}\n\n"
    """Comes first when there are posts to read."""
    speaker: str = 'As {persona}, I wrote: "'
    """Comes before each statement that is scored."""
    member: str = "a {group} voter"
    """The persona of someone known only by their group."""
    author: str = "I am {persona}.\n"
    """Comes before `writer` when a live agent writes."""
    writer: str = 'Opinion: {claim}.\nA short tweet that argues for this opinion: "'
    """Asks for a post."""

    @model_validator(mode="after")
    def _check_blanks(self) -> Self:
        blanks = {
            "feed": "posts",
            "speaker": "persona",
            "member": "group",
            "author": "persona",
            "writer": "claim",
        }
        _require_blanks(self, blanks)
        return self

    def member_of(self, group: str) -> str:
        return "an adult" if group == "everyone" else self.member.format(group=group)

    def reading(self, posts: list[str]) -> str:
        return self.feed.format(posts="\n".join(f'"{post}"' for post in posts)) if posts else ""


class ChatFrame(Section):
    """The feed's chat prompts. The topic's statements fill `{view}`, so they serve any language as they are."""

    judge: str = (
        "One camp holds views such as these: {view}\nJudging by the post below, does its author probably belong to "
        'this camp? Answer yes or no.\nPost: "{post}"'
    )
    """Asked of a post, once for each side."""
    feed: str = (
        "One camp holds views such as these: {view}\nTaken together, do the posts below mostly come from this camp? "
        "Answer yes or no.\n{posts}"
    )
    """Asked of a whole feed, once for each side."""
    persona: str = (
        "View: {view}\nIs the following person likely to hold this view? Answer yes or no.\nPerson: {persona}"
    )
    """Asked of a persona, once for each side."""
    writer: str = (
        "Write a social media post of one short sentence, in your own words, as an ordinary person who holds this "
        "view. No hashtags. Give only the post.\nView: {claim}"
    )
    """Asks for a post."""

    @model_validator(mode="after")
    def _check_blanks(self) -> Self:
        blanks = {"judge": "view post", "feed": "view posts", "persona": "view persona", "writer": "claim"}
        _require_blanks(self, blanks)
        return self


def _require_blanks(frame: Section, blanks: dict[str, str]) -> None:
    for name, wanted in blanks.items():
        if blanks_in(getattr(frame, name)) != set(wanted.split()):
            listed = ", ".join(f"{{{blank}}}" for blank in wanted.split())
            raise ValueError(f"{name} must hold {listed} and no other braces.")


def blanks_in(template: str) -> set[str]:
    check_template(template)
    return {name for _, name, _, _ in string.Formatter().parse(template) if name is not None}
