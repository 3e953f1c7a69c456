"""Do independent jobs here, or on local Dask workers. The results are the same either way."""

import logging
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, TypeVar

from workbench.engine import registry
from workbench.progress import progress

T = TypeVar("T")


def each(work: Callable[..., T], jobs: Sequence[tuple[Any, ...]], *, workers: int, label: str) -> Iterator[T]:
    """Yield `work(*job)` for each job, in order."""
    with progress(label, len(jobs)) as advance:
        # The first job runs here, so that it alone fetches the model and stores what all the others need.
        here = len(jobs) if workers == 1 or len(jobs) < 3 else 1
        for job in jobs[:here]:
            yield work(*job)
            advance(1)
        for result in _on_workers(work, jobs[here:], workers) if jobs[here:] else ():
            yield result
            advance(1)


def _on_workers(work: Callable[..., T], jobs: Sequence[tuple[Any, ...]], workers: int) -> Iterator[T]:
    from dask.distributed import Client, LocalCluster

    cluster = LocalCluster(
        n_workers=min(workers, len(jobs)),
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        memory_limit=0,
        silence_logs=logging.CRITICAL,
        env={"WORKBENCH_THREADS": "1"},
    )
    with cluster, Client(cluster, set_as_default=False) as client:
        futures = [client.submit(partial(Portable(work), *job), key=f"job-{index}") for index, job in enumerate(jobs)]
        while futures:
            yield futures.pop(0).result()


class Portable:
    """A function that carries the user's registered functions with it to another process."""

    def __init__(self, work: Callable[..., Any]) -> None:
        self._work = work
        self._own = {key: entry for key, entry in registry.entries.items() if entry.source_hash}

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        registry.entries.update(self._own)
        return self._work(*arguments, **options)
