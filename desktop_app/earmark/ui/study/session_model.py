"""The table model of a study's sessions."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QObject, Qt
from PySide6.QtGui import QColor

from earmark.session.store.table import SessionRow
from earmark.ui import theme
from earmark.ui.widgets import ModelIndex, escape_tooltip
lazy from earmark.analysis.panel.result import SubjectScreening

SORT_ROLE = Qt.ItemDataRole.UserRole
_Role = Qt.ItemDataRole


@dataclass(frozen=True)
class Column:
    title: str
    width: int  # pixels
    get_value: Callable[[SessionRow], str | float]  # the sort key, and by default the text
    format_text: Callable[[SessionRow], str] | None = None
    is_numeric: bool = False


def _format_status(row: SessionRow) -> str:
    if row.is_running:
        return "● Running"
    return (row.exclusion or ("simulated" if row.mode == "simulated" else row.status)).capitalize()


def _format_progress(row: SessionRow) -> str:
    return f"{row.answered_count:,}" + (f" / {row.trial_count:,}" if row.trial_count else "")


def _format_start(row: SessionRow) -> str:
    return f"{row.started.astimezone():%Y-%m-%d %H:%M}"


def _format_notes(row: SessionRow) -> str:
    return " · ".join(" ".join(text.split()) for text in (row.reason, *row.notes) if text)


COLUMNS = (
    Column("Subject", 84, lambda row: row.subject),
    Column("Group", 70, lambda row: row.group),
    Column("Visit", 56, lambda row: row.visit, is_numeric=True),
    Column("Booth", 70, lambda row: row.booth),
    Column("Started", 140, lambda row: row.started.timestamp(), _format_start),
    Column("Status", 100, _format_status),
    Column("Trials", 84, lambda row: row.answered_count, _format_progress, is_numeric=True),
    Column("Minutes", 76, lambda row: row.minutes, lambda row: f"{row.minutes:.1f}", True),
    Column("Dropouts", 84, lambda row: row.dropouts, is_numeric=True),
    Column("Version", 100, lambda row: row.version),
    Column("Screening", 116, lambda _: ""),
    Column("Notes", 120, _format_notes),
)
COLUMN_INDICES = {column.title: index for index, column in enumerate(COLUMNS)}


class SessionModel(QAbstractTableModel):
    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.rows: Sequence[SessionRow] = ()
        self._screening: Mapping[str, SubjectScreening] = {}
        self._screened_mode = "real"

    def set_rows(self, rows: Sequence[SessionRow]) -> None:
        """Show `rows`. If they are the same sessions, views keep their selection."""
        if [row.session for row in rows] == [row.session for row in self.rows]:
            self.rows = rows
            self._emit_data_changed()
        else:
            self.beginResetModel()
            self.rows = rows
            self.endResetModel()

    def set_screening(self, screening: Mapping[str, SubjectScreening], mode: str) -> None:
        self._screening, self._screened_mode = screening, mode
        self._emit_data_changed()

    def rowCount(self, parent: ModelIndex | None = None) -> int:
        return len(self.rows)

    def columnCount(self, parent: ModelIndex | None = None) -> int:
        return len(COLUMNS)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        if orientation == Qt.Orientation.Horizontal and role == _Role.DisplayRole:
            return COLUMNS[section].title
        if orientation == Qt.Orientation.Horizontal and role == _Role.TextAlignmentRole:
            flag = Qt.AlignmentFlag
            side = flag.AlignHCenter if COLUMNS[section].is_numeric else flag.AlignLeft
            return flag.AlignVCenter | side
        return None

    def data(self, index: ModelIndex, role: int = 0) -> Any:
        row, column = self.rows[index.row()], COLUMNS[index.column()]
        screening = self._get_screening(row) if column.title == "Screening" else None
        value = screening.status.capitalize() if screening else column.get_value(row)
        if role == SORT_ROLE:
            return value
        if role == _Role.DisplayRole:
            return column.format_text(row) if column.format_text else str(value)
        if role == _Role.TextAlignmentRole:
            return self.headerData(index.column(), Qt.Orientation.Horizontal, role)
        if role == _Role.ForegroundRole:
            return QColor(_choose_colour(row, column.title, value))
        if role == _Role.ToolTipRole and screening and screening.reasons:
            return escape_tooltip(f"{row.subject} {'; '.join(screening.reasons)}.")
        if role == _Role.ToolTipRole and column.title in ("Group", "Booth") and value:
            return escape_tooltip(str(value))
        if role == _Role.ToolTipRole and column.title in ("Subject", "Notes"):
            return escape_tooltip("\n".join(filter(None, (row.reason, *row.notes, str(row.path)))))
        return None

    def _get_screening(self, row: SessionRow) -> SubjectScreening | None:
        is_screened = row.mode == self._screened_mode and not (row.exclusion or row.is_running)
        return self._screening.get(row.subject) if is_screened else None

    def _emit_data_changed(self) -> None:
        if self.rows:
            self.dataChanged.emit(
                self.index(0, 0), self.index(len(self.rows) - 1, len(COLUMNS) - 1)
            )


def _choose_colour(row: SessionRow, column_title: str, value: object) -> str:
    colours = theme.get_colours()
    if column_title == "Status" and row.is_running:
        return colours.accent
    if row.exclusion or (column_title, value) == ("Screening", "Undetermined"):
        return colours.muted
    if column_title == "Screening":
        return colours.error if value == "Flagged" else colours.success
    if column_title == "Dropouts" and row.dropouts:
        return colours.error
    if column_title == "Status" and row.status != "finished":
        return colours.highlight
    return colours.text
