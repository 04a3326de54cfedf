"""The data that the study window shows. Loading reads files, so it runs off the GUI thread."""

from collections.abc import Hashable
from dataclasses import dataclass
from pathlib import Path

from earmark.errors import EarmarkError
from earmark.session.store.history import find_study_sessions
from earmark.session.store.table import SessionRow, SessionTable, build_session_table
from earmark.study.definition import Study
from earmark.study.issues import list_error_messages
from earmark.study.validation.loading import load_study


@dataclass(frozen=True, kw_only=True)
class StudyState:
    title: str
    study_id: str  # "" before the first session
    study: Study | None  # None if the file is missing or invalid
    error_message: str  # of the study file
    table: SessionTable

    @property
    def reported_rows(self) -> list[SessionRow]:
        """The sessions in the results: the real ones or, if there are none, the simulated ones."""
        real_rows = [row for row in self.table.rows if row.mode == "real"]
        return [row for row in real_rows or self.table.rows if not row.exclusion]

    @property
    def has_answers(self) -> bool:
        return any(row.answered_count for row in self.reported_rows)

    @property
    def results_key(self) -> Hashable:
        """A value that changes when the results do, except during a running session."""
        sessions = (
            (row.session, row.subject, row.group, row.status, row.answered_count)
            for row in self.reported_rows
            if not row.is_running
        )
        return tuple(sessions), len(self.table.annotations)

    def list_groups(self) -> list[str]:
        used_groups = (row.group for row in self.table.rows if row.group)
        return list(dict.fromkeys([*(self.study.groups if self.study else ()), *used_groups]))


def load_study_state(
    study_file: Path | None, study_id: str, sessions_directory: Path
) -> StudyState:
    """Load a study. `study_id` selects its sessions if `study_file` is None or invalid."""
    study, error_message = None, ""
    if study_file:
        try:
            study = load_study(study_file)
            entries = find_study_sessions(study_file, sessions_directory)
            if study_id not in {entry.study_id for entry in entries}:
                study_id = entries[0].study_id if entries else ""
        except EarmarkError as error:
            error_message = list_error_messages(error)[0]
    table = build_session_table(sessions_directory, study_id)
    fallback_title = study_file.parent.name if study_file else ""
    return StudyState(
        title=study.title if study else table.rows[-1].study if table.rows else fallback_title,
        study_id=study_id,
        study=study,
        error_message=error_message,
        table=table,
    )
