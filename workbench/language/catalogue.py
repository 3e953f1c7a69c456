"""From the name in `model.language` to a GGUF file on this machine."""

import os
import re
import shutil
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from workbench.errors import WorkbenchError, suggest
from workbench.files.places import cache_folder
from workbench.language import hub


class Origin(NamedTuple):
    repository: str
    revision: str | None
    quantisation: str


MODELS = {
    "smollm2-135m": Origin("HuggingFaceTB/SmolLM2-135M-Instruct", "12fd25f77366fa6b3b4b768ec3050bf629380bac", "q8_0"),
    "smollm2-360m": Origin("HuggingFaceTB/SmolLM2-360M-Instruct", "a10cc1512eabd3dde888204e902eca88bddb4951", "q4_0"),
    "smollm2-1.7b": Origin("HuggingFaceTB/SmolLM2-1.7B-Instruct", "31b70e2e869a7173562077fd711b654946d38674", "q4_0"),
}
_MEGABYTES = {"smollm2-135m": 145, "smollm2-360m": 229, "smollm2-1.7b": 991}
_TRILLIONS = {"smollm2-135m": 2, "smollm2-360m": 4, "smollm2-1.7b": 11}
_PEFT_FILES = ("adapter_config.json", "adapter_model.safetensors")
_SCALED = re.compile(r"(.*?)(?:\s*\*\s*(-?\d*\.?\d+))?\s*", re.DOTALL)
_REPOSITORY = re.compile(r"(?P<repository>\w[\w.-]*/\w[\w.-]*)(@(?P<revision>[\w.-]+))?")


class AddOn(NamedTuple):
    """A steering vector or a LoRA adapter."""

    path: Path
    scale: float

    @property
    def files(self) -> list[Path]:
        files = [self.path / name for name in _PEFT_FILES] if self.path.is_dir() else [self.path]
        for file in (file for file in files if not file.is_file()):
            raise WorkbenchError(
                f"There is no file at {file}. After a + in model.language, name a GGUF file or a PEFT folder."
            )
        return files


class Card(NamedTuple):
    """What is known of a model."""

    source: str
    licence: str = "unknown here; see its source"
    training: str = "unknown here; see its source"
    year: int | None = None
    """The last that its training text can be from."""


def parts_of(name: str) -> tuple[str, list[AddOn]]:
    """The model itself, and what is added to it.

    Examples
    --------
    >>> base, (add_on,) = parts_of("smollm2-360m + calm.gguf * 0.5")
    >>> base, add_on.path.name, add_on.scale
    ('smollm2-360m', 'calm.gguf', 0.5)
    """
    base, *rest = [name] if os.path.isfile(name) else re.split(r"\s+\+\s+", name)  # noqa: PTH113 - takes overlong names
    matches = [_SCALED.fullmatch(part) for part in rest]
    return base, [AddOn(Path(match[1]).expanduser(), float(match[2] or 1)) for match in matches if match]


def card_of(name: str) -> Card:
    base, add_ons = parts_of(name)
    card = Card(Path(base).name if base.lower().endswith(".gguf") else base)
    if (size := base.partition(":")[0]) in _TRILLIONS:
        source = _origin(base)
        card = Card(
            f"{source.repository}, revision {source.revision}, quantised to {source.quantisation}",
            "Apache 2.0",
            f"{_TRILLIONS[size]} trillion tokens, mostly English, from FineWeb-Edu, DCLM, The Stack and its makers' "
            "own sets; then tuned on instructions and preferences. Released in 2024. Web text can hold any published "
            "survey or study.",
            2024,
        )
    if not add_ons:
        return card
    added = " and ".join(f"{each.path.name} at scale {each.scale:g}" for each in add_ons)
    return Card(
        f"{card.source}, changed by {added}", card.licence, f"{card.training} What was added has data of its own."
    )


def other_quantisation(name: str) -> str | None:
    """The same bundled model, quantised another way."""
    base = parts_of(name)[0]
    size = base.partition(":")[0]
    if size not in MODELS:
        return None
    other = "q4_0" if _origin(base).quantisation == "q8_0" else "q8_0"
    return name.replace(base, f"{size}:{other}", 1)


def model_file(name: str) -> Path:
    """The GGUF file for a name, a path, or `owner/repository[@revision][:quantisation]`.

    It is downloaded and converted on first use, and found without a connection after that.
    """
    if present := present_file(name):
        return present
    source = _origin(parts_of(name)[0])
    target = _place(source)
    with FileLock(f"{hub.download_folder(source.repository)}.lock"):
        if not target.is_file():
            _obtain(source, target)
    return target


def present_file(name: str) -> Path | None:
    """The same, if it is already on this machine."""
    name = parts_of(name)[0]
    path = Path(name).expanduser()
    if not path.is_file() and not name.lower().endswith(".gguf"):
        with suppress(WorkbenchError):
            path = _place(_origin(name))
    return path if path.is_file() else None


def approximate_bytes(name: str) -> int:
    path = present_file(name)
    return path.stat().st_size if path else _MEGABYTES.get(name, 1000) * 10**6


def _place(source: Origin) -> Path:
    stem = "--".join([*source.repository.split("/"), (source.revision or "main")[:12], source.quantisation])
    return cache_folder("models") / f"{stem}.gguf"


def _origin(name: str) -> Origin:
    base, _, quantisation = name.partition(":")
    if base in MODELS:
        return MODELS[base]._replace(quantisation=quantisation.lower() or MODELS[base].quantisation)
    match = _REPOSITORY.fullmatch(base)
    if name.lower().endswith(".gguf"):
        hint = " Put spaces around a +." if "+" in name else ""
        raise WorkbenchError(f"There is no GGUF file at {name}. Check the path in model.language.{hint}")
    if not match or not re.fullmatch(r"\w*", quantisation):
        raise WorkbenchError(
            f"model.language={name!r} is not a model name, a GGUF path or a hub repository (owner/name). "
            + suggest(name, MODELS)
        )
    return Origin(match["repository"], match["revision"], quantisation.lower() or "q4_0")


def _obtain(source: Origin, target: Path) -> None:
    repository, revision, quantisation = source
    ready_made = [file for file in hub.listing(repository, revision) if file.lower().endswith(".gguf")]
    if ready_made:
        hub.fetch(repository, _choose(ready_made, source), revision).replace(target)
    else:
        from workbench.language import convert

        if quantisation not in convert.QUANTISATIONS:
            raise WorkbenchError(
                f"Unknown quantisation {quantisation!r}. {suggest(quantisation, convert.QUANTISATIONS)}"
            )
        *settings, weights = convert.CHECKPOINT_FILES
        for file in settings:
            hub.fetch(repository, file, revision)
        convert.check_convertible(hub.download_folder(repository), repository)
        convert.convert(hub.fetch(repository, weights, revision).parent, target, quantisation)
    shutil.rmtree(hub.download_folder(repository), ignore_errors=True)


def _choose(files: list[str], source: Origin) -> str:
    matching = [file for file in files if Path(file).stem.lower().endswith(source.quantisation)]
    if len(matching) == 1:
        return matching[0]
    if len(files) == 1 and source.quantisation == "q4_0":
        return files[0]
    raise WorkbenchError(
        f"{source.repository} has no single {source.quantisation} file among {', '.join(files)}. "
        f"Name the end of the one you want, as in {source.repository}:q8_0."
    )
