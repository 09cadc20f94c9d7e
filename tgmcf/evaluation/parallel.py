"""Spread tasks over processes or a Dask cluster, isolating each task's errors."""

import multiprocessing
import operator
import os
import traceback
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import cv2

from tgmcf.errors import InputError


class TaskError(NamedTuple):
    """Why a task failed, and whether a retry may succeed."""

    message: str
    is_retryable: bool = False


type Outcomes[T] = Iterator[tuple[int, T | TaskError]]
_MIN_TASKS_PER_FORK = 4
_WORKER_DIED = TaskError(
    "Its worker process died: it was killed, ran out of memory or crashed.", True
)


def run_tasks[T](
    tasks: Sequence[Callable[[], T]], jobs: int = 1, scheduler: str | None = None
) -> Outcomes[T]:
    """Yield each task's index with its result or `TaskError`, in the order in which they finish."""
    if tasks and scheduler:
        return _run_on_cluster(tasks, scheduler)
    if jobs == 1 or len(tasks) <= 1:
        return (_run_task(index, task) for index, task in enumerate(tasks))
    return _run_in_processes(dict(enumerate(tasks)), min(jobs, len(tasks)))


def _run_task[T](index: int, task: Callable[[], T]) -> tuple[int, T | TaskError]:
    try:
        return index, task()
    except (InputError, OSError) as error:
        return index, TaskError(str(error))
    except MemoryError:
        return index, TaskError("It ran out of memory.", is_retryable=True)
    except (Exception, SystemExit) as error:  # A custom tracker can raise anything.
        frame = traceback.extract_tb(error.__traceback__)[-1]
        location = f"{Path(frame.filename).name}, line {frame.lineno}"
        return index, TaskError(f"{type(error).__name__} in {location}: {error}")


def _run_single_threaded[T](index: int, task: Callable[[], T]) -> tuple[int, T | TaskError]:
    cv2.setNumThreads(1)  # joblib limits the other libraries' threads.
    return _run_task(index, task)


def run_forked(tasks: Sequence[Callable[[], None]]) -> None:
    """Run short tasks on all cores if this process can fork, which avoids new imports."""
    worker_count = min(os.process_cpu_count() or 1, len(tasks) // _MIN_TASKS_PER_FORK)
    # Forking is safe only with a single thread, native ones included. Only Linux lists those.
    if worker_count < 2 or len(list(Path("/proc/self/task").glob("*"))) != 1:
        for task in tasks:
            task()
        return
    with ProcessPoolExecutor(worker_count, multiprocessing.get_context("fork")) as pool:
        list(pool.map(operator.call, tasks))


def create_process_pool(jobs: int, **options: Any) -> Any:
    """Return a pool whose workers use one thread each."""
    import joblib

    with joblib.parallel_config(backend="loky", inner_max_num_threads=1):
        return joblib.Parallel(jobs, batch_size=1, max_nbytes=None, **options)


def _run_in_processes[T](pending: dict[int, Callable[[], T]], jobs: int) -> Outcomes[T]:
    import joblib

    # After Ctrl-C or a failed write, joblib would advise the user to submit fewer tasks.
    warnings.filterwarnings("ignore", ".*adjusting the input task iterator")

    def run_in_pool(indices: list[int]) -> Outcomes[T]:
        calls = [joblib.delayed(_run_single_threaded)(i, pending[i]) for i in indices]
        for index, outcome in create_process_pool(jobs, return_as="generator_unordered")(calls):
            del pending[index]
            yield index, outcome

    while pending:
        try:
            yield from run_in_pool(list(pending))
        except BrokenExecutor:
            # A dead worker breaks the pool. Rerun each running task alone to find the cause.
            for suspect in list(pending)[:jobs]:
                try:
                    yield from run_in_pool([suspect])
                except BrokenExecutor:
                    del pending[suspect]
                    yield suspect, _WORKER_DIED


def _run_on_cluster[T](tasks: Sequence[Callable[[], T]], address: str) -> Outcomes[T]:
    import distributed

    try:
        client = distributed.Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach the Dask scheduler at {address}: {error}") from error
    with client:
        futures = {
            client.submit(_run_single_threaded, index, task, pure=False, priority=-index): index
            for index, task in enumerate(tasks)
        }
        for future in distributed.as_completed(futures, loop=client.loop):
            try:
                yield future.result()
            except distributed.KilledWorker:
                yield futures[future], _WORKER_DIED
