"""The data that the home window lists. Loading reads files, so it runs off the GUI thread."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from earmark.errors import EarmarkError
from earmark.session.log.fallback import recover_fallback_logs
from earmark.session.store.catalogue import SessionEntry, filter_resumable, scan_sessions
from earmark.session.store.history import find_study_sessions
from earmark.study.templates.studies import Template, list_templates
from earmark.study.validation.loading import load_study


@dataclass(frozen=True, kw_only=True)
class StudyListing:
    title: str
    file: Path | None  # None if the file was moved or deleted
    sessions: list[SessionEntry]  # newest first

    @property
    def study_id(self) -> str:
        return self.sessions[0].study_id if self.sessions else ""


@dataclass(frozen=True, kw_only=True)
class Overview:
    templates: list[Template]
    studies: list[StudyListing]
    unfinished: list[SessionEntry]

    def get_study_file(self, session: SessionEntry) -> Path:
        """Return the current path of the session's study, which may have moved since."""
        files = (study.file for study in self.studies if study.study_id == session.study_id)
        return next(files, None) or session.study_path


def load_overview(sessions_directory: Path, recent_paths: list[Path]) -> Overview:
    """Load the overview. Recent studies come first, then all others that have sessions."""
    recover_fallback_logs(sessions_directory)
    entries = [entry for entry in scan_sessions(sessions_directory) if entry.mode != "preview"]
    entries_by_study: dict[str, list[SessionEntry]] = defaultdict(list)
    for entry in entries:
        entries_by_study[entry.study_id].append(entry)
    studies = []
    for file in recent_paths:
        title, study_id = _identify_study(file, sessions_directory, entries)
        sessions = entries_by_study.get(study_id, [])
        studies.append(StudyListing(title=title, file=file, sessions=sessions))
    listed_ids = {study.study_id for study in studies}
    for study_id, sessions in entries_by_study.items():
        if study_id not in listed_ids:
            paths = dict.fromkeys(session.study_path for session in sessions)
            # A recent file that has no match was replaced by another study.
            files = (path for path in paths if path.is_file() and path not in recent_paths)
            studies.append(
                StudyListing(title=sessions[0].title, file=next(files, None), sessions=sessions)
            )
    by_title = sorted(list_templates(), key=lambda template: template.title)
    return Overview(templates=by_title, studies=studies, unfinished=filter_resumable(entries))


def _identify_study(
    file: Path, sessions_directory: Path, newest_first: list[SessionEntry]
) -> tuple[str, str]:
    """Return the title and ID of the study or, if `file` is invalid, of its latest session."""
    try:
        matches = find_study_sessions(file, sessions_directory)
        return load_study(file).title, matches[0].study_id if matches else ""
    except EarmarkError:  # the error is reported when the study is opened
        logged = ((e.title, e.study_id) for e in newest_first if e.study_path == file)
        return next(logged, (file.parent.name, ""))
