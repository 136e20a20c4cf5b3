"""The one place where independent work is spread over cores."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from joblib import Parallel, cpu_count, delayed
from threadpoolctl import threadpool_limits

from cirl.errors import CirlError

Shared = TypeVar("Shared")
Task = TypeVar("Task")
Result = TypeVar("Result")
Progress = Callable[[int, int], None]


def run_jobs(
    work: Callable[[Shared, Task], Result],
    shared: Shared,
    tasks: Sequence[Task],
    *,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> list[Result]:
    """`work(shared, task)` for each task, in the tasks' order, on up to `jobs` cores (by default all).

    Put the data in `shared` and keep tasks small. `work` must change neither, and must draw its random numbers
    from a seed in the task, so that the results do not depend on `jobs`.
    """
    if jobs is not None and jobs < 1:
        raise CirlError(f"--jobs cannot be {jobs}. Give 1 or more, or leave it out to use every core.")
    workers = max(1, min(jobs or cpu_count(), cpu_count(), len(tasks)))
    # Threads share the data and JAX's compiled programs, which run without the interpreter's lock.
    parallel = Parallel(workers, prefer="threads", return_as="generator", batch_size=1)
    results = []
    with threadpool_limits(1):
        for result in parallel(delayed(work)(shared, task) for task in tasks):
            results.append(result)
            if progress:
                progress(len(results), len(tasks))
    return results
