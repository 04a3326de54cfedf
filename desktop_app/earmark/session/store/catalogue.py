"""Indexes a sessions directory: each session once, with its study, subject and annotations."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from earmark.errors import EarmarkError
from earmark.session.identity.studies import derive_study_id, resolve_study_ids
from earmark.session.identity.subjects import ExclusionKind, SubjectIdentity, resolve_subjects
from earmark.session.log.annotations import (
    ANNOTATION_DIRECTORY,
    ANNOTATION_SUFFIX,
    Annotation,
    filter_active_annotations,
    read_annotation,
    sort_annotations,
)
from earmark.session.log.events import Ending
from earmark.session.log.header import SessionHeader, SessionMode, sort_oldest_first
from earmark.session.log.outline import LogOutline, read_outline


@dataclass(frozen=True, kw_only=True)
class SessionEntry:
    """The facts about a session that are available without parsing its whole log."""

    log: LogOutline  # the longest copy
    copy_paths: Sequence[Path]  # of all copies, longest first
    study_id: str
    title: str  # the study's latest title, numbered if another study has it too
    identity: SubjectIdentity
    summaries: Mapping[str, Any]  # from the end event, by step index as a string

    @property
    def path(self) -> Path:
        return self.log.path

    @property
    def header(self) -> SessionHeader:
        return self.log.header

    @property
    def ending(self) -> Ending | None:
        return self.log.ending

    @property
    def answer_count(self) -> int:
        return self.log.answer_count

    @property
    def subject(self) -> str:
        return self.identity.name

    @property
    def visit(self) -> int:
        return self.identity.visit

    @property
    def group(self) -> str:
        return self.identity.group

    @property
    def exclusion(self) -> ExclusionKind | None:
        return self.identity.exclusion

    @property
    def booth(self) -> str:
        return " > ".join(self.log.booths)

    @property
    def study_path(self) -> Path:
        return Path(self.header.study_path)

    @property
    def started(self) -> datetime:
        return self.header.time

    @property
    def mode(self) -> SessionMode:
        return self.header.mode

    def describe_origin(self) -> str:
        return ", ".join(filter(None, (self.booth, f"{self.started:%Y-%m-%d %H:%M}")))

    def get_summary(self, index: int) -> Any:
        return self.summaries.get(str(index))


@dataclass(frozen=True, kw_only=True)
class Catalogue:
    entries: list[SessionEntry]  # oldest first
    annotations: list[Annotation]  # oldest first; includes undone ones
    annotation_files: Mapping[Path, Annotation]
    errors: Mapping[Path, EarmarkError]  # of the logs and annotations that cannot be read
    personal_paths: Sequence[Path]

    @property
    def active_annotations(self) -> list[Annotation]:
        return filter_active_annotations(self.annotations)

    def select_entries(self, study_id: str | None) -> list[SessionEntry]:
        """Return the sessions of one study, or of all if `study_id` is None, without previews."""
        return [
            entry
            for entry in self.entries
            if entry.mode != "preview" and study_id in (None, entry.study_id)
        ]


def iter_files(directory: Path) -> Iterator[Path]:
    """Yield every file under `directory`, hidden ones included, in sorted order."""
    # A study's directory may be a symbolic link to a share. Each directory is visited once.
    visited_directories = set()
    for parent, subdirectories, names in directory.walk(follow_symlinks=True):
        if (real_path := parent.resolve()) in visited_directories:
            subdirectories.clear()
            continue
        visited_directories.add(real_path)
        subdirectories.sort()
        yield from (parent / name for name in sorted(names))


def load_catalogue(source: Path) -> Catalogue:
    """Index every log under the directory `source`, or the one log at `source`."""
    if source.is_file():
        log_paths = [source]
        paths = [*source.parent.glob("*.*"), *iter_files(source.parent / ANNOTATION_DIRECTORY)]
    else:
        paths = [path for path in iter_files(source) if not path.name.startswith(".")]
        log_paths = [path for path in paths if path.name.endswith(".jsonl")]
    logs, annotation_files, errors = [], {}, {}
    for path in log_paths:
        try:
            logs.append(read_outline(path))
        except EarmarkError as error:
            errors[path] = error
    for path in paths:
        if path.name.endswith(ANNOTATION_SUFFIX) and not path.name.startswith("."):
            try:
                annotation_files[path] = read_annotation(path)
            except EarmarkError as error:
                errors[path] = error
    annotations = sort_annotations(annotation_files.values())
    return Catalogue(
        entries=build_entries(logs, filter_active_annotations(annotations)),
        annotations=annotations,
        annotation_files=annotation_files,
        errors=errors,
        personal_paths=[path for path in paths if path.name.endswith(".personal")],
    )


def build_entries(
    logs: Iterable[LogOutline], annotations: Sequence[Annotation]
) -> list[SessionEntry]:
    """Return one entry for each session in `logs`, oldest first."""
    copies: dict[str, list[LogOutline]] = defaultdict(list)
    # Of equal copies, the original is likely to have the shortest path.
    for log in sorted(logs, key=lambda log: (-log.size, len(str(log.path)))):
        copies[log.header.session].append(log)
    longest = sort_oldest_first((group[0] for group in copies.values()), lambda log: log.header)
    study_ids = resolve_study_ids([log.header for log in longest], annotations)
    panels: dict[tuple[str, SessionMode], list[LogOutline]] = defaultdict(list)
    for log in longest:
        panels[study_ids[log.header.session], log.header.mode].append(log)
    identities: dict[str, SubjectIdentity] = {}
    for panel in panels.values():
        identities |= resolve_subjects(panel, annotations)
    titles = _choose_titles(panels)
    return [
        SessionEntry(
            log=log,
            copy_paths=[copy.path for copy in copies[log.header.session]],
            study_id=study_ids[log.header.session],
            title=titles[study_ids[log.header.session], log.header.mode],
            identity=identities[log.header.session],
            summaries=log.summaries,
        )
        for log in longest
    ]


def _choose_titles(
    panels: Mapping[tuple[str, SessionMode], Sequence[LogOutline]],
) -> dict[tuple[str, SessionMode], str]:
    """Return the latest title of each (study ID, mode), numbered if studies share it."""
    namesakes = defaultdict(list)
    for (study_id, mode), logs in panels.items():
        namesakes[logs[-1].header.title, mode].append(study_id)
    return {
        (study_id, mode): f"{title} ({number})" if len(study_ids) > 1 else title
        for (title, mode), study_ids in namesakes.items()
        for number, study_id in enumerate(study_ids, 1)
    }


def scan_sessions(directory: Path) -> list[SessionEntry]:
    """Return the readable sessions under `directory`, newest first.

    A damaged log must not stop other subjects' sessions from starting. Export reports it.
    """
    return load_catalogue(directory).entries[::-1]


def filter_resumable(entries: list[SessionEntry]) -> list[SessionEntry]:
    """Return the real, unfinished sessions with no later visit. `entries` is newest first."""
    latest: dict[str, SessionEntry] = {}
    for entry in entries:
        if entry.mode == "real" and entry.identity.is_visit:
            latest.setdefault(entry.identity.key, entry)
    return [entry for entry in latest.values() if entry.ending is None]


def select_reported_mode(entries: Sequence[SessionEntry]) -> list[SessionEntry]:
    """Return the real sessions or, if there are none, the simulated ones."""
    real = [entry for entry in entries if entry.mode == "real"]
    return real or [entry for entry in entries if entry.mode == "simulated"]


def list_study_aliases(entries: Iterable[SessionEntry]) -> list[str]:
    """Return the IDs by which an annotation refers to the studies of `entries`.

    A log from release 0.1.0 has no study ID. Each contributes its own, so that the reference
    survives the deletion of any one of them.
    """
    return sorted({e.header.study_id or derive_study_id(e.header.session) for e in entries})


def select_study_annotations(
    annotations: Sequence[Annotation], entries: Sequence[SessionEntry]
) -> list[Annotation]:
    """Return the declarations that apply to the study of `entries`, as opposed to its namesakes."""
    study_ids = set(list_study_aliases(entries))
    return [item for item in annotations if not study_ids.isdisjoint(item.study_ids)]
