"""Fallback logs: local copies that are written while a sessions directory is unwritable."""

import os
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from earmark.errors import EarmarkError
from earmark.session.log.header import read_header
from earmark.session.log.jsonl import LogWriter
from earmark.session.log.locking import lock_subject
from earmark.session.log.record import get_personal_path
from earmark.storage.directories import get_settings_directory
from earmark.storage.files import write_atomically

_MARKER_FILE_NAME = "home.txt"  # next to each fallback log; contains its primary path


def _get_fallback_root() -> Path:
    return get_settings_directory() / "spare"


def create_fallback_path(primary_path: Path) -> Path:
    """Return a new fallback path on this computer for the log at `primary_path`."""
    encoded_path = os.fsencode(primary_path.resolve())
    directory = _get_fallback_root() / sha256(encoded_path).hexdigest()[:12]
    write_atomically(directory / _MARKER_FILE_NAME, encoded_path)
    return directory / primary_path.name


def is_fallback_path(path: Path) -> bool:
    return path.is_relative_to(_get_fallback_root())


def delete_fallback_log(fallback_path: Path) -> None:
    for path in (
        get_personal_path(fallback_path),
        fallback_path,
        fallback_path.with_name(_MARKER_FILE_NAME),
    ):
        with suppress(OSError):
            path.unlink()
    with suppress(OSError):
        fallback_path.parent.rmdir()


def find_fallback_logs(sessions_directory: Path) -> Iterator[tuple[Path, Path]]:
    """Yield (fallback path, primary path) for each log that belongs under `sessions_directory`."""
    for marker_path in sorted(_get_fallback_root().glob(f"*/{_MARKER_FILE_NAME}")):
        primary_path = Path(os.fsdecode(marker_path.read_bytes()))
        if (
            primary_path.is_relative_to(sessions_directory.resolve())
            and marker_path.with_name(primary_path.name).exists()
        ):
            yield marker_path.with_name(primary_path.name), primary_path


def recover_fallback_logs(sessions_directory: Path) -> list[str]:
    """Move fallback logs to their primary paths. Return a note for each that cannot be moved."""
    notes = []
    for fallback_path, primary_path in find_fallback_logs(sessions_directory):
        try:
            lock = lock_subject(primary_path.parent, read_header(fallback_path).subject)
            try:
                LogWriter(get_personal_path(fallback_path)).move_to(get_personal_path(primary_path))
                LogWriter(fallback_path).move_to(primary_path)
                delete_fallback_log(fallback_path)
            finally:
                lock.release()
        except EarmarkError as error:
            notes.append(f"Some answers are only in {fallback_path}. {error}")
    return notes
