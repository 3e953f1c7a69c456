"""What `wb.learn` found, as a JSON file: numbers and sentences, and no code."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, Self

import h5py
import numpy as np
import pandas as pd
import xarray as xr
from pydantic import BaseModel, ConfigDict, FiniteFloat, ValidationError

from workbench.engine.report import Report
from workbench.engine.result import Groups, Result
from workbench.errors import WorkbenchError, check_known
from workbench.files.atomic import write_text
from workbench.files.keys import key_of
from workbench.files.migrations import ROOT
from workbench.files.ownership import export_text
from workbench.files.places import cache_folder
from workbench.language.catalogue import lessons_in, parts_of
from workbench.people import reading
from workbench.people.accuracy import Size
from workbench.people.learning import features
from workbench.people.respondents import Respondents, respondents
from workbench.people.stance import texts_in

MAX_BYTES = 50 * 2**20
Method = Literal["readout", "prompts", "personas", "steering", "lora"]


class Rule(BaseModel):
    """A prediction is a weighted sum of the model's answers about a text, the text's embedding, and its words."""

    model_config = ConfigDict(frozen=True)

    intercept: FiniteFloat = 0.0
    prompts: dict[str, FiniteFloat] = {}
    embedder: str = ""
    embedding: list[FiniteFloat] = []
    words: dict[str, FiniteFloat] = {}
    personas: dict[str, str] = {}
    person_offsets: dict[str, FiniteFloat] = {}

    def predict(self, model: str, texts: Sequence[str], people: Sequence[str] = ()) -> np.ndarray:
        people = people if len(people) else [""] * len(texts)
        total = np.array([self.intercept + self.person_offsets.get(person, 0) for person in people])
        if self.prompts:
            personas = [self.personas.get(person, "") for person in people]
            total += features.answers(model, texts, list(self.prompts), personas) @ list(self.prompts.values())
        if self.embedding:
            total += features.embed(texts, self.embedder) @ self.embedding
        if self.words:
            total += features.words(texts, list(self.words)) @ np.array(list(self.words.values()))
        return total


class Lesson(BaseModel):
    model_config = ConfigDict(frozen=True)

    format_version: Literal[1] = 1
    kind: Literal["lesson"] = "lesson"
    method: Method
    model: str
    """What it was learned on, with the names of any files but not their folders."""
    question: str = ""
    rule: Rule
    differences: Size
    """The held-out error in the difference between two texts, in the outcome's units."""
    scores: dict[str, dict[str, float | None]]
    verdict: str
    helped: bool
    credit: str = ""

    def write(self, path: Path) -> None:
        export_text(path, self.model_dump_json())


def read_lesson(path: Path) -> Lesson:
    if not path.is_file():
        raise WorkbenchError(f"There is no file at {path}. Check the path.")
    try:
        with path.open("rb") as file:
            return Lesson.model_validate_json(file.read(MAX_BYTES).removeprefix(b"\xef\xbb\xbf"))
    except ValidationError:
        raise WorkbenchError(
            f"{path} is damaged, was not written by wb.learn, or is from a newer society-workbench. Copy it again, "
            "or upgrade."
        ) from None


def bare_name(model: str) -> str:
    base, add_ons = parts_of(model)
    own = Path(base).name if base.lower().endswith(".gguf") else base
    return " + ".join([own, *(each.path.name for each in add_ons)])


class Learned(Result, str):
    """The result of `wb.learn`: a model's name, which also knows what was learned and how well."""

    lesson: Lesson
    kind = "lesson"

    def __new__(cls, name: str) -> Self:
        self = super().__new__(cls, name)
        self.lesson = read_lesson(lessons_in(name)[1][-1])
        if self.lesson.rule.prompts and self.lesson.model != bare_name(name):
            raise WorkbenchError(f"That was learned on the answers of {self.lesson.model}. Name that model with it.")
        return self

    @property
    def table(self) -> pd.DataFrame:
        """On the held-out groups: the `error` and `r` of a baseline that ignores the text, before, and after."""
        return pd.DataFrame(self.lesson.scores, dtype=float).T.rename_axis("prediction")

    @property
    def helped(self) -> bool:
        """Whether it clearly beat both the baseline and the untaught model."""
        return self.lesson.helped

    @property
    def people(self) -> Respondents:
        """The condensed personas, as respondents."""
        personas = self.lesson.rule.personas
        if not personas:
            raise WorkbenchError('Only method="personas" makes people.')
        table = pd.DataFrame({"person": list(personas), "views": list(personas.values())})
        return respondents(table, "someone who says: {views}", id="person")

    def predict(self, texts: Any, *, person: Any = None) -> pd.Series:
        """The outcome for new texts: a list, or a table with `text`. With personas, name the `person`."""
        found, rule = texts_in(texts), self.lesson.rule
        if person is not None:
            check_known("person", [str(person)], rule.person_offsets)
        is_written = (found != "").to_numpy()
        written, values = list(found[is_written]), np.full(len(found), np.nan)
        if written:
            values[is_written] = rule.predict(
                str(self), written, [] if person is None else [str(person)] * len(written)
            )
        result = pd.Series(values, found.index, name="predicted")
        result.attrs["caveat"] = f"This is a prediction about people. {self.lesson.verdict}"
        return result

    def report(self) -> Report:
        """Whether it helped, on groups that were held out."""
        return Report(
            f"What {self.lesson.model} learned",
            self.lesson.verdict,
            "It was tested on examples like those that it learned from, and may do worse on others.",
            tables={"On the held-out groups": self.table},
            credits=[self.lesson.credit],
        )

    @property
    def holds_rows(self) -> bool:
        return bool(self.lesson.rule.person_offsets)

    def to_groups(self) -> Groups:
        about = {"kind": self.kind, "model": lessons_in(self)[0], "lesson": self.lesson.model_dump_json()}
        return {ROOT: xr.Dataset(attrs=about)}

    @classmethod
    def from_groups(cls, groups: Groups) -> Self:
        """A model's name can only point to a lesson's file, so that is put in the cache."""
        about = groups[ROOT].attrs
        write_text(path := cache_folder("lessons") / f"{key_of(about['lesson'])[:16]}.json", about["lesson"])
        return cls(f"{about['model']} + {path}")


def is_lesson(name: str | os.PathLike[str]) -> bool:
    """Whether it names one. A netCDF file may have been saved under any name, so it is never taken for one."""
    if os.path.isfile(name):  # noqa: PTH113 - takes overlong names
        return Path(name).suffix == ".json" and not h5py.is_hdf5(name)
    return bool(lessons_in(f"model + {os.fspath(name)}")[1])


def learned(name: str | os.PathLike[str]) -> Learned:
    """From a whole name, or from the lesson alone, which then goes with the model that it was learned on."""
    name = os.fspath(name)
    if lessons_in(name)[1]:
        return Learned(name)
    path = lessons_in(f"{reading.DEFAULT_MODEL} + {name}")[1][0]
    base, *added = read_lesson(path).model.split(" + ")
    return Learned(" + ".join([base, *(str(path.parent / file) for file in added), name]))
