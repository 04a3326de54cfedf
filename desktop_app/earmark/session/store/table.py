"""The table of sessions and annotations that `earmark sessions` and the study window show."""

import platform
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import lru_cache
from pathlib import Path
from typing import Any

from earmark.errors import EarmarkError
from earmark.session.identity.design import Design, get_design
from earmark.session.identity.matching import Separation
from earmark.session.log.annotations import Annotation
from earmark.session.log.header import SessionMode
from earmark.session.log.locking import is_subject_locked
from earmark.session.store.catalogue import (
    Catalogue,
    SessionEntry,
    list_study_aliases,
    load_catalogue,
)
from earmark.session.store.pooling import pool_sessions
from earmark.study.design import assign_programmes, restrict_resources
from earmark.study.stimuli.resources import StepResources

# A synchronized directory does not carry locks, so recent events are the only sign of activity.
_ACTIVITY_TIMEOUT = timedelta(minutes=3)

_DESCRIPTIONS = {
    "pilot": "Marked {sessions} as a pilot",
    "dismiss": "Dismissed {sessions}",
    "exclude_session": "Excluded {sessions}",
    "exclude_subject": "Excluded the subject {subjects}",
    "note": "Note on {sessions}",
    "group": "Assigned the group of {subjects}",
    "correct_id": "Corrected the ID {logged_ids}",
    "same_subject": "Declared one subject",
    "same_study": "Declared one study",
    "same_question": "Declared one question",
    "same_stimulus": "Declared one stimulus",
    "withdraw": "Withdrew a subject from the study",
    "undo": "Undid {target}",
}


@dataclass(frozen=True, kw_only=True)
class SessionRow:
    """The field names are keys of `earmark sessions --json`."""

    session: str  # the UUID
    study: str
    study_id: str
    subject: str
    group: str
    visit: int
    booth: str
    started: datetime
    status: str  # finished, unfinished, stopped or declined
    is_running: bool
    answered_count: int  # listening trials, including practice
    trial_count: int | None  # the expected total; None if a trial list cannot be read
    minutes: float
    dropouts: int
    version: str
    mode: SessionMode
    exclusion: str  # "", pilot, dismissed, excluded or withdrawn
    reason: str
    notes: tuple[str, ...]
    path: Path


@dataclass(frozen=True, kw_only=True)
class AnnotationRow:
    id: str
    time: datetime
    booth: str
    kind: str
    description: str
    is_undone: bool


@dataclass(frozen=True, kw_only=True)
class SessionTable:
    rows: list[SessionRow]  # oldest first
    annotations: list[AnnotationRow]  # oldest first
    separated: list[Separation]
    notes: list[str]


def build_session_table(source: Path, study_id: str | None = None) -> SessionTable:
    """List the sessions under `source`, of one study or of all. Unreadable files become notes."""
    catalogue = load_catalogue(source)
    notes = [str(error) for error in catalogue.errors.values()]
    by_mode: dict[SessionMode, list[SessionEntry]] = defaultdict(list)
    entries = []
    for entry in catalogue.select_entries(study_id):
        try:
            get_design(entry.header, entry.path)
        except EarmarkError as error:
            notes.append(str(error))
        else:
            entries.append(entry)
            by_mode[entry.mode].append(entry)
    annotations = catalogue.active_annotations
    poolings = {mode: pool_sessions(group, annotations) for mode, group in by_mode.items()}
    reported = poolings.get("real") or poolings.get("simulated")
    return SessionTable(
        rows=[_build_row(entry, poolings[entry.mode].versions) for entry in entries],
        annotations=list(_iter_annotation_rows(catalogue, entries, study_id is None)),
        separated=reported.separations if reported else [],
        notes=notes + (reported.notes if reported else []),
    )


def _build_row(entry: SessionEntry, versions: Mapping[str, str]) -> SessionRow:
    header, is_finished = entry.header, entry.ending == "finished"
    return SessionRow(
        session=header.session,
        study=entry.title,
        study_id=entry.study_id,
        subject=entry.subject,
        group=entry.group,
        visit=entry.visit,
        booth=entry.booth,
        started=entry.started,
        status=entry.ending or "unfinished",
        is_running=entry.ending is None and _is_running(entry),
        answered_count=entry.answer_count,
        trial_count=entry.answer_count if is_finished else _count_trials(entry),
        minutes=round(entry.log.response_seconds / 60, 2),
        dropouts=entry.log.dropout_count,
        version=versions[header.session],
        mode=entry.mode,
        exclusion=(entry.exclusion or "").partition("_")[0],
        reason=entry.identity.reason,
        notes=entry.identity.notes,
        path=entry.path,
    )


def _is_running(entry: SessionEntry) -> bool:
    log = entry.log
    if is_subject_locked(log.path.parent, entry.header.subject):
        # The lock is the subject's, so it may be held for a later visit.
        return entry.identity.is_latest
    is_remote = log.booths[-1:] not in ((), (platform.node(),))
    age = datetime.now().astimezone() - log.last_event_time
    return is_remote and log.last_event["event"] != "pause" and abs(age) < _ACTIVITY_TIMEOUT


def _count_trials(entry: SessionEntry) -> int | None:
    design, directory = get_design(entry.header, entry.path), entry.study_path.parent
    try:
        return sum(_count_step_trials(design, i, directory) for i in entry.header.step_order)
    except EarmarkError:
        return None


@lru_cache(maxsize=1024)
def _count_step_trials(design: Design, index: int, directory: Path) -> int:
    step = design.study.steps[index]
    stimuli = tuple(stimulus.to_stimulus() for stimulus in design.stimuli[index])
    # Counting uses no measurements.
    infos: Any = dict.fromkeys(stimulus.id for stimulus in stimuli)
    resources = StepResources(directory=directory, stimuli=stimuli, infos=infos)
    programmes = assign_programmes(step, resources, subject_number=1)
    return step.count_trials(restrict_resources(step, resources, programmes))


def _iter_annotation_rows(
    catalogue: Catalogue, entries: Sequence[SessionEntry], includes_all: bool
) -> Iterator[AnnotationRow]:
    by_session = {entry.header.session: entry for entry in entries}
    study_ids = set(list_study_aliases(entries))
    active_ids = {annotation.id for annotation in catalogue.active_annotations}
    listed_ids: set[str] = set()
    for annotation in catalogue.annotations:
        targets = [by_session[session] for session in annotation.sessions if session in by_session]
        is_related = targets or annotation.target in listed_ids
        if includes_all or is_related or not study_ids.isdisjoint(annotation.study_ids):
            listed_ids.add(annotation.id)
            yield AnnotationRow(
                id=annotation.id,
                time=annotation.time,
                booth=annotation.booth,
                kind=annotation.kind,
                description=_describe_annotation(annotation, targets),
                is_undone=annotation.id not in active_ids,
            )


def _describe_annotation(annotation: Annotation, targets: Sequence[SessionEntry]) -> str:
    description = _DESCRIPTIONS[annotation.kind].format(
        sessions=", ".join(f"{entry.subject} (visit {entry.visit})" for entry in targets),
        subjects=", ".join(dict.fromkeys(entry.subject for entry in targets)),
        logged_ids=", ".join(dict.fromkeys(entry.header.subject for entry in targets)),
        target=annotation.target,
    )
    return f"{description}: {annotation.text}" if annotation.text else description
