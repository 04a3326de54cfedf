"""Reports the edits of a study since its sessions were logged."""

import json
from contextlib import suppress
from pathlib import Path

from earmark.errors import EarmarkError
from earmark.progress import Progress
from earmark.session.log.fallback import recover_fallback_logs
from earmark.session.log.record import SessionRecord, read_record
from earmark.session.store.history import find_study_sessions, load_history
from earmark.session.store.resumption import FIRST_RELEASE_SUFFIXES, StudyComparison
from earmark.study.issues import StudyValidationError, ValidationIssue
from earmark.study.steps.rate import MISSING_REFERENCE_MESSAGE, Rate
from earmark.study.validation.loading import get_study_file
from earmark.study.validation.validated_study import ValidatedStudy
from earmark.study.validation.validator import check_writable, validate_document, validate_study
from earmark.study.yaml.document import parse_document, read_document
lazy from earmark.study.templates.studies import is_demo

_MAX_LISTED_CHANGES = 4


def compare_with_session(validated_study: ValidatedStudy, record: SessionRecord) -> StudyComparison:
    """Compare the study with the one that `record` began with.

    An upgrade changes a demo, which the user cannot undo, so its session uses the logged study.
    """
    arguments = record.header, record.path, record.answers
    comparison = StudyComparison(validated_study, *arguments)
    if comparison.list_blocking_changes() and is_demo(validated_study.path):
        document = parse_document(json.dumps(record.header.study), validated_study.path)
        with suppress(StudyValidationError):
            return StudyComparison(validate_document(document), *arguments)
    return comparison


def find_study_changes(validated_study: ValidatedStudy, log_path: Path) -> list[str]:
    """Describe each edit that prevents the session at `log_path` from resuming."""
    return compare_with_session(validated_study, read_record(log_path, ())).list_blocking_changes()


def summarize_changes(differences: list[str]) -> str:
    omitted_count = len(differences) - _MAX_LISTED_CHANGES
    remainder = f"; and {omitted_count} more" if omitted_count > 0 else ""
    return "; ".join(differences[:_MAX_LISTED_CHANGES]) + remainder


def validate_study_and_sessions(
    path: Path, sessions_directory: Path, progress: Progress | None = None
) -> ValidatedStudy:
    """Validate a study and its sessions directory; note changes since the latest session."""
    try:
        validated_study = validate_study(path, sessions_directory, progress)
    except StudyValidationError:
        if not (fallback := _validate_as_first_release(path, sessions_directory, progress)):
            raise
        validated_study = fallback
    validated_study.notes.extend(recover_fallback_logs(sessions_directory))
    history = load_history(validated_study, sessions_directory)
    if issues := list(check_writable(history.directory)):
        raise StudyValidationError(read_document(validated_study.path), issues)
    # A study that already has sessions only gets the note, so that they can resume.
    if (issues := _list_missing_references(validated_study)) and not history.list_sessions():
        raise StudyValidationError(read_document(validated_study.path), issues)
    for entry in [entry for entry in history.list_sessions() if entry.exclusion is None][:1]:
        with suppress(EarmarkError):  # a log from a newer version
            comparison = StudyComparison(validated_study, entry.header, entry.path, answers=())
            if differences := comparison.list_blocking_changes():
                validated_study.notes.append(
                    f"The study has changed since the session of {entry.subject}: "
                    f"{summarize_changes(differences)}. Results pool only what is the same in "
                    "both versions, or has been declared the same."
                )
    return validated_study


def _list_missing_references(validated_study: ValidatedStudy) -> list[ValidationIssue]:
    return [
        ValidationIssue(("steps", index, "scale"), MISSING_REFERENCE_MESSAGE)
        for index, step in enumerate(validated_study.study.steps)
        if isinstance(step, Rate) and step.lacks_reference
    ]


def _validate_as_first_release(
    path: Path, sessions_directory: Path, progress: Progress | None
) -> ValidatedStudy | None:
    """Validate without the audio formats that release 0.1.0 skipped, if it ran this study.

    A file in one of those formats, such as `a.mp4` next to `a.wav`, can make the study invalid,
    which would prevent its sessions from resuming.
    """
    with suppress(EarmarkError):
        entries = find_study_sessions(path, sessions_directory)
        if any(entry.header.is_from_first_release for entry in entries):
            document = read_document(get_study_file(path))
            validated_study = validate_document(
                document, sessions_directory, progress, suffixes=FIRST_RELEASE_SUFFIXES
            )
            validated_study.notes.append(
                "Only WAV, FLAC, AIFF, Ogg, Opus and MP3 files are used, as in this study's "
                "earlier sessions: with those in other formats, such as MP4, it would be invalid."
            )
            return validated_study
    return None
