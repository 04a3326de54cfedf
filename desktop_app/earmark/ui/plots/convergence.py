"""The convergence of each question's model against the number of answers."""

from collections.abc import Mapping, Sequence

import numpy as np
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor, QPainter, QPolygonF

from earmark.ui import theme
from earmark.ui.plots.chart import Chart, draw_points

ConvergenceCurve = Sequence[tuple[int, float]]

_MAX_POINTS = 200
_MAX_CURVES = 4  # the most recent; more legend entries would not fit


class ConvergenceChart(Chart):
    def __init__(self) -> None:
        super().__init__("Convergence", "answers")
        self._curves: Mapping[str, ConvergenceCurve] = {}
        self.y_axis.setTicks([[(0, "0%"), (0.5, "50%"), (0.75, "75%"), (1, "100%")]])
        self.y_axis.setWidth(44)

    def show_curves(self, curves: Mapping[str, ConvergenceCurve]) -> None:
        self._curves = dict([item for item in curves.items() if item[1]][-_MAX_CURVES:])
        max_count = max((curve[-1][0] for curve in self._curves.values()), default=0)
        self.view_box.setXRange(0, 10 * (max_count // 10 + 1) + 0.5)
        # A ranking starts at chance level, 0.5; the search for a best item starts lower.
        min_value = min(
            (proportion for curve in self._curves.values() for _, proportion in curve), default=0.5
        )
        self.view_box.setYRange(0.46 if min_value >= 0.46 else -0.08, 1.06)
        self.title = "Convergence"
        if len(self._curves) == 1:  # a single curve has no legend
            [curve] = self._curves.values()
            self.title += f": {curve[-1][1]:.0%}"
        self.update_margins()
        self.redraw()

    def get_tooltip(self, position: QPointF) -> str:
        return (
            "The model's probability that a random pair of stimuli is in the right order. Without "
            "a stopping rule, it assumes that the stimuli differ."
        )

    def update_margins(self) -> None:
        legend_labels = [f"{question} 99%" for question in self._curves]
        self.set_right_margin(
            self.measure_margin(legend_labels if len(legend_labels) > 1 else (), 0.4)
        )

    def paint_data(self, painter: QPainter) -> None:
        colours, area, metrics = theme.get_colours(), self.data_rect, painter.fontMetrics()
        for index, (question, curve) in enumerate(self._curves.items()):
            colour = colours.get_series_colour(index + (index > 0))  # skip the highlight colour
            stride = 1 + len(curve) // _MAX_POINTS
            points = self.to_points(*np.array(curve[::-stride]).T)  # includes the latest point
            pen = theme.make_pen(colour, 1.8)
            pen.setStyle(Qt.PenStyle.DashLine if index % 2 else Qt.PenStyle.SolidLine)
            painter.setPen(pen)
            painter.drawPolyline(QPolygonF(points))
            draw_points(painter, points[:1], colour, 6)
            if len(self._curves) == 1:
                return
            latest = f" {curve[-1][1]:.0%}"
            available_width = (
                int(self.width() - area.right()) - 14 - metrics.horizontalAdvance(latest)
            )
            text = (
                metrics.elidedText(question, Qt.TextElideMode.ElideRight, available_width) + latest
            )
            painter.setPen(QColor(colour))
            painter.drawText(
                QPointF(area.right() + 4, area.top() + (index + 1) * metrics.height()), text
            )
