"""The table of answers, newest first."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QResizeEvent
from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem

from earmark.session.plot_data import AnswerRow
from earmark.ui import theme
from earmark.ui.widgets import escape_tooltip

_COLUMN_EMS = {"Trial": 3.6, "Question": 6, "Stimuli": 0, "Answer": 0, "Time": 4.5, "Dropouts": 5.6}
_STIMULI_COLUMN, _ANSWER_COLUMN, _TIME_COLUMN, _DROPOUT_COLUMN = 2, 3, 4, 5
_NUMERIC_COLUMNS = _TIME_COLUMN, _DROPOUT_COLUMN
_STIMULI_PROPORTION = 0.25  # of the table's width
_ALIGN_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


class AnswerTable(QTreeWidget):
    def __init__(self) -> None:
        super().__init__()
        self._rows: Sequence[AnswerRow] = ()
        self.setAccessibleName("Answers")
        self.setHeaderLabels(list(_COLUMN_EMS))
        self.setRootIsDecorated(False)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setUniformRowHeights(True)
        self.setSelectionMode(QTreeWidget.SelectionMode.NoSelection)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.header().setStretchLastSection(False)
        for index, ems in enumerate(_COLUMN_EMS.values()):
            self.setColumnWidth(index, round(ems * theme.DEFAULT_FONT_PX))
        self.header().setSectionResizeMode(_ANSWER_COLUMN, QHeaderView.ResizeMode.Stretch)
        for index in _NUMERIC_COLUMNS:
            self.headerItem().setTextAlignment(index, _ALIGN_RIGHT)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.setColumnWidth(_STIMULI_COLUMN, round(_STIMULI_PROPORTION * self.width()))
        super().resizeEvent(event)

    def show_rows(self, rows: Sequence[AnswerRow]) -> None:
        row_count = len(self._rows)
        for index, (old, new) in enumerate(zip(self._rows, rows, strict=False)):
            if old.is_undone != new.is_undone:
                self.takeTopLevelItem(row_count - 1 - index)
                self.insertTopLevelItem(row_count - 1 - index, self._create_item(new))
        self.insertTopLevelItems(0, [self._create_item(row) for row in reversed(rows[row_count:])])
        self._rows = rows

    def _create_item(self, row: AnswerRow) -> QTreeWidgetItem:
        trial, metrics, colours = row.answer.trial, row.answer.metrics, theme.get_colours()
        question = "together" if trial.joint_questions else trial.question or row.kind
        cells = [
            str(row.count or ""),
            "practice" if trial.role == "practice" else question,
            row.stimuli_text,
            f"undone: {row.response_text}" if row.is_undone else row.response_text,
            f"{metrics.response_time:.1f} s",
            str(metrics.dropout_count),
        ]
        item = QTreeWidgetItem(cells)
        for index, cell in enumerate(cells):
            item.setToolTip(index, escape_tooltip(cell))
            if row.is_undone:
                item.setForeground(index, theme.apply_alpha(colours.muted, 0.8))
        for index in _NUMERIC_COLUMNS:
            item.setTextAlignment(index, _ALIGN_RIGHT)
        if metrics.dropout_count:
            item.setForeground(_DROPOUT_COLUMN, QColor(colours.error))
            item.setFont(_DROPOUT_COLUMN, theme.make_font(self, bold=True))
        return item
