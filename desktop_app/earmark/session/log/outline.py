"""The facts about a log that are read without decoding its trials or its playback events."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

from earmark.errors import EarmarkError
from earmark.session.log.events import Ending
from earmark.session.log.header import SessionHeader, parse_header
from earmark.session.log.jsonl import JsonObject, decode_line, read_log_bytes

_MAX_CACHED_LOGS = 4096
_INDEXED_LINE = re.compile(rb'\n(\{"event": ?"(?:answer|form|take_back|resume)".*)')
_PRACTICE_TRIAL = re.compile(rb'"role": ?"practice".*?"step": ?\d+, ?"number": ?(\d+)')


@dataclass(frozen=True, kw_only=True)
class LogOutline:
    path: Path
    size: int  # bytes
    header: SessionHeader
    last_event: JsonObject
    answer_count: int  # listening trials, including practice; excludes undone answers
    response_seconds: float  # of all pages
    dropout_count: int  # during the answers that are in the results
    booths: tuple[str, ...]  # the computers, in order of use; an unknown one is omitted
    personal_answers: Mapping[int, JsonObject]  # the events whose values are personal, by trial

    @property
    def ending(self) -> Ending | None:
        return self.last_event.get("how") if self.last_event["event"] == "end" else None

    @property
    def summaries(self) -> Mapping[str, Any]:
        return self.last_event.get("summaries", {}) if self.ending else {}

    @property
    def last_event_time(self) -> datetime:
        try:
            return datetime.fromisoformat(self.last_event["time"]).astimezone()
        except KeyError, TypeError, ValueError:
            return self.header.time


def read_outline(path: Path) -> LogOutline:
    """Return the outline of the log at `path`, from a cache if the file has not changed."""
    try:
        status = path.stat()
    except OSError as error:
        raise EarmarkError(f"{path}: {error.strerror}. Check the path.") from error
    return _read_file_version(path, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@lru_cache(maxsize=_MAX_CACHED_LOGS)
def _read_file_version(path: Path, size: int, *timestamps: int) -> LogOutline:
    content = read_log_bytes(path)
    header = parse_header(decode_line(content.partition(b"\n")[0]), path)
    # A crash may have truncated the last line.
    last_events = filter(None, map(decode_line, reversed(content.rsplit(b"\n", 2)[-2:])))
    answers: dict[int, JsonObject] = {}
    undone_numbers, equipment = set(), [header.equipment]
    try:
        for fields in filter(None, map(decode_line, _INDEXED_LINE.findall(content))):
            if fields["event"] == "resume":
                equipment.append(dict(fields["equipment"]))
            elif fields["event"] == "take_back":
                undone_numbers.add(fields["trial"])
            else:
                answers[fields["trial"]] = fields
        active = {
            number: fields["dropouts"]
            for number, fields in answers.items()
            if fields["event"] == "answer" and number not in undone_numbers
        }
        practice_numbers = _PRACTICE_TRIAL.findall(content) if any(active.values()) else ()
        scored_numbers = active.keys() - map(int, practice_numbers)
        return LogOutline(
            path=path,
            size=size,
            header=header,
            last_event=next(last_events, {"event": "session"}),
            answer_count=len(active),
            response_seconds=sum(fields["response_time"] for fields in answers.values()),
            dropout_count=sum(active[number] for number in scored_numbers),
            booths=tuple(dict.fromkeys(filter(None, (item.get("computer") for item in equipment)))),
            personal_answers={n: fields for n, fields in answers.items() if fields.get("personal")},
        )
    except (KeyError, TypeError, ValueError) as error:
        raise EarmarkError(
            f"{path}: an event has a missing or invalid field ({error}). Restore the file from a "
            "backup."
        ) from error
