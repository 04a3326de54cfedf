"""Starts a new session, or resumes a subject's unfinished one."""

import platform
import secrets
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import cache, partial
from importlib.metadata import version
from itertools import chain, count
from pathlib import Path
from typing import Any

from filelock import BaseFileLock

from earmark.errors import EarmarkError
from earmark.session.identity.design import build_design
from earmark.session.identity.studies import derive_study_id
from earmark.session.log.fallback import recover_fallback_logs
from earmark.session.log.header import SessionHeader, SessionMode
from earmark.session.log.jsonl import encode_line, iter_decoded_lines
from earmark.session.log.locking import lock_numbering, lock_subject
from earmark.session.log.record import SessionRecord, get_personal_path, read_record
from earmark.session.log.session_log import SessionLog
from earmark.session.naming import normalize_subject_id, to_safe_filename
from earmark.session.randomization import compute_step_order
from earmark.session.runner import SessionRunner
from earmark.session.store.catalogue import SessionEntry
from earmark.session.store.changes import compare_with_session, summarize_changes
from earmark.session.store.history import StudyHistory, load_history
from earmark.session.store.panel import find_panel_sessions
from earmark.session.store.personal import locate_personal_files
from earmark.storage.files import write_atomically
from earmark.study.validation.validated_study import ValidatedStudy


@dataclass(frozen=True, kw_only=True)
class SessionRequest:
    subject: str
    sessions_directory: Path
    mode: SessionMode = "real"
    force_new_visit: bool = False  # start a new visit even if one is unfinished
    seed: int | None = None
    group: str = ""  # by default the group of the subject's earlier visits
    preview_visit: int = 1  # the visit whose steps a preview shows


def create_preview_request(sessions_directory: Path, visit: int, group: str) -> SessionRequest:
    return SessionRequest(
        subject="preview",
        sessions_directory=sessions_directory,
        mode="preview",
        force_new_visit=True,
        group=group,
        preview_visit=visit,
    )


@dataclass(frozen=True)
class _NextVisit:
    history: StudyHistory
    directory: Path  # of the log and the lock
    subject: str  # as logged
    resumed: SessionEntry | None = None
    previous: SessionEntry | None = None  # the visit that a new one follows


def start_session(
    validated_study: ValidatedStudy, request: SessionRequest, equipment: Mapping[str, Any]
) -> SessionRunner:
    """Start or resume a session. The runner holds the subject's lock until it is closed."""
    recover_fallback_logs(request.sessions_directory)
    with ExitStack() as on_failure:
        with _lock_next_visit(validated_study, request) as (visit, lock):
            on_failure.callback(lock.release)
            record = None
            if visit.resumed:
                record = _read_unfinished_session(visit.resumed, visit.history)
                validated_study = _restore_study(validated_study, record)
                header, log_path = record.header, record.path
            else:
                header = _build_header(validated_study, request, visit, equipment)
                log_path = _choose_log_path(visit.directory, header)
            session_log = SessionLog(
                log_path,
                header,
                lock,
                durable=request.mode == "real",
                elapsed_seconds=record.elapsed_seconds if record else 0,
            )
            on_failure.callback(session_log.close)
            if record is None:
                session_log.writer.append_line(header.model_dump(mode="json"))
        find_earlier_sessions = partial(
            find_panel_sessions, validated_study, request.sessions_directory
        )
        runner = SessionRunner(validated_study, header, session_log, find_earlier_sessions, record)
        if record:
            runner.resume_session(equipment, versions=_get_versions())
        on_failure.pop_all()
    return runner


def _find_next_visit(validated_study: ValidatedStudy, request: SessionRequest) -> _NextVisit:
    subject = normalize_subject_id(request.subject)
    history = load_history(validated_study, request.sessions_directory)
    previous = next(iter(history.list_visits(subject, request.mode)), None)
    if previous and previous.ending is None and not request.force_new_visit:
        directory = previous.path.parent
        return _NextVisit(history, directory, previous.header.subject, resumed=previous)
    subject = previous.identity.id if previous else subject
    return _NextVisit(history, history.directory, subject, previous=previous)


@contextmanager
def _lock_next_visit(
    validated_study: ValidatedStudy, request: SessionRequest
) -> Iterator[tuple[_NextVisit, BaseFileLock]]:
    """Yield the visit and the subject's lock, which the caller releases, under the numbering lock.

    The visit is found again once both are held, since another booth may write until then.
    """
    visit = _find_next_visit(validated_study, request)
    while True:
        directory, subject = visit.directory, visit.subject
        with lock_numbering(directory), ExitStack() as on_retry:
            lock = lock_subject(directory, subject)
            on_retry.callback(lock.release)
            visit = _find_next_visit(validated_study, request)
            if (visit.directory, visit.subject) == (directory, subject):
                on_retry.pop_all()
                yield visit, lock
                return


def _read_unfinished_session(entry: SessionEntry, history: StudyHistory) -> SessionRecord:
    """Read the log, first giving it its personal file if it was renamed or copied without it."""
    paths = locate_personal_files(history.catalogue).get(entry.header.session, [])
    if paths and paths[-1] != (personal_path := get_personal_path(entry.path)):
        lines = {encode_line(f): None for path in paths for f in iter_decoded_lines(path)}
        write_atomically(personal_path, b"".join(lines))
    return read_record(entry.path)


def _restore_study(validated_study: ValidatedStudy, record: SessionRecord) -> ValidatedStudy:
    comparison = compare_with_session(validated_study, record)
    if changes := comparison.list_blocking_changes():
        raise EarmarkError(
            f"{record.path}: this session cannot resume, because the study has changed since it "
            f"began: {summarize_changes(changes)}. Undo the change to resume, or start a new "
            "visit; the answers so far are kept either way."
        )
    return comparison.restore_study()


def _build_header(
    validated_study: ValidatedStudy,
    request: SessionRequest,
    next_visit: _NextVisit,
    equipment: Mapping[str, Any],
) -> SessionHeader:
    study, session = validated_study.study, str(uuid.uuid4())
    history, subject, last_visit = next_visit.history, next_visit.subject, next_visit.previous
    group = study.resolve_group(request.group or (last_visit.group if last_visit else ""))
    visit = last_visit.visit + 1 if last_visit else 1
    if last_visit:
        number = last_visit.header.subject_number
    elif study.groups:
        number = _assign_number_in_group(history.list_sessions(request.mode), group)
    else:
        number = history.get_subject_numbers(request.mode).assign_number(subject)
    design_visit = request.preview_visit if request.mode == "preview" else visit
    seed = secrets.randbits(48) if request.seed is None else request.seed
    return SessionHeader(
        time=datetime.now().astimezone(),
        session=session,
        subject=subject,
        subject_number=number,
        visit=visit,
        mode=request.mode,
        seed=seed,
        study_path=str(validated_study.path),
        study=study.model_dump(mode="json"),
        step_order=compute_step_order(study, number, seed, visit=design_visit, group=group),
        stimuli=[list(stimuli) for stimuli in build_design(validated_study).stimuli],
        checksums=dict(validated_study.checksums),
        notes=validated_study.notes,
        equipment=dict(equipment),
        versions=_get_versions(),
        study_id=history.study_id or derive_study_id(session),
        previous_session=last_visit.header.session if last_visit else "",
        group=group,
    )


def _assign_number_in_group(entries: Sequence[SessionEntry], group: str) -> int:
    """Return the lowest subject number that no included subject of `group` has.

    Each group then has its own Latin squares and programme subsets. With one sequence, subjects
    who alternate between two groups would confound the group with the order of two steps.
    """
    filled = {e.header.subject_number for e in entries if e.group == group and not e.exclusion}
    return next(number for number in count(1) if number not in filled)


@cache
def _get_versions() -> dict[str, str]:
    packages = {name: version(name) for name in ("earmark", "numpy", "scipy")}
    return packages | {"python": platform.python_version(), "system": platform.system()}


def _choose_log_path(directory: Path, header: SessionHeader) -> Path:
    stem = f"{to_safe_filename(header.subject)}-{header.time:%Y%m%dT%H%M%S}"
    names = chain([stem], (f"{stem}-{n}" for n in count(2)))
    return next(path for name in names if not (path := directory / f"{name}.jsonl").exists())
