"""What this process may really use. A container or a batch job often sees far more than it is allowed."""

import os

import joblib
import psutil

_ALWAYS_ROOM = 2**27


def cpu_threads() -> int:
    """Physical cores within the quota: threads beyond it are ruinous."""
    if os.environ.get("WORKBENCH_THREADS", "").isdigit():
        return max(1, int(os.environ["WORKBENCH_THREADS"]))
    return min(joblib.cpu_count(), max(psutil.cpu_count(logical=False) or 1, 2))


def memory_bytes() -> int:
    from distributed.system import memory_limit

    return memory_limit()


def has_room(needed: float) -> bool:
    """With a fifth to spare. Small jobs do not ask, since finding the limit takes longer than they do."""
    return needed < _ALWAYS_ROOM or needed < 0.8 * memory_bytes()
