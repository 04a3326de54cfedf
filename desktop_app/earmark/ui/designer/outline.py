"""The designer's sidebar lists, and the dialog that adds a step."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import QRect, QSize, Qt, Signal
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import (
    QListWidget,
    QListWidgetItem,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QWidget,
)

from earmark.study.steps import STEP_TITLES, get_step_class
from earmark.study.steps.base.step import ListeningStep
from earmark.ui import dialogs, theme
from earmark.ui.designer.formatting import describe_step_kind
from earmark.ui.widgets import (
    Button,
    Label,
    ModelIndex,
    Tile,
    make_column,
    make_row,
    make_scroll_area,
    make_tile_grid,
    wrap_layout,
)

ROW_HEIGHT = 46


@dataclass(frozen=True)
class OutlineEntry:
    title: str
    detail: str
    has_errors: bool = False


class _OutlineDelegate(QStyledItemDelegate):
    def __init__(self, outline: Outline) -> None:
        super().__init__(outline)
        self._outline = outline

    def sizeHint(self, option: QStyleOptionViewItem, index: ModelIndex) -> QSize:
        return QSize(0, ROW_HEIGHT)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: ModelIndex) -> None:
        entry = index.data(Qt.ItemDataRole.UserRole)
        colours = theme.get_colours()
        outline = self._outline
        box = option.rect.adjusted(1, 1, -1, -1)
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if option.state & QStyle.StateFlag.State_Selected:
            painter.setPen(
                theme.make_pen(colours.accent) if outline.hasFocus() else Qt.PenStyle.NoPen
            )
            painter.setBrush(theme.apply_alpha(colours.accent, 0.14))
            painter.drawRoundedRect(box, 6, 6)
        error_colour = colours.error if entry.has_errors else None
        lines = (
            (entry.title, theme.make_font(outline, bold=True), error_colour or colours.text),
            (entry.detail, theme.make_font(outline, 0.85), error_colour or colours.muted),
        )
        for line_index, (text, font, colour) in enumerate(lines):
            line = QRect(box.left() + 10, box.top() + 4 + 18 * line_index, box.width() - 16, 18)
            painter.setFont(font)
            painter.setPen(QColor(colour))
            elided = painter.fontMetrics().elidedText(
                text, Qt.TextElideMode.ElideRight, line.width()
            )
            painter.drawText(line, Qt.AlignmentFlag.AlignVCenter, elided)
        painter.restore()


class Outline(QListWidget):
    entry_selected = Signal(int)
    moved = Signal(int, int)  # source index, destination index

    def __init__(self, name: str, *, movable: bool = False) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setItemDelegate(_OutlineDelegate(self))
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.itemSelectionChanged.connect(self._on_selection_changed)
        if movable:
            self.setDragDropMode(QListWidget.DragDropMode.InternalMove)
            self.model().rowsMoved.connect(self._on_rows_moved)

    def show_entries(self, entries: Sequence[OutlineEntry], current: int | None) -> None:
        self.blockSignals(True)
        while self.count() > len(entries):
            self.takeItem(self.count() - 1)
        for index, entry in enumerate(entries):
            item = self.item(index) or QListWidgetItem(self)
            item.setText(f"{entry.title}. {entry.detail}")  # for screen readers
            item.setData(Qt.ItemDataRole.UserRole, entry)
        if current is None:
            self.clearSelection()
        elif not self.item(current).isSelected():
            self.setCurrentRow(current)
        self.blockSignals(False)

    def _on_selection_changed(self) -> None:
        for item in self.selectedItems():
            self.entry_selected.emit(self.row(item))

    def _on_rows_moved(
        self, _: ModelIndex, start: int, end: int, __: ModelIndex, destination: int
    ) -> None:
        self.moved.emit(start, destination - (destination > start))


class AddStepDialog(dialogs.Dialog):
    def __init__(self, parent: QWidget, callback: Callable[[str], object]) -> None:
        super().__init__(parent, "Add a step")
        self.resize(parent.size().boundedTo(QSize(900, 640)))

        def make_tile(kind: str) -> Tile:
            return Tile(
                STEP_TITLES[kind], f"{describe_step_kind(kind)}.", partial(select_kind, kind)
            )

        def select_kind(kind: str) -> None:
            self.accept()
            callback(kind)

        groups, by_title = make_column(spacing=10), sorted(STEP_TITLES, key=STEP_TITLES.__getitem__)
        for heading, is_listening in (("Listening", True), ("Other steps", False)):
            group_kinds = [
                k for k in by_title if issubclass(get_step_class(k), ListeningStep) == is_listening
            ]
            groups.addWidget(Label(heading, "muted"))
            groups.addLayout(make_tile_grid([make_tile(kind) for kind in group_kinds]))
        groups.setContentsMargins(0, 0, 8, 0)
        self.body.addWidget(make_scroll_area(wrap_layout(groups)), 1)
        self.body.addLayout(make_row(None, Button("Cancel", self.reject)))
