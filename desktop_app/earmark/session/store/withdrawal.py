"""Deletes all files of one subject, which it finds by their content."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from earmark.errors import EarmarkError
from earmark.session.identity.subjects import CORRECTION_KINDS, digest_session
from earmark.session.log.fallback import delete_fallback_log, find_fallback_logs, is_fallback_path
from earmark.session.log.jsonl import decode_line
from earmark.session.log.locking import get_lock_path, lock_subject
from earmark.session.log.outline import LogOutline, read_outline
from earmark.session.log.record import get_personal_path
from earmark.session.naming import is_log_name_of, normalize_subject_id, parse_subject_number
from earmark.session.store.annotating import find_subject_sessions, save_annotation
from earmark.session.store.catalogue import (
    Catalogue,
    SessionEntry,
    build_entries,
    iter_files,
    list_study_aliases,
    load_catalogue,
)
from earmark.session.store.personal import find_owner
from earmark.storage.files import find_temporary_files

_SEARCHED_BYTES = 2**20  # from the start of each file; an editor's swap file has a preamble
_HEADER_START = re.compile(rb'"event": ?"session".{,200}?"session": ?"([\w-]{36})"', re.DOTALL)
_PERSONAL_LINE = re.compile(rb'\{"event": ?"personal", ?"time": ?"[^"]+", ?"clock".*?"trial": ?\d+')
_SESSION_KEY = re.compile(rb'"session": ?"([\w-]{36})"')


@dataclass(frozen=True, kw_only=True)
class Withdrawal:
    """What `withdraw_subject` would delete."""

    files: list[Path]
    subject: str
    entries: Sequence[SessionEntry]
    catalogue: Catalogue


def plan_withdrawal(source: Path, subject: str, study_id: str | None = None) -> Withdrawal:
    """Find the subject's files under `source`, in one study or in all.

    These are the logs and personal files with their copies and backups under any name, the
    fallback logs on this computer, and the annotations that concern nobody else.
    """
    subject, catalogue = normalize_subject_id(subject), load_catalogue(source)
    fallback_paths = [path for path, _ in find_fallback_logs(source)]
    paths = [source] if source.is_file() else [*iter_files(source)]
    paths += [*fallback_paths, *map(get_personal_path, fallback_paths)]
    starts = {path: start for path in paths if (start := _read_session_data(path))}
    all_entries = build_entries(_read_logs(starts), catalogue.active_annotations)
    in_scope = [entry for entry in all_entries if study_id in (None, entry.study_id)]
    entries = find_subject_sessions(in_scope, subject)
    sessions = {entry.header.session for entry in entries}
    owners = {path: _find_sessions(path, start, all_entries) for path, start in starts.items()}
    files = {path for path, owner in owners.items() if owner and owner <= sessions}
    # A file that is too damaged to identify is still the subject's data.
    directories = {path.parent for entry in in_scope for path in entry.copy_paths}
    known_sessions = {entry.header.session for entry in all_entries}
    files |= {
        path
        for path in paths
        if is_log_name_of(path, subject)
        and known_sessions.isdisjoint(owners.get(path, ()))
        and (study_id is None or path.parent in directories)
    }
    logs_and_personal = [p for path in files for p in (path, get_personal_path(path))]
    files |= {
        file
        for path in logs_and_personal
        for file in (path, *find_temporary_files(path))
        if file.is_file() and (owners.get(file, set()) & known_sessions) <= sessions
    }
    sessions |= _find_deleted_sessions(catalogue, subject) - known_sessions
    files.update(_iter_annotation_paths(catalogue, sessions))
    if not files:
        raise EarmarkError(f"{source}: contains no session of subject {subject!r}. Check the ID.")
    return Withdrawal(files=sorted(files), subject=subject, entries=entries, catalogue=catalogue)


def withdraw_subject(withdrawal: Withdrawal) -> None:
    """Delete the files, and record the withdrawal without the subject's ID or UUIDs."""
    ids = {withdrawal.subject, *(entry.header.subject for entry in withdrawal.entries)}
    directories = {
        path.parent for path in withdrawal.files if path.suffix in (".jsonl", ".personal")
    }
    lock_paths = {get_lock_path(d, name): (d, name) for d in directories for name in ids}
    with ExitStack() as locks:
        for directory, name in lock_paths.values():
            locks.callback(lock_subject(directory, name).release)
        # The record comes first, so that an interrupted withdrawal leaves nothing in the results.
        try:
            _record_withdrawal(withdrawal)
            is_recorded = True
        except EarmarkError:  # deleting must succeed on a full disk, and frees space
            is_recorded = False
        _delete_files(withdrawal)
    for path in lock_paths:
        with suppress(OSError):
            path.unlink()
    for path in filter(is_fallback_path, withdrawal.files):
        delete_fallback_log(path)  # also deletes the marker file, whose content names the subject
    try:
        if not is_recorded:
            _record_withdrawal(withdrawal)
    except EarmarkError as error:
        raise EarmarkError(
            f"The subject's files are deleted, but the withdrawal is not recorded, so a copy from "
            f"another booth would count again. {error}"
        ) from error


def _delete_files(withdrawal: Withdrawal) -> None:
    """Delete the files that identify the others last, so that a second attempt finds the rest."""
    logs = {path for entry in withdrawal.entries for path in entry.copy_paths}
    annotations = withdrawal.catalogue.annotation_files
    corrections = {path for path, item in annotations.items() if item.kind in CORRECTION_KINDS}
    for path in sorted(withdrawal.files, key=lambda path: (path in corrections, path in logs)):
        try:
            path.unlink(missing_ok=True)
        except OSError as error:
            raise EarmarkError(
                f"{path}: cannot be deleted ({error.strerror}). Change its permissions, and "
                "withdraw the subject again."
            ) from error


def _record_withdrawal(withdrawal: Withdrawal) -> None:
    """Leave an annotation in each study, so that a copy from another booth stays left out."""
    by_study = defaultdict(list)
    for entry in withdrawal.entries:
        if entry.mode == "real" and entry.exclusion != "withdrawn":
            paths = [path for path in entry.copy_paths if not is_fallback_path(path)]
            by_study[entry.study_id].append(replace(entry, copy_paths=paths))
    for entries in by_study.values():
        numbers = {entry.header.subject_number for entry in entries}
        id_number = parse_subject_number(entries[0].identity.id)
        # The visits that follow a mistyped ID may be those of the ID's real owner.
        latest = entries[-1]
        is_mistyped = latest.header.subject.casefold() != latest.identity.id.casefold()
        save_annotation(
            withdrawal.catalogue,
            "withdraw",
            entries,
            sessions=[digest_session(entry.header.session) for entry in entries],
            text=latest.header.title,
            target="" if is_mistyped else digest_session(latest.header.session),
            study_ids=list_study_aliases(withdrawal.catalogue.select_entries(entries[0].study_id)),
            subject_numbers=sorted(numbers.union([id_number] if id_number else ())),
        )


def _read_session_data(path: Path) -> bytes:
    """Return the start of the file if it holds a log's header or a personal line, else b""."""
    if not path.is_file():
        return b""
    try:
        with path.open("rb") as file:
            # Removing the zero bytes exposes the ASCII keys in UTF-16.
            start = file.read(_SEARCHED_BYTES).replace(b"\0", b"")
    except OSError as error:
        raise EarmarkError(
            f"{path}: cannot be searched ({error.strerror}). Change its permissions, or move it "
            "out of the sessions directory."
        ) from error
    return start if _HEADER_START.search(start) or _PERSONAL_LINE.search(start) else b""


def _read_logs(paths: Iterable[Path]) -> list[LogOutline]:
    """Read the logs among `paths`, and the backups of sessions that have no log any more."""
    logs = []
    for path in paths:
        with suppress(EarmarkError):
            logs.append(read_outline(path))
    sessions = {log.header.session for log in logs if log.path.suffix == ".jsonl"}
    return [
        log for log in logs if log.path.suffix == ".jsonl" or log.header.session not in sessions
    ]


def _find_sessions(path: Path, start: bytes, entries: Sequence[SessionEntry]) -> set[str]:
    """Return the UUIDs of the sessions whose data is in `start`, the beginning of `path`."""
    sessions = {session.decode() for session in _SESSION_KEY.findall(start)}
    if not sessions and (line := _PERSONAL_LINE.search(start)):
        sibling = (e for e in entries if path in map(get_personal_path, e.copy_paths))
        if owner := next(sibling, None) or find_owner(decode_line(line[0] + b"}") or {}, entries):
            sessions.add(owner.header.session)
    return sessions


def _find_deleted_sessions(catalogue: Catalogue, subject: str) -> set[str]:
    """Return the withdrawn sessions that a remaining correction still links to `subject`."""
    annotations = catalogue.annotations
    digests = {key for item in annotations if item.kind == "withdraw" for key in item.sessions}
    return {
        session
        for item in annotations
        if item.kind in CORRECTION_KINDS and item.text.casefold() == subject.casefold()
        for session in item.sessions
        if digest_session(session) in digests
    }


def _iter_annotation_paths(catalogue: Catalogue, sessions: Collection[str]) -> Iterator[Path]:
    """Yield the annotations of only these `sessions`, and their undos. They may hold free text."""
    ids: set[str] = set()
    for item in catalogue.annotations:
        is_exclusive = item.sessions and all(session in sessions for session in item.sessions)
        if is_exclusive or (item.kind == "undo" and item.target in ids):
            ids.add(item.id)
    return (path for path, item in catalogue.annotation_files.items() if item.id in ids)
