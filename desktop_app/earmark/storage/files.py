"""Text file reading with encoding detection, and atomic file writing."""

import os
import sys
import time
import uuid
import zlib
from contextlib import suppress
from pathlib import Path

lazy import chardet

from earmark.errors import EarmarkError

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]


def read_text(path: Path, *, limit_mb: int) -> str:
    """Return a UTF-8, UTF-16 or Windows-1252 file's text, with newlines as `\\n`."""
    try:
        if path.stat().st_size > limit_mb * 2**20:
            raise EarmarkError(
                f"{path}: the file exceeds the size limit of {limit_mb} MB. "
                "Check that it is the right file, or split it."
            )
        data = path.read_bytes()
        detection = chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=len(data) + 1)
        encoding = detection["encoding"] or "utf-8"
        return data.decode(encoding).replace("\r\n", "\n").replace("\r", "\n")
    except OSError as error:
        raise EarmarkError(f"{path}: {error.strerror}. Check the path.") from error
    except UnicodeError as error:
        raise EarmarkError(f"{path}: this is not a text file. Save it as UTF-8.") from error


def write_atomically(path: Path, data: bytes) -> None:
    """Atomically replace `path` with `data`, creating its parent directories."""
    try:
        replace_file(path, data)
    except OSError as error:
        raise EarmarkError(
            f"{path}: cannot be written ({error.strerror}). "
            "Close it in other programs, free disk space or choose another directory."
        ) from error


def replace_file(path: Path, data: bytes) -> None:
    """Like `write_atomically`, but propagate `OSError` to the caller."""
    temporary_path = path.with_name(f"{_get_temporary_prefix(path)}{uuid.uuid4().hex[:12]}.part")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with temporary_path.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        # Retry on Windows, where renaming fails while a virus scanner has the new file open.
        for _ in range(10 if sys.platform == "win32" else 0):
            with suppress(PermissionError):
                temporary_path.replace(path)
                return
            time.sleep(0.05)
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


def sync_directories(path: Path) -> None:
    """Sync the directory entries of `path`, except where unsupported (Windows, some shares)."""
    for directory in path.absolute().parents[:2]:
        with suppress(OSError):
            descriptor = os.open(directory, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)


def find_temporary_files(path: Path) -> list[Path]:
    """Return the temporary files left by interrupted writes of `path`."""
    return sorted(path.parent.glob(f"{_get_temporary_prefix(path)}*.part"))


def _get_temporary_prefix(path: Path) -> str:
    return f".{zlib.crc32(os.fsencode(path.name)):08x}"
