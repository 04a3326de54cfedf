"""Exclusive locks in a study's directory. The system releases them when a process exits."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from earmark.errors import EarmarkError
from earmark.session.naming import to_safe_filename

_SUBJECT_TIMEOUT_SECONDS = 0.2  # `is_subject_locked` holds the lock for an instant
_NUMBERING_TIMEOUT_SECONDS = 30.0
_NUMBERING_LOCK_NAME = "..numbering.lock"  # no subject's file name starts with a dot


def get_lock_path(directory: Path, subject: str) -> Path:
    return directory / f".{to_safe_filename(subject).casefold()}.lock"


def lock_subject(directory: Path, subject: str) -> BaseFileLock:
    """Acquire the lock on one subject's logs. The caller releases it."""
    return _acquire_lock(
        get_lock_path(directory, subject),
        _SUBJECT_TIMEOUT_SECONDS,
        f"a session of {subject} is open in another window or booth. Close it there first, or "
        "choose another subject.",
    )


@contextmanager
def lock_numbering(directory: Path) -> Iterator[None]:
    """Keep other booths from assigning a subject number until this booth has logged its own."""
    path = directory / _NUMBERING_LOCK_NAME
    lock = _acquire_lock(
        path, _NUMBERING_TIMEOUT_SECONDS, "another booth is still starting a session. Try again."
    )
    try:
        yield
    finally:
        with suppress(OSError):
            path.unlink()
        lock.release()


def is_subject_locked(directory: Path, subject: str) -> bool:
    """Return whether a window or a booth holds the subject's lock."""
    path = get_lock_path(directory, subject)
    try:
        if path.exists():
            with FileLock(path, thread_local=False).acquire(blocking=False):
                pass
    except OSError as error:  # `Timeout` is a subclass
        return isinstance(error, Timeout)
    return False


def _acquire_lock(path: Path, timeout_seconds: float, timeout_message: str) -> BaseFileLock:
    lock = FileLock(path, thread_local=False)
    try:
        lock.acquire(timeout=timeout_seconds)
    except Timeout:
        raise EarmarkError(f"{path.parent}: {timeout_message}") from None
    except OSError as error:
        raise EarmarkError(
            f"{path.parent}: cannot be written ({error.strerror}). Restore the directory, change "
            "its permissions or choose another."
        ) from error
    return lock
