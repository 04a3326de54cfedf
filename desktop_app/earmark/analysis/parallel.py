"""Process-parallel execution of batch jobs."""

import os
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from multiprocessing.connection import Connection, Pipe
from typing import Any

lazy from joblib import Parallel, cpu_count, delayed, parallel_config

from earmark.progress import Progress

_SAMPLE_SECONDS = 0.2
_MIN_PARALLEL_SECONDS = 2.5  # of remaining work; starting the workers takes about 1 s
_MAX_PROCESSES = 8  # each uses about 100 MB


def run_in_parallel[T](
    function: Callable[..., T], jobs: Sequence[tuple[Any, ...]], progress: Progress
) -> list[T]:
    """Return `function(*job)` for each job, in order.

    Jobs run serially until their measured CPU time justifies starting worker processes.
    """
    results: list[T] = []
    cpu_seconds = 0.0
    for index, job in enumerate(jobs):
        progress(index, len(jobs))
        if (
            cpu_seconds > _SAMPLE_SECONDS
            and cpu_seconds / (index - 1) * (len(jobs) - index) > _MIN_PARALLEL_SECONDS
        ):
            break
        start_time = time.thread_time()
        results.append(function(*job))
        if index:  # the first job's time includes imports
            cpu_seconds += time.thread_time() - start_time
    else:
        return results

    worker_options = {"initializer": _exit_with_parent, "initargs": _get_parent_pipe()[:1]}
    with parallel_config("loky", inner_max_num_threads=1, **worker_options):
        remaining_jobs = (delayed(function)(*job) for job in jobs[len(results) :])
        for result in Parallel(min(cpu_count(), _MAX_PROCESSES), return_as="generator")(
            remaining_jobs
        ):
            results.append(result)
            progress(len(results), len(jobs))
    return results


@cache
def _get_parent_pipe() -> tuple[Connection, Connection]:
    """Return a pipe that is never written to, and closes when this process exits in any way."""
    return Pipe(duplex=False)


def _exit_with_parent(parent_pipe: Connection) -> None:
    """Exit when `parent_pipe` closes; joblib's workers would outlive a killed parent."""

    def wait_for_parent() -> None:
        with suppress(EOFError, OSError):
            parent_pipe.recv_bytes()
        os._exit(1)

    threading.Thread(target=wait_for_parent, daemon=True).start()
