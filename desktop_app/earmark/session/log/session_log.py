"""The open files of a running session: its log, its personal file and the subject's lock."""

import time
from datetime import datetime
from pathlib import Path

from filelock import BaseFileLock

from earmark.session.log.events import Event, PersonalEvent
from earmark.session.log.fallback import create_fallback_path, delete_fallback_log
from earmark.session.log.header import SessionHeader
from earmark.session.log.jsonl import LogWriteError, LogWriter
from earmark.session.log.locking import lock_subject
from earmark.session.log.record import get_personal_path

type Timestamp = tuple[str, float]


def get_timestamp() -> Timestamp:
    """Return the wall-clock time in ISO 8601, and a monotonic clock reading in seconds."""
    return datetime.now().astimezone().isoformat(timespec="milliseconds"), time.perf_counter()


class SessionLog:
    """Timestamps events and writes them. `elapsed_seconds` is the log's initial `clock` value."""

    def __init__(
        self,
        path: Path,
        header: SessionHeader,
        lock: BaseFileLock,
        *,
        durable: bool,
        elapsed_seconds: float = 0,
    ) -> None:
        self.path = path
        self.writer = LogWriter(path, durable=durable)
        self._personal_writer = LogWriter(get_personal_path(path), durable=durable)
        self.fallback_path: Path | None = None  # the log's current path, if it is not at `path`
        self._header, self._lock = header, lock
        self._clock_origin = get_timestamp()[1] - elapsed_seconds

    def write_event(self, event: Event, timestamp: Timestamp | None = None) -> None:
        wall_time, clock = timestamp or get_timestamp()
        fields = event.to_json()
        clock = round(clock - self._clock_origin, 4)
        writer = self.writer
        if isinstance(event, PersonalEvent):
            # The UUID links the personal file to its log if either is renamed.
            writer, fields = self._personal_writer, fields | {"session": self._header.session}
        # `event` must be the first key: `read_outline` finds lines by their prefix.
        writer.append_line({"event": fields["event"], "time": wall_time, "clock": clock} | fields)

    def switch_to_fallback(self) -> Path:
        """Continue in a fallback copy on this computer, and return its path."""
        fallback_path = create_fallback_path(self.path)
        self._move_to(fallback_path)
        self.fallback_path = fallback_path
        return fallback_path

    def restore_primary_log(self) -> None:
        """Rewrite the log at `path` after a write error, and delete any fallback copy."""
        self._lock.release()  # the lock file may have been deleted with the directory
        self._lock = lock_subject(self.path.parent, self._header.subject)
        self._move_to(self.path)
        if self.fallback_path:
            delete_fallback_log(self.fallback_path)
            self.fallback_path = None

    def close(self) -> None:
        self.writer.close()
        self._personal_writer.close()
        self._lock.release()

    def _move_to(self, path: Path) -> None:
        """Move both files or neither. The log moves last, since it refers to the personal file."""
        previous_path = self._personal_writer.path
        self._personal_writer.move_to(get_personal_path(path))
        try:
            self.writer.move_to(path)
        except LogWriteError:
            self._personal_writer.path = previous_path
            raise
