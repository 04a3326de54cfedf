"""The first rows of a table, with a selector for each column's role."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QColor
from PySide6.QtWidgets import (
    QAbstractItemView,
    QComboBox,
    QHeaderView,
    QTableWidget,
    QTableWidgetItem,
)

from earmark.analysis.reading.options import WIDE_LAYOUT_ROLES
from earmark.ui.theme import get_colours, get_em
lazy from earmark.analysis.data.table_reading import TableReading
lazy from earmark.analysis.reading.headers import match_pattern
lazy from earmark.analysis.reading.table_loading import split_joined_header
lazy from earmark.storage.tables.table import Table

RATING_COLUMN = "ratings"  # the role of each column that a wide layout stacks
_MAX_ROWS, _MAX_COLUMNS = 8, 300
_ROLE_LABELS = {
    "": "Not used",
    "subject": "Subject",
    "item": "Condition",
    "programme": "Programme",
    "question": "Question",
    RATING_COLUMN: "Ratings",
    "rating": "Rating",
    "a": "Stimulus A",
    "b": "Stimulus B",
    "winner": "Winner",
    "loser": "Loser",
    "a_chosen": "A was chosen",
    "slider": "Slider",
    "count": "Count",
    "rank": "Rank or pick",
    "ranking": "Ranking",
    "correct": "Correct",
    "trial": "Trial",
    "visit": "Visit",
    "seconds": "Response time",
    "status": "Assignment status",
}
_WIDE_ROLES = {"subject", "item", "programme", "question", RATING_COLUMN, "status"}


def map_roles_by_header(table: Table, reading: TableReading) -> dict[str, str]:
    roles: dict[str, str] = {}
    for role, name in reading.columns.items():
        if reading.layout == "batch" and name not in table:
            headers = list(match_pattern(table.columns, name).values())
        else:
            headers = [h for part in name.split(" − ") for h in split_joined_header(table, part)]
        # A trial column that also serves as the programme is shown as the programme.
        roles |= {h: role for h in headers if h in table and not (role == "trial" and h in roles)}
    if reading.layout == "matrix":
        roles = dict.fromkeys(table.columns, "count") | roles
    roles |= dict.fromkeys(reading.rating_columns, RATING_COLUMN)
    return roles | dict.fromkeys(reading.unused_columns, "")


class TablePreview(QTableWidget):
    role_selected = Signal(str, str)  # header, role

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("The first rows of the table")
        self.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
        self.setSelectionMode(QAbstractItemView.SelectionMode.NoSelection)
        self.setHorizontalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        self.setTabKeyNavigation(False)
        self.setWordWrap(False)
        self.setShowGrid(False)
        self.horizontalHeader().setMinimumSectionSize(11 * get_em(self))
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.horizontalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        self.horizontalHeader().setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.verticalHeader().hide()
        self.role_combos: dict[str, QComboBox] = {}

    def show_table(self, table: Table, reading: TableReading) -> None:
        headers, roles = table.columns[:_MAX_COLUMNS], map_roles_by_header(table, reading)
        self.setColumnCount(len(headers))
        self.setRowCount(1 + min(len(table), _MAX_ROWS))
        self.setHorizontalHeaderLabels(list(headers))
        self.role_combos = {}
        for column, header in enumerate(headers):
            role = roles.get(header, "")
            self.role_combos[header] = self._create_role_combo(header, role, reading.layout)
            self.setCellWidget(0, column, self.role_combos[header])
            for row in range(1, self.rowCount()):
                item = QTableWidgetItem(table.get_column(header).get_cell(row - 1)[:200])
                if not role:
                    item.setForeground(QColor(get_colours().muted))
                self.setItem(row, column, item)
        self.resizeRowToContents(0)

    def _create_role_combo(self, header: str, role: str, layout: str) -> QComboBox:
        offered_roles = _ROLE_LABELS.keys() - {RATING_COLUMN}
        if layout in WIDE_LAYOUT_ROLES:
            offered_roles = _WIDE_ROLES - {WIDE_LAYOUT_ROLES[layout]}
        combo = QComboBox()
        combo.setAccessibleName(f"Role of {header}")
        for name, label in _ROLE_LABELS.items():
            if name in ("", role) or name in offered_roles:
                combo.addItem(label, name)
        combo.setCurrentIndex(combo.findData(role))
        combo.setEnabled(layout != "matrix")
        combo.activated.connect(lambda: self.role_selected.emit(header, combo.currentData()))
        return combo
