"""Loads the sessions of a directory that belong in its results."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from earmark.errors import EarmarkError
from earmark.progress import Progress
from earmark.session.log.annotations import ANNOTATION_SUFFIX
from earmark.session.log.events import StartEvent
from earmark.session.log.fallback import recover_fallback_logs
from earmark.session.log.header import read_header
from earmark.session.log.labels import StepLabels
from earmark.session.log.record import SessionRecord, read_record
from earmark.session.store.catalogue import (
    Catalogue,
    SessionEntry,
    load_catalogue,
    select_reported_mode,
)
from earmark.session.store.exclusions import Exclusion, describe_exclusions, list_exclusions
from earmark.session.store.personal import locate_personal_files
from earmark.session.store.pooling import Pooling, pool_sessions


@dataclass(frozen=True, kw_only=True)
class SessionCollection:
    records: list[SessionRecord]  # oldest first, with resolved identities in their headers
    exclusions: list[Exclusion]
    pooling_notes: list[str]  # what is pooled or kept apart, which the exported rows cannot tell
    notes: list[str]  # those, exclusions, and warnings about the included sessions


def load_sessions(
    source: Path, progress: Progress | None = None, *, study_id: str | None = None
) -> SessionCollection:
    """Load each session under `source` once: the real ones or, if none, the simulated ones."""
    fallback_notes = recover_fallback_logs(source)
    if not source.exists():
        raise EarmarkError(f"{source}: no such directory. Specify the sessions directory.")
    catalogue = load_catalogue(source)
    candidates = [entry for entry in catalogue.entries if study_id in (None, entry.study_id)]
    entries = select_reported_mode(candidates)
    _require_readable_files(catalogue, entries, is_one_study=study_id is not None)
    if not entries:
        raise EarmarkError(
            f"{source}: contains no session logs (.jsonl files) other than previews. "
            "Specify the directory in which the sessions were saved."
        )
    exclusions = list_exclusions(entries, catalogue.active_annotations)
    if not (included := [entry for entry in entries if entry.exclusion is None]):
        raise EarmarkError(
            f"{source}: every session is left out. {' '.join(describe_exclusions(exclusions))} "
            "Undo an annotation to include one."
        )
    pooling = pool_sessions(entries, catalogue.active_annotations)
    personal_paths, records = locate_personal_files(catalogue), []
    for entry in included:
        record = _read_longest_copy(entry, personal_paths.get(entry.header.session, []))
        records.append(_apply_identities(record, entry, pooling))
        if progress:
            progress(len(records), len(included))
    notes = [*_iter_notes(candidates, included), *describe_exclusions(exclusions), *pooling.notes]
    return SessionCollection(
        records=records,
        exclusions=exclusions,
        pooling_notes=pooling.notes,
        notes=notes + fallback_notes,
    )


def load_peer_sessions(
    log_path: Path, max_count: int
) -> tuple[Sequence[StepLabels], list[SessionRecord]]:
    """Return a session's step labels, and the latest sessions of its study's other subjects."""
    catalogue, session = load_catalogue(log_path.parent), read_header(log_path).session
    current = next((entry for entry in catalogue.entries if entry.header.session == session), None)
    if current is None or current.exclusion:
        return (), []
    entries = [
        e for e in catalogue.entries if (e.study_id, e.mode) == (current.study_id, current.mode)
    ]
    peers = [e for e in entries if e.exclusion is None and e.identity.key != current.identity.key]
    pooling = pool_sessions([*peers[-max_count:], current], catalogue.active_annotations)
    records = []
    for entry in peers[-max_count:]:
        with suppress(EarmarkError):  # export and analysis report a damaged log
            records.append(_apply_identities(read_record(entry.path, ()), entry, pooling))
    return pooling.step_labels[session], records


def _require_readable_files(
    catalogue: Catalogue, entries: Sequence[SessionEntry], *, is_one_study: bool
) -> None:
    """Raise for an unreadable file that may belong with `entries`."""
    directories = {path.parent for entry in entries for path in entry.copy_paths}
    for path, error in catalogue.errors.items():
        if is_one_study and directories.isdisjoint(path.parents):
            continue
        # Only real logs are synced, so a power failure may corrupt the others.
        if path.suffix == ANNOTATION_SUFFIX or not entries:
            raise error
        if read_header(path).mode in ("real", entries[0].mode):
            raise error


def _read_longest_copy(entry: SessionEntry, personal_paths: Sequence[Path]) -> SessionRecord:
    """Raise if another copy of the session has diverged from it."""
    record = read_record(entry.path, personal_paths)
    answer_times = {(number, answer.time) for number, answer in record.logged_answers.items()}
    for path in entry.copy_paths[1:]:
        answers = read_record(path, ()).logged_answers
        if any((number, answer.time) not in answer_times for number, answer in answers.items()):
            raise EarmarkError(
                f"{path} and {entry.path} are copies of one session with different "
                "answers. Move one of them out of the directory."
            )
    return record


def _apply_identities(
    record: SessionRecord, entry: SessionEntry, pooling: Pooling
) -> SessionRecord:
    resolved_fields = {
        "study": record.header.study | {"title": entry.title},
        "study_id": entry.study_id,
        "subject": entry.subject,
        "visit": entry.visit,
        "group": entry.group,
    }
    return replace(
        record,
        header=record.header.model_copy(update=resolved_fields),
        # Only resuming needs the other events, and the model states.
        events=[event for event in record.events if isinstance(event, StartEvent)],
        model_states={},
        study_version=pooling.versions[entry.header.session],
        step_labels=pooling.step_labels[entry.header.session],
        notes=entry.identity.notes,
    )


def _iter_notes(
    candidates: Sequence[SessionEntry], included: Sequence[SessionEntry]
) -> Iterator[str]:
    if (mode := included[0].mode) == "simulated":
        yield "These sessions are simulated."
    for other_mode, count in Counter(entry.mode for entry in candidates).items():
        if other_mode != mode:
            yield f"Left out as {other_mode}: {_format_session_count(count)}."
    if copy_count := sum(len(entry.copy_paths) - 1 for entry in included):
        yield f"Copies counted once: {copy_count}."
    if unfinished := [entry.subject for entry in included if entry.ending != "finished"]:
        yield f"Not finished: {_format_session_count(len(unfinished))} ({', '.join(unfinished)})."
    if withdrawn := {entry.subject for entry in candidates if entry.exclusion == "withdrawn"}:
        yield (
            f"Copies of withdrawn subjects' logs have reappeared, and are left out: "
            f"{', '.join(sorted(withdrawn))}. Withdraw those subjects again to delete them."
        )


def _format_session_count(count: int) -> str:
    return f"{count} session{'s' * (count != 1)}"
