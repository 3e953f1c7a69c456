"""The workbench timed beside its peers, in one run on one machine."""

import platform
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from workbench.cli.speed import societies
from workbench.cli.speed.busy import busy_machine
from workbench.cli.speed.inference import Inference
from workbench.cli.speed.ratio import Ratio
from workbench.errors import check_known
from workbench.language.library import build_name
from workbench.machine import cpu_threads, memory_bytes


def hardware(model: str) -> dict[str, str | int]:
    processor = platform.processor() or platform.machine()
    with suppress(OSError, StopIteration):
        lines = Path("/proc/cpuinfo").read_text(encoding="utf-8").splitlines()
        processor = next(line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    about: dict[str, str | int] = {
        "processor": processor,
        "threads": cpu_threads(),
        "GiB": round(memory_bytes() / 2**30),
    }
    return about | {"Python": platform.python_version(), "model": model, "build": build_name()}


def measure(only: Sequence[str], model: str, server: Path | None) -> Iterator[Ratio]:
    inference = Inference(model, server)
    parts: dict[str, Callable[[], Iterator[Ratio]]] = {
        "live": inference.live_step,
        "writing": inference.writing,
        "scoring": inference.scoring,
        "busy": lambda: busy_machine(model),
        "deffuant": societies.deffuant,
        "distilled": lambda: societies.distilled(model, inference.decisions_a_second()),
        "million": lambda: societies.million(model),
        "import": societies.importing,
    }
    check_known("benchmark", only, parts)
    for name in only or parts:
        yield from parts[name]()
