"""Do independent jobs here, or on Dask workers. The results are the same either way."""

import logging
import uuid
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any, TypeVar

from workbench.errors import WorkbenchError
from workbench.experiments.remote import Errand, Outcome
from workbench.language import packs
from workbench.language.store import AnswerStore
from workbench.machine import cpu_threads
from workbench.progress import caution, progress

T = TypeVar("T")
_IN_FLIGHT = 1000
_client: ContextVar[Any] = ContextVar("client", default=None)


@contextmanager
def on_cluster(client: Any) -> Iterator[None]:
    """Within the block, run replicates, banks and sweeps on this `dask.distributed` client.

    The workers need the same release of the workbench, but no shared disk. `simulator.workers` is ignored.
    """
    if not hasattr(client, "submit") or not hasattr(client, "scheduler_info"):
        raise WorkbenchError(f"Expected a Dask client and got a {type(client).__name__}. Pass Client(cluster).")
    if client.status in ("closing", "closed"):
        raise WorkbenchError("That Dask client is closed. Make a new one.")
    token = _client.set(client)
    try:
        yield
    finally:
        _client.reset(token)


def each(work: Callable[..., T], jobs: Sequence[tuple[Any, ...]], *, workers: int, label: str) -> Iterator[T]:
    """Yield `work(*job)` for each job, in order."""
    with progress(label, len(jobs)) as advance:
        if len(jobs) < 2 or (_client.get() is None and (workers == 1 or len(jobs) < 3)):
            for job in jobs:
                yield work(*job)
                advance(1)
            return
        # The first job runs here, so that it alone asks the model for what all the others need.
        with packs.recording() as pack:
            first = work(*jobs[0])
        yield first
        advance(1)
        with _workers(min(workers, len(jobs) - 1)) as client:
            trusted = True
            for job, outcome in zip(jobs[1:], _outcomes(client, Errand(work, pack), jobs[1:], advance), strict=True):
                trusted = trusted and _agrees_with_the_store(outcome.answers)
                for message in outcome.cautions:
                    caution(message)
                yield outcome.result if outcome.done and trusted else work(*job)
                advance(1)


def _agrees_with_the_store(answers: dict[str, Any]) -> bool:
    """Keep a worker's new answers. If this machine had others, one process would have used those."""
    if not answers:
        return True
    (store := AnswerStore()).put(answers)
    return all(list(kept) == list(answers[key]) for key, kept in store.recall(list(answers)).items())


def _outcomes(
    client: Any, errand: Errand, jobs: Sequence[tuple[Any, ...]], advance: Callable[[int], None]
) -> Iterator[Outcome]:
    from dask.distributed import KilledWorker

    name, futures = f"workbench-{uuid.uuid4().hex}", deque[Any]()
    try:
        for index in range(len(jobs)):
            for later in range(index + len(futures), min(index + _IN_FLIGHT, len(jobs))):
                futures.append(client.submit(errand.packed(jobs[later]), key=f"{name}-{later}", priority=-later))
            while not futures[0].done():
                with suppress(TimeoutError):
                    futures[0].exception(timeout=0.5)
                advance(0)  # Lets a watcher stop the wait.
            yield futures.popleft().result()
    except KilledWorker:
        raise WorkbenchError(
            "The same run killed several workers, most likely by using all their memory. Give each more, or set "
            "simulator.record=opinions or shares."
        ) from None
    finally:
        if futures:
            client.cancel(list(futures))


@contextmanager
def _workers(count: int) -> Iterator[Any]:
    if _client.get() is not None:
        yield _client.get()
        return
    from dask.distributed import Client, LocalCluster

    cluster = LocalCluster(
        n_workers=count,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        memory_limit=0,
        silence_logs=logging.CRITICAL,
        env={"WORKBENCH_THREADS": str(max(1, cpu_threads() // count))},
    )
    with cluster, Client(cluster, set_as_default=False) as client:
        yield client
