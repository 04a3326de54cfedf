"""Base classes and painting helpers for the live plots."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyqtgraph as pg
from numpy.typing import ArrayLike
from platformdirs import user_documents_path
from PySide6.QtCore import QBuffer, QEvent, QPointF, QRectF, QSize, Qt
from PySide6.QtGui import (
    QColor,
    QCursor,
    QHelpEvent,
    QImage,
    QPaintDevice,
    QPainter,
    QPen,
    QPolygonF,
)
from PySide6.QtSvg import QSvgGenerator
from PySide6.QtWidgets import QGraphicsItem, QGraphicsView, QHBoxLayout, QToolTip, QWidget

from earmark.errors import EarmarkError
from earmark.model.arrays import Floats
from earmark.session.naming import to_safe_filename
from earmark.session.trial import Trial
from earmark.storage.files import write_atomically
from earmark.ui import dialogs, theme
from earmark.ui.widgets import Button, Card, Label, escape_tooltip, make_column, make_row

_TOP_MARGIN, _RIGHT_MARGIN, _BOTTOM_MARGIN, _LEFT_MARGIN = 32, 12, 40, 50  # pixels
_PNG_SCALE = 3  # print resolution


class ChartGroup[Plot](QWidget):
    """The charts for one plot type, shown in one tab of the console."""

    title = ""  # the tab label

    def update_plots(self, plots: Sequence[Plot], trial: Trial | None) -> None:
        """Show `plots`, and highlight the stimuli of the current `trial`."""
        raise NotImplementedError


class _Overlay(QGraphicsItem):
    def __init__(self, chart: Chart) -> None:
        super().__init__()
        self._chart = chart
        self.setZValue(10)

    def boundingRect(self) -> QRectF:
        return QRectF(0, 0, 16384, 16384)

    def paint(self, painter: QPainter, *unused: Any) -> None:
        self._chart.paint_overlay(painter)


class Chart(Card):
    """A titled pyqtgraph plot that can be saved as PNG or SVG.

    pyqtgraph manages the axes and `view_box`. Subclasses paint in pixel coordinates in
    `paint_data`, which is faster than one graphics item per point, and call `redraw` when the data
    change. Titles and axis labels are painted as plain text, because pyqtgraph would parse them as
    HTML.
    """

    def __init__(self, title: str = "", x_label: str = "", y_label: str = "") -> None:
        self.canvas = pg.GraphicsLayoutWidget()
        self.body = make_column(self.canvas, spacing=0)
        super().__init__(self.body, 4)
        self.title, self.x_label, self.y_label = title, x_label, y_label
        self.view_box = pg.ViewBox(enableMenu=False, enableMouse=False, defaultPadding=0.0)
        self.x_axis = pg.AxisItem("bottom", linkView=self.view_box, maxTickLength=3)
        self.y_axis = pg.AxisItem("left", linkView=self.view_box, maxTickLength=3)
        self.x_axis.setHeight(_BOTTOM_MARGIN)
        self.y_axis.setWidth(_LEFT_MARGIN)
        grid = self.canvas.ci
        grid.setContentsMargins(0, _TOP_MARGIN, _RIGHT_MARGIN, 0)
        grid.setSpacing(0)
        for item, *cell in ((self.y_axis, 0, 0), (self.view_box, 0, 1), (self.x_axis, 1, 1)):
            grid.addItem(item, *cell)
        self._overlay = _Overlay(self)
        self.canvas.scene().addItem(self._overlay)
        self.canvas.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.canvas.setAntialiasing(True)
        self.canvas.setViewportUpdateMode(QGraphicsView.ViewportUpdateMode.FullViewportUpdate)
        self.toolbar: QHBoxLayout = make_row(None, spacing=0)
        for suffix in ("png", "svg"):
            button = Button(suffix.upper(), partial(self._prompt_save, suffix), "quiet")
            button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
            button.setToolTip(f"Save this plot as {suffix.upper()}")
            self.toolbar.addWidget(button)
        corner = make_column(self.toolbar, None)
        corner.setContentsMargins(0, 4, 4, 0)
        self.canvas.setLayout(corner)
        self._apply_theme()

    def sizeHint(self) -> QSize:
        return QSize(320, 200)

    def minimumSizeHint(self) -> QSize:
        return QSize(200, 130)

    @property
    def data_rect(self) -> QRectF:
        """The data area, in pixels."""
        return QRectF(self.view_box.geometry())

    def to_pixels(self, x: ArrayLike, y: ArrayLike) -> tuple[Floats, Floats]:
        (left, right), (bottom, top) = self.view_box.viewRange()
        area = self.data_rect
        return (
            area.left() + (np.asarray(x, float) - left) / (right - left) * area.width(),
            area.top() + (top - np.asarray(y, float)) / (top - bottom) * area.height(),
        )

    def to_points(self, x: ArrayLike, y: ArrayLike) -> list[QPointF]:
        x_pixels, y_pixels = np.broadcast_arrays(*self.to_pixels(x, y))
        return list(map(QPointF, x_pixels.ravel().tolist(), y_pixels.ravel().tolist(), strict=True))

    def add_caption(self, text: str = "") -> Label:
        caption = Label(text, "small")
        caption.setContentsMargins(8, 0, 8, 4)
        self.body.addWidget(caption)
        return caption

    def measure_margin(self, names: Iterable[str], max_proportion: float) -> float:
        """Return the margin in pixels that fits `names`, at most `max_proportion` of the width."""
        max_width = max(map(self.fontMetrics().horizontalAdvance, names), default=0)
        return min(0.87 * max_width + 20, max_proportion * self.width())

    def update_margins(self) -> None:
        """Fit the margins to the labels that they hold."""

    def resizeEvent(self, event: object) -> None:
        self.update_margins()

    def set_right_margin(self, pixels: float) -> None:
        self.canvas.ci.setContentsMargins(0, _TOP_MARGIN, pixels, 0)

    def paint_row_label(self, painter: QPainter, name: str, y: float, colour: str) -> None:
        """Paint `name` in the left margin, centred `y` pixels from the top."""
        box = QRectF(4, y - 10, self.data_rect.left() - 12, 20)
        name = painter.fontMetrics().elidedText(
            name, Qt.TextElideMode.ElideMiddle, int(box.width())
        )
        painter.setPen(QColor(colour))
        painter.drawText(box, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter, name)

    def redraw(self) -> None:
        self.setAccessibleName(self.title)
        self._overlay.update()

    def paint_data(self, painter: QPainter) -> None:
        """Paint the data, in pixel coordinates."""

    def get_tooltip(self, position: QPointF) -> str:
        """Return the tooltip text for `position`, in pixels."""
        return ""

    def save_image(self, path: Path) -> None:
        write_atomically(path, render_image(self.canvas, path.suffix, self.title))

    def paint_overlay(self, painter: QPainter) -> None:
        colours, area = theme.get_colours(), self.data_rect
        centred, elide_middle = Qt.AlignmentFlag.AlignCenter, Qt.TextElideMode.ElideMiddle
        painter.setFont(theme.make_font(self, bold=True))
        painter.setPen(QColor(colours.text))
        toolbar_width = self.toolbar.sizeHint().width()
        title = painter.fontMetrics().elidedText(
            self.title, elide_middle, self.width() - toolbar_width - 26
        )
        painter.drawText(QPointF(10, 20), title)
        painter.setFont(theme.make_font(self, 0.85))
        painter.setPen(QColor(colours.muted))
        elide = painter.fontMetrics().elidedText
        x_label_rect = QRectF(area.left() - 10, area.bottom() + 21, area.width() + 20, 16)
        painter.drawText(
            x_label_rect, centred, elide(self.x_label, elide_middle, int(x_label_rect.width()))
        )
        painter.save()
        painter.rotate(-90)
        y_label_rect = QRectF(-area.bottom() - 10, 3, area.height() + 20, 16)
        painter.drawText(
            y_label_rect, centred, elide(self.y_label, elide_middle, int(y_label_rect.width()))
        )
        painter.restore()
        painter.save()
        self.paint_data(painter)
        painter.restore()

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent):
            text = self.get_tooltip(QPointF(self.canvas.mapFromGlobal(event.globalPos())))
            QToolTip.showText(event.globalPos(), text and escape_tooltip(text), self)
            return True
        if event.type() == QEvent.Type.StyleChange:
            self._apply_theme()
        return super().event(event)

    def _apply_theme(self) -> None:
        colours = theme.get_colours()
        self.canvas.setBackground(colours.surface)
        for axis in (self.x_axis, self.y_axis):
            axis.setPen(colours.border)
            axis.setTextPen(colours.muted)
            axis.setStyle(tickFont=theme.make_font(self, 0.8), maxTickLevel=0, maxTextLevel=0)

    def _prompt_save(self, suffix: str) -> None:
        name = f"{to_safe_filename(self.title)} {datetime.now():%Y-%m-%d %H.%M.%S}.{suffix}"
        if self.window().property("subject_has_keys"):  # a file dialog would send keys to the booth
            self._save_and_report(user_documents_path() / "Earmark" / "plots" / name)
        else:
            default_path = user_documents_path() / name
            dialogs.choose_save_path(self, "Save the plot", default_path, self._save_and_report)

    def _save_and_report(self, path: Path) -> None:
        try:
            self.save_image(path)
        except EarmarkError as error:
            dialogs.show_message(self, "The plot was not saved", str(error))
        else:
            QToolTip.showText(QCursor.pos(), escape_tooltip(f"Saved as {path}"), self)


def draw_points(
    painter: QPainter, centres: Sequence[QPointF], colour: QColor | str, size: float
) -> None:
    pen = theme.make_pen(colour, size)
    if size <= 3:  # indistinguishable from round at this size, and much faster
        pen.setCapStyle(Qt.PenCapStyle.SquareCap)
    painter.setPen(pen)
    painter.drawPoints(centres)


def draw_line(painter: QPainter, chart: Chart, x: ArrayLike, y: ArrayLike, pen: QPen) -> None:
    painter.setPen(pen)
    painter.drawPolyline(QPolygonF(chart.to_points(x, y)))


def draw_band(
    painter: QPainter, chart: Chart, x: ArrayLike, bounds: tuple[ArrayLike, ArrayLike], fill: QColor
) -> None:
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(fill)
    painter.drawPolygon(
        QPolygonF(chart.to_points(x, bounds[0]) + chart.to_points(x, bounds[1])[::-1])
    )


def render_image(canvas: QGraphicsView, suffix: str, title: str) -> bytes:
    buffer, size = QBuffer(), canvas.viewport().size()
    if suffix.lower() == ".svg":
        svg = QSvgGenerator()
        svg.setOutputDevice(buffer)
        svg.setSize(size)
        svg.setViewBox(canvas.viewport().rect())
        svg.setTitle(title)
        _render_canvas(canvas, svg)
    elif suffix.lower() == ".png":
        image = QImage(size * _PNG_SCALE, QImage.Format.Format_RGB32)
        image.setDevicePixelRatio(_PNG_SCALE)
        _render_canvas(canvas, image)
        image.save(buffer, "PNG")  # type: ignore[call-overload]
    else:
        raise EarmarkError(f"A plot's file name must end in .png or .svg, got {suffix!r}.")
    return bytes(buffer.data().data())


def _render_canvas(canvas: QGraphicsView, device: QPaintDevice) -> None:
    rect = canvas.viewport().rect()
    with QPainter(device) as painter:
        painter.setRenderHints(canvas.renderHints())
        canvas.render(painter, QRectF(rect), rect)
