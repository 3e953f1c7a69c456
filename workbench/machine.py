"""What this process may really use. A container or a batch job often sees far more than it is allowed."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

_CGROUPS = Path("/sys/fs/cgroup")
_OWN_CGROUPS = Path("/proc/self/cgroup")


def cpu_threads() -> int:
    """Physical cores within the quota: threads beyond it are ruinous."""
    if os.environ.get("WORKBENCH_THREADS", "").isdigit():
        return max(1, int(os.environ["WORKBENCH_THREADS"]))
    limits = [max(psutil.cpu_count(logical=False) or 1, min(2, os.cpu_count() or 1))]
    if hasattr(os, "sched_getaffinity"):
        limits.append(len(os.sched_getaffinity(0)))
    quotas = [*_limits("", "cpu.max"), *_limits("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us")]
    return max(1, min([*limits, *(math.floor(allowed / period) for allowed, period in quotas)]))


def memory_bytes() -> int:
    limits = [*_limits("", "memory.max"), *_limits("memory", "memory.limit_in_bytes")]
    return min([psutil.virtual_memory().total, *(limit for (limit,) in limits)])


def _limits(controller: str, *files: str) -> Iterator[list[int]]:
    """The numbers in these files, from this process's control group up to the root. Version 2 has no controller."""
    own = Path()
    with suppress(OSError):
        for line in _OWN_CGROUPS.read_text(encoding="utf-8").splitlines():
            _, controllers, path = line.split(":", 2)
            own = Path(path.lstrip("/")) if controller in controllers.split(",") else own
    for group in (own, *own.parents):
        with suppress(OSError, ValueError):  # No such file, or "max".
            texts = ((_CGROUPS / controller / group / file).read_text(encoding="ascii") for file in files)
            numbers = [int(word) for text in texts for word in text.split()]
            if numbers and min(numbers) > 0:
                yield numbers
