"""What the benchmark found about a model: the sizes that turn its comparisons into predictions, and their errors."""

import shlex
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, FiniteFloat, ValidationError

from workbench.errors import WorkbenchError
from workbench.files.atomic import write_text
from workbench.files.keys import key_of
from workbench.files.places import bundled, bundled_names, cache_folder
from workbench.language.model import LanguageModel
from workbench.language.packs import SHIPPED_MODEL
from workbench.language.sources import Sources

RULES = 1
"""Part of each record's name. Change it with any prompt or formula that the records were measured with."""
COVERAGE = 0.9
Kind = Literal["party", "other", "unordered", "level", "effect", "subgroup", "stance"]


class Size(BaseModel):
    """How one kind of reading becomes a prediction, and how that did on studies that it was not fitted to."""

    model_config = ConfigDict(frozen=True)

    slope: FiniteFloat
    offset: FiniteFloat = 0.0
    margin: FiniteFloat = 0.0
    """Nine errors in ten were under this: in radians of arcsin(sqrt(share)), or for effects as a share of the scale."""
    error: FiniteFloat = 0.0
    """Total variation for shares, root mean square for effects, and the share misread for stance."""
    blind_error: FiniteFloat = 0.0
    """The same for a guess that ignores the text."""
    cases: int = 0


class Accuracy(BaseModel):
    model_config = ConfigDict(frozen=True)

    format_version: Literal[1] = 1
    model: str
    quick: bool = False
    sizes: dict[Kind, Size] = {}

    def size(self, kind: Kind) -> Size:
        """An unmeasured model borrows the 3B model's slopes, but never its errors."""
        if kind in self.sizes:
            return self.sizes[kind]
        borrowed = _read(bundled("datasets", "accuracy", f"{SHIPPED_MODEL}.json")).sizes[kind]
        return Size(slope=borrowed.slope, offset=borrowed.offset)

    def margin(self, kind: Kind) -> float:
        return self.sizes[kind].margin if kind in self.sizes else float("nan")

    @property
    def how_to_measure(self) -> str:
        return (
            f"The error of {self.model} has not been measured, so its sizes are borrowed from {SHIPPED_MODEL} and its "
            "own predictions get no interval. To measure it: "
            f"workbench benchmark {shlex.quote(self.model)} --people FOLDER"
        )


def accuracy_of(model: LanguageModel) -> Accuracy:
    """From a pack, so that a class sees the same; or measured on this machine; or as it comes with the workbench."""
    sources, key = Sources.now(), _key(model)
    packed = [answer for pack in sources.packs if isinstance(answer := pack.answers.get(key), str)]
    if packed:
        found = _parsed(packed[0], "An answer pack's record of errors")
    elif sources.local and _own_file(model).is_file():
        found = _read(_own_file(model))
    elif model.name in bundled_names("accuracy", ".json"):
        found = _read(bundled("datasets", "accuracy", f"{model.name}.json"))
    else:
        return Accuracy(model=model.name)
    for pack in sources.recordings:
        pack.answers[key] = found.model_dump_json()
    return found.model_copy(update={"model": model.name})


def keep(model: LanguageModel, sizes: dict[Kind, Size], *, quick: bool) -> Accuracy:
    """Record a measurement for later calls. A quick one only fills in what a full one lacks."""
    earlier = accuracy_of(model)
    if quick and not earlier.quick:
        sizes, quick = sizes | earlier.sizes, not earlier.sizes
    record = Accuracy(model=model.name, quick=quick, sizes=earlier.sizes | sizes)
    write_text(_own_file(model), record.model_dump_json(indent=1))
    return record


def _key(model: LanguageModel) -> str:
    return key_of("accuracy", RULES, model.digest)


def _own_file(model: LanguageModel) -> Path:
    return cache_folder("accuracy") / f"{_key(model)[:16]}.json"


def _read(path: Path) -> Accuracy:
    return _parsed(path.read_bytes(), str(path))


def _parsed(text: str | bytes, name: str) -> Accuracy:
    try:
        return Accuracy.model_validate_json(text)
    except ValidationError:
        raise WorkbenchError(
            f"{name} is damaged, or is from a newer society-workbench. Upgrade; or delete it, and run `workbench "
            "benchmark` with --people again."
        ) from None
