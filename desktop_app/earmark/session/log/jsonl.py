"""The log's file format: append-only JSON Lines, each line synced to disk as it is written."""

import json
import os
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO
lazy import fcntl

from pydantic_core import from_json

from earmark.errors import EarmarkError
from earmark.storage.files import replace_file, sync_directories

type JsonObject = dict[str, Any]

MAX_MEGABYTES = 500


class LogWriteError(EarmarkError):
    """A log write failed. The file holds no part of it, so the write can be retried."""


def encode_line(fields: Mapping[str, Any]) -> bytes:
    # A file name that is invalid Unicode is written as a JSON escape, and round-trips.
    line = json.dumps(fields, ensure_ascii=False, allow_nan=False)
    return line.encode(errors="backslashreplace") + b"\n"


def decode_line(line: bytes) -> JsonObject | None:
    """Return the JSON object in `line`, or None if it is truncated or has no `event` string."""
    try:
        fields = from_json(line)
    except ValueError:
        # `json` is three times slower, but also reads a byte-order mark and lone surrogates.
        try:
            fields = json.loads(line)
        except ValueError, RecursionError:
            return None
    return fields if isinstance(fields, dict) and isinstance(fields.get("event"), str) else None


def read_log_bytes(path: Path, *, first_line_only: bool = False) -> bytes:
    try:
        if path.stat().st_size > MAX_MEGABYTES * 2**20:
            raise EarmarkError(
                f"{path}: the file exceeds the limit of {MAX_MEGABYTES} MB for a log. "
                "Move it out of the sessions directory."
            )
        with path.open("rb") as file:
            return (file.readline() if first_line_only else file.read()).rstrip()
    except OSError as error:
        raise EarmarkError(f"{path}: {error.strerror}. Check the path.") from error


def iter_decoded_lines(path: Path) -> Iterator[JsonObject]:
    """Yield each decoded line, skipping a last line that a crash truncated before confirmation."""
    lines = read_log_bytes(path).splitlines()
    for line_number, line in enumerate(lines, 1):
        if (fields := decode_line(line)) is not None:
            yield fields
        elif line.strip() and line_number < len(lines):
            raise EarmarkError(
                f"{path}, line {line_number}: this line is damaged. Restore the file from a "
                "backup, or delete the line to continue without its event."
            )


class LogWriter:
    """Appends lines to a log, and keeps a copy in memory to rewrite the file if it disappears.

    With `durable=False`, writes are not synced to disk.
    """

    def __init__(self, path: Path, *, durable: bool = True) -> None:
        self.path = path
        self._durable = durable
        self._file: BinaryIO | None = None
        self._content = bytearray()
        self._failed_lines: set[bytes] = set()  # lines whose write failed, but may be in the file
        self._write_lock = threading.Lock()
        if path.exists():
            lines = read_log_bytes(path).splitlines()
            complete_lines = lines if lines and decode_line(lines[-1]) else lines[:-1]
            self._content += b"".join(line + b"\n" for line in complete_lines)

    def append_line(self, fields: Mapping[str, Any]) -> None:
        """Write and sync one line, or raise `LogWriteError`."""
        line = encode_line(fields)
        with self._write_lock:
            try:
                if self._content:
                    self._write_line(line)
                else:  # an atomic write, so that a log always has its header
                    self._write_content(self.path, line)
            except OSError as error:
                self._failed_lines.add(line.rstrip())
                self._truncate_failed_write(line)
                raise _make_write_error(self.path, error) from error
            self._content += line

    def move_to(self, path: Path) -> None:
        """Write all lines to `path` and append there from now on. The old file is not modified."""
        self.close()
        try:
            if self._content:
                self._write_content(path, bytes(self._content))
        except OSError as error:
            raise _make_write_error(path, error) from error
        self.path = path

    def close(self) -> None:
        if self._file is not None:
            with suppress(OSError):
                self._file.close()
            self._file = None

    def _write_line(self, line: bytes) -> None:
        if self._file is None:
            self._write_content(self.path, bytes(self._content))
            self._file = self.path.open("ab")
        self._file.write(line)
        self._file.flush()
        if self._durable:
            _sync_file(self._file.fileno())
        # Writing to a deleted file succeeds. Its size reveals that on network shares too; its inode
        # does not.
        if self.path.stat().st_size != len(self._content) + len(line):
            raise OSError(0, "another program has changed it")

    def _write_content(self, path: Path, content: bytes) -> None:
        """Make `path` contain `content`; raise if that would overwrite another booth's lines."""
        existing = path.read_bytes() if path.exists() else b""
        if existing == content:
            return
        foreign_lines = set(existing.splitlines()) - set(content.splitlines()) - self._failed_lines
        if any(map(decode_line, foreign_lines)):
            raise LogWriteError(
                f"{path}: this session has been continued in another booth. To keep this "
                "booth's answers instead, move that file out of the directory."
            )
        if existing.startswith(content):
            os.truncate(path, len(content))
        else:
            replace_file(path, content)
            if self._durable:
                sync_directories(path)

    def _truncate_failed_write(self, line: bytes) -> None:
        """Truncate what a failed write left, which may be a complete line that was not synced."""
        self.close()
        with suppress(OSError):
            existing = self.path.read_bytes()
            if len(existing) > len(self._content) and (self._content + line).startswith(existing):
                os.truncate(self.path, len(self._content))


def _make_write_error(path: Path, error: OSError) -> LogWriteError:
    return LogWriteError(
        f"{path}: cannot be written ({error.strerror}). Free some space or restore the directory."
    )


def _sync_file(descriptor: int) -> None:
    os.fsync(descriptor)
    if sys.platform == "darwin":  # where fsync leaves the data in the drive's cache
        with suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
