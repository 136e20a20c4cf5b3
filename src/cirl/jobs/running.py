"""The one place where independent work is spread over cores or machines."""

import ctypes
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from contextvars import ContextVar, copy_context
from functools import partial
from typing import TypeVar

from joblib import Parallel, cpu_count, delayed
from threadpoolctl import ThreadpoolController

from cirl.errors import CirlError
from cirl.jobs.cluster import Cluster

Shared = TypeVar("Shared")
Task = TypeVar("Task")
Result = TypeVar("Result")
Progress = Callable[[int, int], None]

_cluster: ContextVar[Cluster | None] = ContextVar("cluster", default=None)
_in_job: ContextVar[bool] = ContextVar("in_job", default=False)


@contextmanager
def on_cluster(address: str | None) -> Iterator[None]:
    """Inside this block, studies send their jobs to the Dask scheduler at `address`. None changes nothing."""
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

    Put the data in `shared` and keep tasks small. `work` must change neither, and must draw its random numbers
    from a seed in the task, so that the results do not depend on where it ran. `keep(position, result)` is called
    as each task ends. `local` work is too light to be worth sending to a cluster.
    """
    if jobs is not None and jobs < 1:
        raise CirlError(f"--jobs cannot be {jobs}. Give 1 or more, or leave it out to use every core.")
    cluster, results, one_at_a_time = _cluster.get(), {}, threading.Lock()

    def ended(position: int, result: Result) -> None:
        with one_at_a_time:
            results[position] = result
            if keep:
                keep(position, result)
            if progress:
                progress(len(results), len(tasks))

    if _in_job.get():  # the cores are taken already
        for position, task in enumerate(tasks):
            ended(position, work(shared, task))
    elif cluster and not local:
        cluster.run(partial(_as_job, work), shared, tasks, ended)
    else:
        _on_threads(work, shared, tasks, ended, min(jobs or cpu_count(), cpu_count()))
    return [results[position] for position in range(len(tasks))]


def _on_threads(work: Callable, shared: object, tasks: Sequence, ended: Callable, cores: int) -> None:
    """Threads share the data and JAX's compiled programs, which run without the interpreter's lock."""
    pools, stopping, lock = ThreadpoolController(), threading.Event(), threading.Lock()
    busy: set[threading.Thread] = set()

    def run(position: int) -> None:
        with suppress(_Stopped):
            try:
                with lock:
                    busy.add(threading.current_thread())
                if not stopping.is_set():
                    ended(position, _as_job(work, shared, tasks[position], pools))
            finally:
                with lock:
                    busy.discard(threading.current_thread())

    parallel = Parallel(max(1, min(cores, len(tasks))), backend="threading", batch_size=1)
    with pools.limit(limits=1):  # BLAS has one limit for the process, which no job must lift as it ends
        try:
            parallel(map(delayed(run), range(len(tasks))))
        except BaseException:
            stopping.set()
            # Ctrl-C reaches only the main thread, and one left running inside JAX would crash Python as it exits.
            with lock:  # an idle thread would die in its pool's own code
                others = busy - {threading.current_thread()}
                for thread in others:
                    identity = ctypes.c_ulong(thread.ident or 0)
                    ctypes.pythonapi.PyThreadState_SetAsyncExc(identity, ctypes.py_object(_Stopped))
            for thread in others:
                thread.join()
            raise


class _Stopped(BaseException):
    """Raised inside a job whose study has ended."""


def _as_job(work: Callable, shared: object, task: object, pools: ThreadpoolController | None = None) -> object:
    context = copy_context()
    context.run(_in_job.set, True)
    with (pools or ThreadpoolController()).limit(limits=1):  # OpenMP has one for each thread
        return context.run(work, shared, task)
