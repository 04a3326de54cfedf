"""Heat map of the score over two parameters, with the others fixed at their best values."""

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter
from PySide6.QtWidgets import QComboBox

from earmark.session.plot_data import SearchPlotData
from earmark.ui import theme
from earmark.ui.plots.chart import Chart
from earmark.ui.widgets import Label, make_row

_MIN_SCORE_RANGE = 1.0  # keeps a nearly flat posterior from being stretched to full contrast


class HeatMap(Chart):
    def __init__(self) -> None:
        super().__init__("Preference")
        self._plot: SearchPlotData | None = None
        self.x_selector, self.y_selector = QComboBox(), QComboBox()
        widgets = []
        for name, arrow, selector in (
            ("X axis", "→", self.x_selector),
            ("Y axis", "↑", self.y_selector),
        ):
            selector.setAccessibleName(name)
            selector.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # the subject may share the keyboard
            selector.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
            selector.setMinimumWidth(60)
            selector.activated.connect(
                lambda _, selector=selector: self._on_axis_selected(selector)
            )
            widgets += [Label(arrow, "small", wrap=False), selector]
        selector_row = make_row(*widgets, None)
        selector_row.setContentsMargins(8, 0, 8, 4)
        self.body.addLayout(selector_row)
        self.y_axis.setWidth(58)
        self.view_box.setRange(xRange=(-1.09, 1.09), yRange=(-1.09, 1.09))

    def show_search(self, plot: SearchPlotData) -> None:
        names = [axis.name for axis in plot.axes]
        if not self._plot or names != [axis.name for axis in self._plot.axes]:
            for selector, default_index in (
                (self.x_selector, 0),
                (self.y_selector, len(names) - 1),
            ):
                selector.clear()
                selector.addItems(names)
                selector.setCurrentIndex(default_index)
        self._plot = plot
        self._update_axes()

    def _on_axis_selected(self, selector: QComboBox) -> None:
        other = self.y_selector if selector is self.x_selector else self.x_selector
        if other.currentIndex() == selector.currentIndex():
            other.setCurrentIndex((selector.currentIndex() + 1) % selector.count())
        self._update_axes()

    def _update_axes(self) -> None:
        assert self._plot
        x_axis, y_axis = (
            self._plot.axes[selector.currentIndex()]
            for selector in (self.x_selector, self.y_selector)
        )
        self.x_label, self.y_label = x_axis.name, y_axis.name
        self.x_axis.setTicks([list(x_axis.ticks.items())])
        self.y_axis.setTicks([list(y_axis.ticks.items())])
        self.redraw()

    def paint_data(self, painter: QPainter) -> None:
        if not (plot := self._plot):
            return
        colours = theme.get_colours()
        x_index = self.x_selector.currentIndex()
        y_index = self.y_selector.currentIndex()
        scores = (
            plot.score_maps[x_index, y_index]
            if x_index < y_index
            else plot.score_maps[y_index, x_index].T
        )
        intensity = (scores - scores.min()) / max(np.ptp(scores), _MIN_SCORE_RANGE)
        background, foreground = (
            np.array(QColor(colour).getRgb()) for colour in (colours.surface, colours.accent)
        )
        pixels = background + (0.04 + 0.86 * intensity.T[::-1, :, None] ** 2) * (
            foreground - background
        )
        data, side = pixels.astype(np.uint8).tobytes(), len(scores)
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        image = QImage(data, side, side, QImage.Format.Format_RGBA8888)
        painter.drawImage(QRectF(self.data_rect), image.copy())
        painter.setPen(theme.make_pen(theme.apply_alpha(colours.text, 0.45), 3.5))
        painter.drawPoints(
            self.to_points(plot.tried_positions[:, x_index], plot.tried_positions[:, y_index])
        )
        painter.setPen(theme.make_pen(colours.on_accent, 2))
        painter.setBrush(QColor(colours.accent))
        painter.drawEllipse(self.to_points(*plot.positions[0, [x_index, y_index]])[0], 5.5, 5.5)
