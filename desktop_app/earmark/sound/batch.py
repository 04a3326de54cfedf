"""Cached computations over many audio files, in a thread pool."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

lazy from threadpoolctl import threadpool_limits

from earmark.errors import EarmarkError
from earmark.progress import Progress
from earmark.sound import cache
from earmark.sound.checksums import compute_checksum, get_cached_checksum
from earmark.sound.files import AudioFile, open_audio

type FileResult = tuple[str, cache.Arrays] | EarmarkError

_MAX_WORKER_COUNT = 8
_SAMPLE_BUDGET = 2**25  # 128 MB decoded: 6 minutes of stereo at 48 kHz
_MAX_LISTED_ERROR_COUNT = 20

_budget_condition = threading.Condition()
_open_sample_counts: list[int] = []


def measure_within_budget[T](path: Path, measure: Callable[[AudioFile], T]) -> T:
    """Call `measure`, which decodes the whole file, once that fits the threads' shared budget.

    A file that exceeds the budget waits until no other is decoded.
    """
    with open_audio(path) as file:
        count = min(file.sample_count, _SAMPLE_BUDGET)
        with _budget_condition:
            _budget_condition.wait_for(lambda: sum(_open_sample_counts) + count <= _SAMPLE_BUDGET)
            _open_sample_counts.append(count)
        try:
            return measure(file)
        finally:
            with _budget_condition:
                _open_sample_counts.remove(count)
                _budget_condition.notify_all()


def map_files(
    namespace: str,
    paths: Sequence[Path],
    compute: Callable[[Path], cache.Arrays],
    progress: Progress | None = None,
) -> list[FileResult]:
    """Return (checksum, arrays) or an error for each path, calling `compute` on cache misses.

    Threads suffice, because decoding, resampling, filters and FFTs release the GIL. Starting
    processes would take longer than a small study's whole batch.
    """
    results: dict[int, FileResult] = {}

    def store_result(index: int, result: FileResult) -> None:
        results[index] = result
        if progress:
            progress(len(results), len(paths))

    def compute_result(index: int) -> tuple[int, FileResult]:
        try:
            checksum = compute_checksum(paths[index])
            if (arrays := cache.load_arrays(namespace, checksum)) is None:
                cache.save_arrays(namespace, checksum, arrays := compute(paths[index]))
        except EarmarkError as error:
            return index, error
        return index, (checksum, arrays)

    # Hashing reads the whole file, so files without a cached checksum also go to the pool.
    for index, path in enumerate(paths):
        if (checksum := get_cached_checksum(path)) and (
            arrays := cache.load_arrays(namespace, checksum)
        ):
            store_result(index, (checksum, arrays))

    if pending := [index for index in range(len(paths)) if index not in results]:
        pool = ThreadPoolExecutor(min(os.cpu_count() or 1, _MAX_WORKER_COUNT))
        with threadpool_limits(1, "blas"):
            try:
                for future in as_completed([pool.submit(compute_result, i) for i in pending]):
                    store_result(*future.result())
            finally:
                pool.shutdown(cancel_futures=True)
    return [results[index] for index in range(len(paths))]


def unwrap_results[T](results: Sequence[T | EarmarkError]) -> list[T]:
    """Return `results` if none is an error; otherwise raise one error that lists the failures."""
    if messages := [str(result) for result in results if isinstance(result, EarmarkError)]:
        if (omitted_count := len(messages) - _MAX_LISTED_ERROR_COUNT) > 0:
            messages[_MAX_LISTED_ERROR_COUNT:] = [f"… and {omitted_count:,} more."]
        raise EarmarkError("\n".join(messages))
    return [result for result in results if not isinstance(result, EarmarkError)]
