"""SHA-256 checksums of files, cached by path, size and timestamps."""

import hashlib
import os
import time
from contextlib import suppress
from pathlib import Path

from earmark.sound.cache import read_entry, write_entry
from earmark.sound.files import make_read_error
from earmark.storage.directories import get_cache_directory

# FAT's timestamp resolution: a more recent file could change again under the same timestamp.
_MIN_AGE_SECONDS = 2.0


def compute_checksum(path: Path) -> str:
    """Return the file's SHA-256 in hexadecimal, reading the file only on a cache miss."""
    if checksum := get_cached_checksum(path):
        return checksum
    try:
        stat = path.stat()
        is_cacheable = abs(time.time() - stat.st_mtime) > _MIN_AGE_SECONDS
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").digest()
    except OSError as error:
        raise make_read_error(path, error) from error
    if is_cacheable:
        write_entry(_get_entry_path(path, stat), digest)
    return digest.hex()


def get_cached_checksum(path: Path) -> str | None:
    with suppress(OSError):
        if digest := read_entry(_get_entry_path(path, path.stat())):
            return digest.hex()
    return None


def _get_entry_path(path: Path, stat: os.stat_result) -> Path:
    identity = str(path.absolute()), stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns
    return (
        get_cache_directory() / "checksums" / hashlib.sha256(ascii(identity).encode()).hexdigest()
    )
