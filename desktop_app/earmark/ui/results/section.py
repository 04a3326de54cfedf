"""Widgets that show one section of a report."""

from functools import partial

from PySide6.QtCore import QAbstractTableModel, QSize, Qt
from PySide6.QtGui import QKeyEvent, QKeySequence, QPainter, QPaintEvent, QPixmap
from PySide6.QtWidgets import QApplication, QHeaderView, QTableView, QWidget

from earmark.analysis.report.document import Heading, Part, Plot, ReportTable, Section, Text
from earmark.progress import Progress
from earmark.storage.tables.table import escape_formula
from earmark.ui.jobs import Job
from earmark.ui.theme import Colours, get_colours, get_em
from earmark.ui.widgets import Card, Label, ModelIndex, make_column, make_row, wrap_layout
lazy from earmark.analysis.report.rendering import FigureTheme, render_plot

_MAX_VISIBLE_ROWS = 40
_MAX_PAGE_EMS = 72  # longer lines are hard to read


class SectionView(QWidget):
    def __init__(self, section: Section) -> None:
        super().__init__()
        layout = make_column(
            Label(section.title, "title"), *map(_create_part_view, section.parts), None, spacing=12
        )
        page = wrap_layout(layout)
        page.setMaximumWidth(_MAX_PAGE_EMS * get_em(self))
        row = make_row(page, None, spacing=0)
        row.setStretch(0, 100)
        row.setContentsMargins(0, 0, 8, 0)
        self.setLayout(row)


def _create_part_view(part: Part) -> QWidget:
    match part:
        case Plot():
            return Card(make_column(PlotView(part), Label(part.caption, "muted")))
        case ReportTable():
            return Card(make_column(Label(part.caption, "heading"), ReportTableView(part)))
        case Heading():
            return Label(part.title, "section")
    label = Label(part.text, "" if isinstance(part, Text) else "note")
    label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    return label


class PlotView(QWidget):
    """A figure, rendered off the GUI thread in the current theme's colours."""

    def __init__(self, plot: Plot) -> None:
        super().__init__()
        self.setAccessibleName(plot.caption)
        self.pixmap = QPixmap()
        self._plot, self._status = plot, "Drawing…"
        self._colours: Colours | None = None
        policy = self.sizePolicy()
        policy.setHeightForWidth(True)
        self.setSizePolicy(policy)
        self._start_rendering()

    def heightForWidth(self, width: int) -> int:
        if self.pixmap.isNull():
            return 14 * get_em(self)
        return (
            min(width, _MAX_PAGE_EMS * get_em(self)) * self.pixmap.height() // self.pixmap.width()
        )

    def sizeHint(self) -> QSize:
        return QSize(30 * get_em(self), self.heightForWidth(30 * get_em(self)))

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._colours != get_colours():
            self._start_rendering()
        with QPainter(self) as painter:
            if self.pixmap.isNull():
                painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, self._status)
                return
            ratio = self.devicePixelRatioF()
            fitted = self.pixmap.scaled(
                self.size() * ratio,
                Qt.AspectRatioMode.KeepAspectRatio,
                Qt.TransformationMode.SmoothTransformation,
            )
            fitted.setDevicePixelRatio(ratio)
            painter.drawPixmap(round(self.width() - fitted.width() / ratio) // 2, 0, fitted)

    def _start_rendering(self) -> None:
        self._colours = get_colours()
        Job(
            self,
            partial(_render_png, self._plot, self._colours),
            self._show_image,
            self._show_error,
        )

    def _show_image(self, png: bytes) -> None:
        self.pixmap.loadFromData(png)
        self.updateGeometry()
        self.update()

    def _show_error(self, error_message: str) -> None:
        self._status = error_message
        self.update()


def _render_png(plot: Plot, colours: Colours, progress: Progress) -> bytes:
    return render_plot(
        plot, ["png"], FigureTheme(colours.text, colours.surface, colours.border, colours.series)
    )[0]


class ReportTableView(QTableView):
    """A table whose selected rows can be copied into a spreadsheet."""

    def __init__(self, table: ReportTable) -> None:
        super().__init__()
        self._model = _ReportTableModel(table, self)
        self.setModel(self._model)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(height := round(1.85 * get_em(self)))
        header = self.horizontalHeader()
        header.setMinimumSectionSize(0)
        header.setResizeContentsPrecision(10 * _MAX_VISIBLE_ROWS)
        header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        header.setSectionResizeMode(len(table.columns), QHeaderView.ResizeMode.Stretch)
        self.setFixedHeight(height * (min(len(table.rows), _MAX_VISIBLE_ROWS) + 2))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if not event.matches(QKeySequence.StandardKey.Copy):
            super().keyPressEvent(event)
            return
        selected_rows = sorted(index.row() for index in self.selectionModel().selectedRows())
        lines = [
            self._model.columns,
            *(self._model.texts[row_index] for row_index in selected_rows),
        ]
        QApplication.clipboard().setText("\n".join(map(_format_tsv_row, lines)))


def _format_tsv_row(cells: list[str]) -> str:
    return "\t".join(escape_formula(" ".join(cell.split())) for cell in cells)


class _ReportTableModel(QAbstractTableModel):
    def __init__(self, table: ReportTable, parent: QWidget) -> None:
        super().__init__(parent)
        self.columns, self.texts = list(table.columns), table.format_rows()
        flags = Qt.AlignmentFlag
        self._alignments = [
            (flags.AlignRight if numeric else flags.AlignLeft) | flags.AlignVCenter
            for numeric in table.find_numeric_columns()
        ]

    def rowCount(self, parent: ModelIndex | None = None) -> int:
        return len(self.texts)

    def columnCount(self, parent: ModelIndex | None = None) -> int:
        return len(self.columns) + 1  # an extra empty column absorbs the remaining width

    def data(self, index: ModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> object:
        return self._get_cell(self.texts[index.row()], index.column(), role)

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole
    ) -> object:
        is_horizontal = orientation == Qt.Orientation.Horizontal
        return self._get_cell(self.columns, section, role) if is_horizontal else None

    def _get_cell(self, cells: list[str], column: int, role: int) -> object:
        if column == len(cells):
            return None
        if role == Qt.ItemDataRole.TextAlignmentRole:
            return self._alignments[column]
        return f"  {cells[column]}  " if role == Qt.ItemDataRole.DisplayRole else None
