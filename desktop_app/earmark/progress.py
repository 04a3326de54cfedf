"""The progress callback of long-running operations."""

from collections.abc import Callable, Iterator, Sequence

type Progress = Callable[[int, int], None]
"""Called with (completed_count, total_count) in the caller's thread. It may raise to cancel."""


def ignore_progress(completed_count: int, total_count: int) -> None:
    """Discard a progress report."""


def track_progress[T](items: Sequence[T], progress: Progress) -> Iterator[T]:
    """Yield `items`, calling `progress` before each one and after the last."""
    for completed_count, item in enumerate(items):
        progress(completed_count, len(items))
        yield item
    progress(len(items), len(items))
