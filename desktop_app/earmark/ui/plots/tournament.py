"""A tournament's wins and losses against each opponent, with the binomial test."""

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter

from earmark.session.plot_data import TournamentPlotData
from earmark.ui import theme
from earmark.ui.plots.step_chart import StepChart, StepCharts

_MIN_ROWS = 4


class WinLossChart(StepChart[TournamentPlotData]):
    def __init__(self) -> None:
        super().__init__(x_label="paired comparisons (wins from the left, losses from the right)")
        self._plot: TournamentPlotData | None = None
        self.y_axis.setTicks([[]])
        self.y_axis.setWidth(14)

    def show_plot(self, plot: TournamentPlotData) -> None:
        self._plot, self.title = plot, f"Blind validation of {plot.name}"
        tick_step = max(plot.rounds // 8, 1)
        self.x_axis.setTicks(
            [[(count, str(count)) for count in range(0, plot.rounds + 1, tick_step)]]
        )
        padding = max(_MIN_ROWS - len(plot.counts), 0) / 2
        y_range = (0.6 - len(plot.counts) - padding, 0.6 + padding)
        self.view_box.setRange(xRange=(-0.02 * plot.rounds, 1.02 * plot.rounds), yRange=y_range)
        self.redraw()

    def paint_data(self, painter: QPainter) -> None:
        if not (plot := self._plot):
            return
        colours, rounds = theme.get_colours(), plot.rounds
        height = min(0.3 * self.data_rect.height() / max(len(plot.counts), _MIN_ROWS), 22)
        painter.setFont(theme.make_font(self))
        for index, (opponent, counts) in enumerate(plot.counts.items()):
            lost = counts.trial_count - counts.correct_count
            for x_range, colour in (
                ((0, rounds), theme.apply_alpha(colours.border, 0.5)),
                ((0, counts.correct_count), QColor(colours.accent)),
                ((rounds - lost, rounds), QColor(colours.highlight)),
            ):
                start, end = self.to_points(x_range, -index)
                painter.fillRect(QRectF(start.x(), start.y(), end.x() - start.x(), height), colour)
            start, end = self.to_points((0, rounds), -index)
            label_rect = QRectF(start.x(), start.y() - 22, end.x() - start.x(), 20)
            result = f"won {counts.correct_count} of {counts.trial_count}"
            # An interim p-value would be invalid under optional stopping.
            if counts.trial_count == rounds:
                result += f", p = {counts.p_value:.2g}"
            painter.setPen(QColor(colours.text))
            painter.drawText(label_rect, Qt.AlignmentFlag.AlignLeft, f"against {opponent}")
            painter.drawText(label_rect, Qt.AlignmentFlag.AlignRight, result)


class TournamentCharts(StepCharts[TournamentPlotData]):
    title = "Blind validation"
    chart_class = WinLossChart
