"""The best setting of a search, as a response curve and per parameter, with the tested settings."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QPainter

from earmark.model.arrays import Floats
from earmark.session.plot_data import SearchPlotData
from earmark.session.responses import format_number
from earmark.sound.processors import Setting
from earmark.ui import theme
from earmark.ui.plots.chart import Chart, draw_band, draw_line, draw_points


def _normalize_scores(plot: SearchPlotData) -> Floats:
    """Return the tested settings' scores rescaled to [0, 1], shape (settings,)."""
    scores = plot.tried_scores
    return (scores - scores.min()) / max(np.ptp(scores), 1.0) if len(scores) else scores


class ResponseCurveChart(Chart):
    def __init__(self) -> None:
        super().__init__()
        self._plot: SearchPlotData | None = None
        self._x = np.empty(0)
        self._current_curves: list[Floats] = []
        legend = "Bold: best so far, 90% band · grey: tested, stronger if better · dashed: current"
        self.add_caption(legend)

    def show_search(self, plot: SearchPlotData, current: Sequence[Setting]) -> None:
        curves = plot.curves
        assert curves
        self._plot = plot
        self._current_curves = [curves.compute_curve(setting) for setting in current]
        self.title, self.x_label, self.y_label = curves.title, curves.x_name, curves.y_name
        transform = np.log if curves.log_x else np.asarray
        self._x = transform(curves.x)
        self.x_axis.setTicks([[(float(transform(x)), text) for x, text in curves.ticks.items()]])
        all_curves = np.vstack(
            [plot.band, plot.tried_curves, curves.neutral, *self._current_curves]
        )
        low = 5 * np.floor(all_curves.min() / 5 - 0.1)
        high = 5 * np.ceil(all_curves.max() / 5 + 0.1)
        self.view_box.setRange(xRange=self._x[[0, -1]], yRange=(low - 1, high + 1))
        self.redraw()

    def paint_data(self, painter: QPainter) -> None:
        if not (plot := self._plot) or not plot.curves:
            return
        colours, x = theme.get_colours(), self._x
        draw_line(painter, self, x, plot.curves.neutral, theme.make_pen(colours.border))
        draw_band(
            painter, self, x, (plot.band[1], plot.band[2]), theme.apply_alpha(colours.accent, 0.16)
        )
        for curve, weight in zip(plot.tried_curves, _normalize_scores(plot), strict=True):
            draw_line(
                painter,
                self,
                x,
                curve,
                theme.make_pen(theme.apply_alpha(colours.muted, 0.08 + 0.5 * weight**3)),
            )
        dashed = theme.make_pen(colours.highlight, 1.5)
        dashed.setStyle(Qt.PenStyle.DashLine)
        for curve in self._current_curves:
            draw_line(painter, self, x, curve, dashed)
        draw_line(painter, self, x, plot.band[0], theme.make_pen(colours.accent, 2.8))


class ParameterChart(Chart):
    """One row per parameter, spanning its full range."""

    def __init__(self) -> None:
        super().__init__("Best setting", "position in range, with 90% credible interval")
        self._plot: SearchPlotData | None = None
        for axis in (self.x_axis, self.y_axis):
            axis.setTicks([[]])

    def show_search(self, plot: SearchPlotData) -> None:
        self._plot = plot
        self.setMinimumHeight(max(130, 80 + 14 * min(len(plot.axes), 7)))  # one text line per label
        self.view_box.setRange(xRange=(-1.08, 1.08), yRange=(0.5 - len(plot.axes), 0.5))
        self.update_margins()
        self.redraw()

    def update_margins(self) -> None:
        if self._plot:
            self.y_axis.setWidth(self.measure_margin(self._format_labels(self._plot), 0.35))

    def _format_labels(self, plot: SearchPlotData) -> list[str]:
        return [
            f"{axis.name}: {axis.format_value(plot.result.best[axis.name])}" for axis in plot.axes
        ]

    def get_tooltip(self, position: QPointF) -> str:
        if not self._plot:
            return ""
        low, high = self._plot.result.low, self._plot.result.high
        return "\n".join(
            f"{axis.name}: {format_number(low[axis.name])} to {format_number(high[axis.name])}"
            for axis in self._plot.axes
            if not axis.categories
        )

    def paint_data(self, painter: QPainter) -> None:
        if not (plot := self._plot):
            return
        colours = theme.get_colours()
        for index, label in enumerate(self._format_labels(plot)):
            best, low, high = plot.positions[:, index]
            if plot.axes[index].categories:  # unordered values have no interval
                low = high = best
            draw_line(painter, self, [-1, 1], -index, theme.make_pen(colours.border))
            draw_line(
                painter,
                self,
                [low, high],
                -index,
                theme.make_pen(theme.apply_alpha(colours.accent, 0.3), 7),
            )
            tried = self.to_points(plot.tried_positions[:, index], -index)
            for point, weight in zip(tried, _normalize_scores(plot), strict=True):
                painter.setPen(
                    theme.make_pen(theme.apply_alpha(colours.muted, 0.15 + 0.6 * weight**3), 3)
                )
                painter.drawPoint(point)
            (centre,) = self.to_points(best, -index)
            draw_points(painter, [centre], colours.accent, 9)
            self.paint_row_label(painter, label, centre.y(), colours.text)
