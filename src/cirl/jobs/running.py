"""The one place where independent work is spread over cores or machines."""

import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from contextlib import closing, contextmanager
from contextvars import ContextVar, copy_context
from functools import partial
from typing import TypeVar

from joblib import cpu_count
from threadpoolctl import ThreadpoolController

from cirl.errors import CirlError, OutlierWarning
from cirl.jobs.cluster import Cluster

Shared = TypeVar("Shared")
Task = TypeVar("Task")
Result = TypeVar("Result")
Progress = Callable[[int, int], None]

_cluster: ContextVar[Cluster | None] = ContextVar("cluster", default=None)
_cancelled: ContextVar[threading.Event | None] = ContextVar("cancelled", default=None)  # None outside a job


@contextmanager
def on_cluster(address: str | None) -> Iterator[None]:
    """Send the fits of `evaluate`, `tune` and `reproduce` to a Dask cluster, inside a `with` block.

    Parameters
    ----------
    address : str or None
        The scheduler's address, such as "tcp://HOST:8786". With None the fits stay on this machine.

    Examples
    --------
    >>> with on_cluster(None):
    ...     run_jobs(pow, 2, [1, 2, 3])
    [2, 4, 8]
    """
    if address is None:
        yield
        return
    with closing(Cluster(address)) as cluster:
        token = _cluster.set(cluster)
        try:
            yield
        finally:
            _cluster.reset(token)


def run_jobs(
    work: Callable[[Shared, Task], Result],
    shared: Shared,
    tasks: Sequence[Task],
    *,
    jobs: int | None = None,
    progress: Progress | None = None,
    keep: Callable[[int, Result], None] | None = None,
    local: bool = False,
) -> list[Result]:
    """`work(shared, task)` for each task, in the tasks' order, on up to `jobs` cores (by default all).

    Put the data in `shared` and keep tasks small. `work` must not change `shared`, and must draw its random numbers
    from a seed, so that the results do not depend on where it ran. `keep(position, result)` is called as each task
    ends. `local` work is too light to be worth sending to a cluster.
    """
    if jobs is not None and jobs < 1:
        raise CirlError(f"--jobs cannot be {jobs}. Give 1 or more, or leave it out to use every core.")
    cluster, results = _cluster.get(), {}

    def ended(position: int, result: Result) -> None:
        results[position] = result
        if keep:
            keep(position, result)
        if progress:
            progress(len(results), len(tasks))

    if _cancelled.get():  # inside a job, whose siblings have taken the other cores
        for position, task in enumerate(tasks):
            stop_if_cancelled()
            ended(position, work(shared, task))
    elif cluster and not local:
        cluster.run(partial(_as_job, work), shared, tasks, ended)
    else:
        with warnings.catch_warnings(action="ignore", category=OutlierWarning):  # it would number a fold's rows
            _on_threads(work, shared, tasks, ended, min(jobs or cpu_count(), cpu_count()))
    return [results[position] for position in range(len(tasks))]


def stop_if_cancelled() -> None:
    """Long work calls this now and then, since Ctrl-C reaches only the main thread."""
    if (cancelled := _cancelled.get()) and cancelled.is_set():
        raise CancelledError


def _on_threads(work: Callable, shared: object, tasks: Sequence, ended: Callable, cores: int) -> None:
    """Threads share the data and JAX's compiled programs, which run without the interpreter's lock."""
    pools, cancelled = ThreadpoolController(), threading.Event()
    job = partial(_as_job, work, shared, pools=pools, cancelled=cancelled)
    with pools.limit(limits=1), ThreadPoolExecutor(cores) as executor:  # BLAS has one limit for the whole process
        try:
            positions = {executor.submit(job, task): position for position, task in enumerate(tasks)}
            for future in as_completed(positions):
                ended(positions[future], future.result())
        finally:
            cancelled.set()
            executor.shutdown(cancel_futures=True)


def _as_job(
    work: Callable,
    shared: object,
    task: object,
    pools: ThreadpoolController | None = None,
    cancelled: threading.Event | None = None,
) -> object:
    context = copy_context()
    context.run(_cancelled.set, cancelled or threading.Event())
    with (pools or ThreadpoolController()).limit(limits=1):  # OpenMP has a limit for each thread
        return context.run(work, shared, task)
