"""The earlier sessions of a study file: its visits, subject numbers and directory."""

import platform
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from earmark.errors import EarmarkError
from earmark.session.identity.numbering import SubjectNumbers
from earmark.session.identity.studies import StudyKey, build_study_key, get_study_key
from earmark.session.log.annotations import Annotation
from earmark.session.log.header import SessionMode
from earmark.session.naming import get_study_directory, is_log_name_of, parse_subject_number
from earmark.session.store.catalogue import Catalogue, SessionEntry, load_catalogue
from earmark.storage.name_matching import normalize_name
from earmark.study.validation.validated_study import ValidatedStudy
lazy from earmark.study.validation.loading import get_study_file, load_study


@dataclass(frozen=True, kw_only=True)
class StudyHistory:
    catalogue: Catalogue
    entries: list[SessionEntry]  # the study's sessions of every mode, newest first
    title: str  # in the study file
    directory: Path  # for new logs

    @property
    def study_id(self) -> str:
        """The study's ID, or "" before its first session."""
        return self.entries[0].study_id if self.entries else ""

    def list_sessions(self, mode: SessionMode = "real") -> list[SessionEntry]:
        """Return the sessions of one mode, newest first."""
        return [entry for entry in self.entries if entry.mode == mode]

    def list_visits(self, subject: str, mode: SessionMode = "real") -> list[SessionEntry]:
        """Return the visits of the subject with this name or ID, newest first.

        Pilots and dismissed sessions are not visits. Raise if `subject` is ambiguous, or if a log
        that may be theirs is damaged.
        """
        for path, error in self.catalogue.errors.items():
            if is_log_name_of(path, subject) and _is_same_directory(path.parent, self.directory):
                raise error
        by_subject = defaultdict(list)
        for entry in self.list_sessions(mode):
            names = entry.subject.casefold(), entry.identity.id.casefold()
            if entry.identity.is_visit and subject.casefold() in names:
                by_subject[entry.identity.key].append(entry)
        candidates = list(by_subject.values())
        local = [visits for visits in candidates if platform.node() in visits[0].log.booths]
        unfinished = [visits for visits in local or candidates if visits[0].ending is None]
        for matches in (candidates, local, unfinished):
            if len(matches) == 1:
                return matches[0]
        if candidates:
            raise make_ambiguity_error(subject, [visits[-1] for visits in candidates])
        return []

    def get_subject_numbers(self, mode: SessionMode = "real") -> SubjectNumbers:
        entries = self.list_sessions(mode)
        withdrawals = self.list_withdrawals() if mode == "real" else []
        withdrawn_numbers = [number for item in withdrawals for number in item.subject_numbers]
        id_numbers = [
            parse_subject_number(entry.identity.id) or entry.header.subject_number
            for entry in entries
            if entry.exclusion != "pilot"
        ]
        logged_numbers = [entry.header.subject_number for entry in entries]
        return SubjectNumbers(
            used_numbers={*logged_numbers, *id_numbers, *withdrawn_numbers},
            filled_numbers={e.header.subject_number for e in entries if e.exclusion is None},
            used_ids={entry.identity.id.casefold() for entry in entries},
            last_id_number=max([0, *id_numbers, *withdrawn_numbers]),
        )

    def list_withdrawals(self) -> list[Annotation]:
        titles = {self.title, *(entry.header.title for entry in self.entries)}
        annotations = self.catalogue.active_annotations
        return [item for item in annotations if item.kind == "withdraw" and item.text in titles]


def make_ambiguity_error(subject: str, first_visits: Sequence[SessionEntry]) -> EarmarkError:
    choices = "; ".join(
        f"{entry.subject!r} ({entry.describe_origin()})"
        for entry in sorted(first_visits, key=lambda entry: entry.subject)
    )
    return EarmarkError(
        f"{len(first_visits)} subjects have the ID {subject!r}: {choices}. Enter one of these "
        "names in full, or declare that they are one subject."
    )


def load_history(validated_study: ValidatedStudy, sessions_directory: Path) -> StudyHistory:
    resources = validated_study.step_resources
    audio = frozenset(info.checksum for step in resources for info in step.infos.values())
    study = validated_study.study
    key = build_study_key(study.model_dump(mode="json"), str(validated_study.path), audio)
    catalogue = load_catalogue(sessions_directory)
    entries = _select_study_entries(catalogue.entries[::-1], key)
    # A retitled study keeps its directory, so that its logs and its locks stay together.
    titles = dict.fromkeys([study.title, *(entry.header.title for entry in entries)])
    directories = [get_study_directory(sessions_directory, title) for title in titles]
    used_directories = {entry.path.parent for entry in entries}
    directory = next((path for path in directories if path in used_directories), directories[0])
    return StudyHistory(
        catalogue=catalogue, entries=entries, title=study.title, directory=directory
    )


def find_study_sessions(study_path: Path, sessions_directory: Path) -> list[SessionEntry]:
    """Return a study file's sessions of every mode, newest first, without reading its audio."""
    file = get_study_file(study_path)
    study = load_study(file).model_dump(mode="json")
    key = build_study_key(study, str(file.resolve()), None)
    entries = load_catalogue(sessions_directory).entries[::-1]
    matches = _select_study_entries(entries, key)
    # Without the audio, only the path distinguishes two studies that share a title.
    local_ids = {entry.study_id for entry in matches if entry.header.study_path == key.path}
    return [entry for entry in matches if not local_ids or entry.study_id in local_ids]


def list_visits(
    validated_study: ValidatedStudy,
    sessions_directory: Path,
    subject: str,
    mode: SessionMode = "real",
) -> list[SessionEntry]:
    return load_history(validated_study, sessions_directory).list_visits(subject, mode)


def suggest_subject_id(validated_study: ValidatedStudy, sessions_directory: Path) -> str:
    return load_history(validated_study, sessions_directory).get_subject_numbers().suggest_id()


def _select_study_entries(entries: Sequence[SessionEntry], key: StudyKey) -> list[SessionEntry]:
    samples = {get_study_key(entry.header): entry for entry in entries}
    study_ids = {entry.study_id for other, entry in samples.items() if key.is_same_study(other)}
    study_ids = study_ids or {
        entry.study_id for other, entry in samples.items() if _has_moved(entry, other, key)
    }
    return [entry for entry in entries if entry.study_id in study_ids]


def _has_moved(entry: SessionEntry, old_key: StudyKey, key: StudyKey) -> bool:
    """Return whether the study of `entry` was both moved and retitled, as opposed to copied."""
    return (
        bool(key.audio)
        and (old_key.audio, old_key.questions) == (key.audio, key.questions)
        and entry.log.booths[:1] in ((), (platform.node(),))
        and not entry.study_path.exists()
    )


def _is_same_directory(first: Path, second: Path) -> bool:
    # The file system may normalize a directory name's case or accents.
    return normalize_name(str(first)) == normalize_name(str(second))
