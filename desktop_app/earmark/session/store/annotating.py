"""Adds annotations to sessions, and undoes them."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from unicodedata import category

from earmark.errors import EarmarkError
from earmark.session.identity.design import get_design
from earmark.session.log.annotations import (
    Annotation,
    AnnotationKind,
    SessionAnnotationKind,
    create_annotation,
    write_annotation,
)
from earmark.session.naming import normalize_subject_id
from earmark.session.store.catalogue import Catalogue, SessionEntry, load_catalogue
from earmark.session.store.history import make_ambiguity_error
lazy from earmark.study.validation.loading import load_study

MAX_TEXT_LENGTH = 2000
_MIN_PREFIX_LENGTH = 6  # of a session UUID


def annotate_sessions(
    source: Path, kind: SessionAnnotationKind, session_ids: Collection[str], text: str = ""
) -> Annotation:
    """Annotate the sessions under `source` that have the UUIDs `session_ids`.

    `text` is the reason, the note, the group, or for `correct_id` the subject's real ID.
    `exclude_subject`, `group` and `same_subject` apply to every visit of the sessions' subjects.
    """
    catalogue = load_catalogue(source)
    entries = [
        entry for entry in catalogue.select_entries(None) if entry.header.session in session_ids
    ]
    if not entries or len(entries) < len(set(session_ids)):
        raise EarmarkError(f"{source}: a selected session does not exist. Select it again.")
    text, target = _validate_text(kind, text), ""
    if kind == "group" and text:
        text = _match_group_name(text, catalogue, entries[0])
    elif kind == "correct_id":
        text, target = _find_correction_target(catalogue, entries, normalize_subject_id(text))
    elif kind == "same_subject":
        _require_one_study(entries)
        keys = {entry.identity.key for entry in entries}
        if len(keys) < 2:
            raise EarmarkError("These sessions are already one subject's. Select two subjects.")
        text, target = entries[0].identity.id, entries[0].header.session
        entries = [entry for entry in catalogue.entries if entry.identity.key in keys]
    sessions = [entry.header.session for entry in entries]
    return save_annotation(catalogue, kind, entries, sessions=sessions, text=text, target=target)


def save_annotation(
    catalogue: Catalogue, kind: AnnotationKind, entries: Sequence[SessionEntry], **fields: Any
) -> Annotation:
    """Create an annotation, and write it next to each copy of the logs of `entries`."""
    annotation = create_annotation(kind, catalogue.annotations, **fields)
    write_annotation(annotation, (path.parent for entry in entries for path in entry.copy_paths))
    return annotation


def undo_annotation(source: Path, annotation_id: str) -> Annotation:
    """Add an annotation that cancels the one with `annotation_id`."""
    catalogue = load_catalogue(source)
    paths = [path for path, item in catalogue.annotation_files.items() if item.id == annotation_id]
    if not paths:
        raise EarmarkError(f"{source}: there is no annotation {annotation_id!r}. Check the ID.")
    if all(item.id != annotation_id for item in catalogue.active_annotations):
        raise EarmarkError(f"The annotation {annotation_id} is already undone.")
    annotation = create_annotation("undo", catalogue.annotations, target=annotation_id)
    write_annotation(annotation, (path.parent.parent for path in paths))
    return annotation


def select_sessions(entries: Sequence[SessionEntry], selector: str) -> list[SessionEntry]:
    """Return the sessions that `selector` names, all of one study.

    It is a subject (`S03`), one visit (`S03:2`), the start of a session UUID, or a log's file name.
    """
    key = selector.strip().casefold()
    name, _, visit = key.rpartition(":")
    for matches in (
        find_subject_sessions(entries, key),
        [entry for entry in find_subject_sessions(entries, name) if str(entry.visit) == visit],
        [e for e in entries if len(key) >= _MIN_PREFIX_LENGTH and e.header.session.startswith(key)],
        [e for e in entries if any(Path(selector).name == path.name for path in e.copy_paths)],
    ):
        if matches:
            _require_one_study(matches)
            # A pilot's or a dismissed session's ID may have been given out again.
            keys = {entry.identity.key for entry in matches if entry.identity.is_visit}
            return [entry for entry in matches if not keys or entry.identity.key in keys]
    subjects = sorted({entry.subject for entry in entries})
    raise EarmarkError(
        f"There is no subject or session {selector!r}. "
        f"The subjects are: {', '.join(subjects[:30])}{', …' * (len(subjects) > 30)}."
    )


def find_subject_sessions(entries: Sequence[SessionEntry], subject: str) -> list[SessionEntry]:
    """Return the sessions of the subject with this name. Raise if it is an ambiguous ID."""
    key = subject.casefold()
    namesakes = {
        entry.identity.key: entry
        for entry in reversed(entries)
        if entry.identity.id.casefold() == key != entry.subject.casefold()
    }
    if namesakes:
        raise make_ambiguity_error(subject, list(namesakes.values()))
    return [entry for entry in entries if entry.subject.casefold() == key]


def _validate_text(kind: SessionAnnotationKind, text: str) -> str:
    text = text.strip()
    if len(text) > MAX_TEXT_LENGTH:
        raise EarmarkError(f"The text has {len(text):,} characters. Use up to {MAX_TEXT_LENGTH:,}.")
    if any(category(character) in ("Cc", "Cs") for character in "".join(text.split())):
        raise EarmarkError(f"The text {text!r} contains a control character. Delete that.")
    if not text and kind in ("exclude_session", "exclude_subject"):
        raise EarmarkError("An exclusion needs a reason, which the methods text reports. Give one.")
    if not text and kind == "note":
        raise EarmarkError("The note is empty. Give its text.")
    return text if kind == "note" else " ".join(text.split())


def _match_group_name(group: str, catalogue: Catalogue, entry: SessionEntry) -> str:
    """Return `group` as the latest version of the study spells it, if that lists its groups."""
    latest = catalogue.select_entries(entry.study_id)[-1]
    with suppress(EarmarkError):  # the file may have a group that no session has logged yet
        if (study := load_study(latest.study_path)).groups:
            return study.resolve_group(group)
    return get_design(latest.header, latest.path).study.resolve_group(group)


def _find_correction_target(
    catalogue: Catalogue, entries: Sequence[SessionEntry], subject: str
) -> tuple[str, str]:
    """Return the corrected ID, and the UUID of a session of the subject that `entries` join."""
    _require_one_study(entries)
    sessions = {entry.header.session for entry in entries}
    others = [
        entry
        for entry in catalogue.select_entries(entries[0].study_id)
        if entry.mode == entries[0].mode
        and entry.identity.is_visit
        and entry.header.session not in sessions
    ]
    if existing := find_subject_sessions(others, subject):
        return existing[0].identity.id, existing[0].header.session
    return subject, entries[0].header.session


def _require_one_study(entries: Sequence[SessionEntry]) -> None:
    titles = {entry.study_id: entry.title for entry in entries}
    if len(titles) > 1:
        raise EarmarkError(
            f"These sessions belong to {len(titles)} studies: {', '.join(sorted(titles.values()))}."
            " Select one study."
        )
