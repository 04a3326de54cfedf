"""The method of adjustment: each trial's start value and adjusted value, and their mean."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QPainter

from earmark.session.plot_data import AdjustmentPlotData
from earmark.ui import theme
from earmark.ui.plots.chart import draw_line
from earmark.ui.plots.step_chart import StepChart, StepCharts

_Y_LIMIT = 1.08


class AdjustmentChart(StepChart[AdjustmentPlotData]):
    def __init__(self) -> None:
        super().__init__(x_label="trial (open: start value, filled: adjusted value)")
        self._plot: AdjustmentPlotData | None = None
        self.y_axis.setWidth(60)

    def show_plot(self, plot: AdjustmentPlotData) -> None:
        self._plot, self.y_label = plot, plot.axis.name
        self.title = f"Adjustments: {plot.caption}" if plot.caption else "Adjustments"
        if plot.target is not None:
            self.title += " (dashed: target)"
        trials = range(1, plot.trial_count + 1, 1 + plot.trial_count // 12)
        self.x_axis.setTicks([[(trial, str(trial)) for trial in trials]])
        self.y_axis.setTicks([list(plot.axis.ticks.items())])
        self.view_box.setRange(xRange=(0.5, plot.trial_count + 0.5), yRange=(-_Y_LIMIT, _Y_LIMIT))
        self.redraw()

    def paint_data(self, painter: QPainter) -> None:
        if not (plot := self._plot):
            return
        colours, x_range = theme.get_colours(), (0, plot.trial_count + 1)
        if plot.target is not None:
            pen = theme.make_pen(colours.highlight, 1.5)
            pen.setStyle(Qt.PenStyle.DashLine)
            draw_line(painter, self, x_range, plot.target, pen)
        if plot.mean is not None:
            draw_line(painter, self, x_range, plot.mean, theme.make_pen(colours.accent, 2))
        for trial, positions in enumerate(plot.track, 1):
            start, end = self.to_points((trial, trial), positions)
            painter.setPen(theme.make_pen(colours.muted, 1.5))
            painter.drawLine(start, end)
            for point, colour in ((start, colours.surface), (end, colours.text)):
                painter.setBrush(QColor(colour))
                painter.drawEllipse(point, 4, 4)


class AdjustmentCharts(StepCharts[AdjustmentPlotData]):
    title = "Adjustments"
    chart_class = AdjustmentChart
