"""The session header: the first line of a log. Its field names are the serialized keys."""

import json
from collections.abc import Callable, Iterable
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import AwareDatetime, BaseModel, ConfigDict, ValidationError, model_validator

from earmark.errors import EarmarkError
from earmark.session.log.jsonl import JsonObject, decode_line, read_log_bytes
from earmark.study.definition import Study
from earmark.study.stimuli.sources import Stimulus

LOG_FORMAT = 1

SessionMode = Literal["real", "simulated", "preview"]


class LoggedStimulus(BaseModel):
    id: str
    file: str
    condition: str
    programme: str
    gain_db: float
    processing: str = ""  # identifies the processor and setting that are applied to `file`

    def to_stimulus(self) -> Stimulus:
        return Stimulus(
            id=self.id, path=Path(self.file), condition=self.condition, programme=self.programme
        )


class SessionHeader(BaseModel):
    model_config = ConfigDict(frozen=True)

    event: Literal["session"] = "session"
    format: int = LOG_FORMAT
    time: AwareDatetime
    session: str  # a UUID, so that copies of one log are counted once
    subject: str
    subject_number: int  # from 1; selects the row of each Latin square
    visit: int = 1  # from 1; orders the subject's sessions independently of the clock
    mode: SessionMode
    seed: int
    study_path: str
    study: dict[str, Any]  # with every default filled in
    step_order: list[int]
    stimuli: list[list[LoggedStimulus]]  # by step index
    checksums: dict[str, str]
    notes: list[str]
    equipment: dict[str, Any]
    versions: dict[str, str]
    # Release 0.1.0 wrote none of the following, so every identity can be derived without them.
    study_id: str = ""
    previous_session: str = ""  # the UUID of the subject's preceding session
    group: str = ""

    @model_validator(mode="after")
    def _check_steps(self) -> Self:
        """Check what is read without parsing `study`."""
        steps = self.study.get("steps")
        if not (isinstance(steps, list) and all(isinstance(step, dict) for step in steps)):
            raise ValueError("study.steps must be a list of objects")
        if len(self.stimuli) != len(steps) or set(self.step_order) - set(range(len(steps))):
            raise ValueError("stimuli and step_order must match study.steps")
        return self

    def __hash__(self) -> int:
        return hash(self.session)

    @property
    def is_from_first_release(self) -> bool:
        return not self.study_id

    @property
    def title(self) -> str:
        return str(self.study.get("title", ""))


def sort_oldest_first[T](
    sessions: Iterable[T], get_header: Callable[[T], SessionHeader]
) -> list[T]:
    """Sort by start time, keeping each subject's visits in order if the clock was set back."""
    latest_times: dict[tuple[str, str, str], datetime] = {}
    dated_sessions = []
    for session in sorted(
        sessions, key=lambda item: (get_header(item).visit, get_header(item).time)
    ):
        header = get_header(session)
        subject_key = header.title, header.mode, header.subject.casefold()
        latest_times[subject_key] = max(latest_times.get(subject_key, header.time), header.time)
        dated_sessions.append((latest_times[subject_key], session))
    return [session for _, session in sorted(dated_sessions, key=lambda pair: pair[0])]


def read_header(path: Path) -> SessionHeader:
    """Read and parse only the first line of the log at `path`."""
    return parse_header(decode_line(read_log_bytes(path, first_line_only=True)), path)


def parse_header(fields: JsonObject | None, path: Path) -> SessionHeader:
    if fields is None or fields["event"] != "session":
        raise EarmarkError(
            f"{path}, line 1: this is not the start of a session log. "
            "Move the file out of the sessions directory, or restore it from a backup."
        )
    if isinstance(fields.get("format"), int) and fields["format"] > LOG_FORMAT:
        raise EarmarkError(
            f"{path}, line 1: the log has format {fields['format']}, from a newer Earmark; this "
            f"version reads up to format {LOG_FORMAT}. Upgrade Earmark."
        )
    try:
        return SessionHeader.model_validate(fields)
    except ValidationError as error:
        raise _make_header_error(path, error) from error


def parse_logged_study(header: SessionHeader, path: Path) -> Study:
    try:
        return _parse_study_json(json.dumps(header.study))
    except ValidationError as error:
        raise _make_header_error(path, error) from error


@lru_cache(maxsize=32)
def _parse_study_json(text: str) -> Study:
    """The sessions of a panel share a few versions of one study, and validating it is slow."""
    return Study.model_validate(json.loads(text))


def _make_header_error(path: Path, error: ValidationError) -> EarmarkError:
    key_path = ".".join(map(str, error.errors()[0]["loc"])) or "study.steps"
    return EarmarkError(
        f"{path}, line 1: {key_path} cannot be read. Upgrade Earmark if a newer one wrote the log, "
        "or else restore the file from a backup."
    )
