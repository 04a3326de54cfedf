"""An adaptive threshold track: each trial's level and outcome, and the estimate."""

import numpy as np
from PySide6.QtGui import QColor, QPainter

from earmark.session.plot_data import ThresholdPlotData
from earmark.ui import theme
from earmark.ui.plots.chart import draw_band, draw_line
from earmark.ui.plots.step_chart import StepChart, StepCharts

_Y_LIMIT = 1.08


class ThresholdTrackChart(StepChart[ThresholdPlotData]):
    def __init__(self) -> None:
        super().__init__(x_label="trial (filled: correct, open: incorrect)")
        self._plot: ThresholdPlotData | None = None
        self.y_axis.setWidth(60)

    def show_plot(self, plot: ThresholdPlotData) -> None:
        self._plot, self.title, self.y_label = plot, f"Threshold: {plot.caption}", plot.axis.name
        self.y_axis.setTicks([list(plot.axis.ticks.items())])
        self.view_box.setRange(xRange=(0, plot.trial_count + 1), yRange=(-_Y_LIMIT, _Y_LIMIT))
        self.redraw()

    def paint_data(self, painter: QPainter) -> None:
        if not (plot := self._plot) or not plot.track:
            return
        colours, x_range = theme.get_colours(), (0, plot.trial_count + 1)
        if plot.interval:
            low, high = np.clip(plot.interval, -_Y_LIMIT, _Y_LIMIT)
            draw_band(painter, self, x_range, (low, high), theme.apply_alpha(colours.accent, 0.14))
        if plot.estimate is not None and abs(plot.estimate) <= _Y_LIMIT:
            draw_line(painter, self, x_range, plot.estimate, theme.make_pen(colours.accent, 2))
        levels, outcomes = zip(*plot.track, strict=True)
        trials = np.arange(1, len(levels) + 1)
        draw_line(
            painter, self, trials, levels, theme.make_pen(theme.apply_alpha(colours.muted, 0.5))
        )
        for point, is_correct in zip(self.to_points(trials, levels), outcomes, strict=True):
            painter.setPen(theme.make_pen(colours.text if is_correct else colours.highlight, 1.5))
            painter.setBrush(QColor(colours.text if is_correct else colours.surface))
            painter.drawEllipse(point, 3.5, 3.5)


class ThresholdCharts(StepCharts[ThresholdPlotData]):
    title = "Threshold"
    chart_class = ThresholdTrackChart
