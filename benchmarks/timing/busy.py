"""The model's threads on a machine whose cores all have other work."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack

from timing.ratio import Ratio, in_turns
from workbench.language.catalogue import model_file
from workbench.language.protocol import Writing
from workbench.language.runtime import LlamaBackend
from workbench.machine import cpu_threads
from workbench.words import counted

# It ends by itself if this process is killed, since its input then closes.
_SPIN = """
import sys, threading
waiting = threading.Thread(target=sys.stdin.read)
waiting.start()
while waiting.is_alive():
    pass
"""
_REQUESTS = [Writing(f"Day {day} of my diary. This morning I went", day, 8, stops=()) for day in range(4)]


def busy_machine(model: str) -> Iterator[Ratio]:
    backends = [LlamaBackend(model_file(model), threads=threads) for threads in (cpu_threads(), 1)]
    works = [lambda backend=backend: list(backend.write(_REQUESTS)) for backend in backends]
    in_turns(*works, rounds=1)  # The first call also makes the trial of exactness.
    with ExitStack() as others:
        for _ in range(cpu_threads()):
            others.enter_context(subprocess.Popen([sys.executable, "-c", _SPIN], stdin=subprocess.PIPE))
        default, single = in_turns(*works)
    yield Ratio(
        f"{counted(cpu_threads(), 'thread')} on a busy machine", "one thread", "seconds", default, single, at_most=1.3
    )
