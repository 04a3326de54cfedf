"""Charts with one row per condition and one chart per question: ratings and detection rates."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter

from earmark.session.discrimination import GUESS_RATE, DiscriminationCounts
from earmark.session.plot_data import DetectionPlotData, RatingPlotData
from earmark.session.trial import Trial
from earmark.ui import theme
from earmark.ui.plots.chart import Chart, ChartGroup, draw_points
from earmark.ui.widgets import make_row

_MAX_MARGIN_PROPORTION = 0.3  # of the chart's width, for each of the left and right margins
_MAX_CHARTS = 3


@dataclass(frozen=True, kw_only=True)
class ConditionRow:
    name: str
    value: float
    interval: tuple[float, float]
    observations: Sequence[float] = ()
    annotation: str


class ConditionChart(Chart):
    def __init__(self) -> None:
        super().__init__()
        self.rows: Sequence[ConditionRow] = ()
        self._reference_line: float | None = None
        self.y_axis.setTicks([[]])

    def show_rows(
        self,
        rows: Iterable[ConditionRow],
        limits: tuple[float, float],
        reference_line: float | None = None,
    ) -> None:
        """Show `rows`, the highest value at the top, and a vertical line at `reference_line`."""
        self.rows = sorted(rows, key=lambda row: row.value)
        self._reference_line = reference_line
        bounds = [*limits, *(end for row in self.rows for end in row.interval)]
        self.view_box.setXRange(min(bounds), max(bounds), padding=0.04)
        self.view_box.setYRange(-0.6, len(self.rows) - 0.4)
        self.update_margins()
        self.redraw()

    def update_margins(self) -> None:
        self.y_axis.setWidth(
            self.measure_margin((row.name for row in self.rows), _MAX_MARGIN_PROPORTION)
        )
        self.set_right_margin(
            self.measure_margin((row.annotation for row in self.rows), _MAX_MARGIN_PROPORTION)
        )

    def get_tooltip(self, position: QPointF) -> str:
        distances = abs(self.to_pixels(0, range(len(self.rows)))[1] - position.y())
        nearest = self.rows[int(distances.argmin())] if self.rows else None
        return f"{nearest.name}: {nearest.annotation}" if nearest else ""

    def paint_data(self, painter: QPainter) -> None:
        colours, area = theme.get_colours(), self.data_rect
        if self._reference_line is not None:
            x = float(self.to_pixels(self._reference_line, 0)[0])
            painter.setPen(theme.make_pen(colours.border))
            painter.drawLine(QLineF(x, area.top(), x, area.bottom()))
        elide = painter.fontMetrics().elidedText
        label_stride = 1 + int(12 * len(self.rows) / max(area.height(), 1))
        for index, row in enumerate(self.rows):
            xs, ys = self.to_pixels([row.value, *row.interval, *row.observations], index)
            (x, low, high, *observations), y = xs.tolist(), float(ys)
            # A leader line connects the label to the point.
            painter.setPen(theme.make_pen(theme.apply_alpha(colours.border, 0.4)))
            painter.drawLine(QLineF(area.left(), y, area.right(), y))
            painter.setPen(theme.make_pen(theme.apply_alpha(colours.accent, 0.45), 2.5))
            painter.drawLine(QLineF(low, y, high, y))
            draw_points(
                painter,
                [QPointF(value, y) for value in observations],
                theme.apply_alpha(colours.accent, 0.55),
                5,
            )
            draw_points(painter, [QPointF(x, y)], colours.accent, 10)
            if index % label_stride == 0:
                self.paint_row_label(painter, row.name, y, colours.text)
                annotation_rect = QRectF(
                    area.right() + 6, y - 10, self.width() - area.right() - 6, 20
                )
                annotation = elide(
                    row.annotation, Qt.TextElideMode.ElideMiddle, int(annotation_rect.width())
                )
                painter.setPen(QColor(colours.muted))
                painter.drawText(annotation_rect, Qt.AlignmentFlag.AlignVCenter, annotation)


class QuestionCharts[Plot](ChartGroup[Plot]):
    def __init__(self) -> None:
        super().__init__()
        self.charts: list[ConditionChart] = []
        self._row = make_row()
        self.setLayout(self._row)

    def assign_charts(
        self, plots: Sequence[Plot], key: Callable[[Plot], Hashable]
    ) -> list[tuple[ConditionChart, list[Plot]]]:
        """Group `plots` by `key`, across steps, and pair each of the latest groups with a chart."""
        groups: dict[Hashable, list[Plot]] = {}
        for plot in plots:
            groups.setdefault(key(plot), []).append(plot)
        visible_groups = list(groups.values())[-_MAX_CHARTS:]
        while len(self.charts) < len(visible_groups):
            self.charts.append(ConditionChart())
            self._row.addWidget(self.charts[-1])
        for index, chart in enumerate(self.charts):
            chart.setVisible(index < len(visible_groups))
        return list(zip(self.charts, visible_groups, strict=False))


class RatingCharts(QuestionCharts[RatingPlotData]):
    title = "Ratings"

    def update_plots(self, plots: Sequence[RatingPlotData], trial: Trial | None) -> None:
        for chart, group in self.assign_charts(plots, lambda plot: (plot.question, plot.unit)):
            ratings = defaultdict(list)
            for name, rating in (pair for plot in group for pair in plot.ratings):
                ratings[name].append(rating)
            chart.title = f"Ratings: {group[0].question}"
            chart.x_label = f"{group[0].unit}: individual ratings and mean"
            rows = (
                ConditionRow(
                    name=name,
                    value=fmean(values),
                    interval=(min(values), max(values)),
                    observations=values,
                    annotation=f"{fmean(values):.1f}",
                )
                for name, values in ratings.items()
            )
            chart.show_rows(rows, group[0].limits, reference_line=group[0].limits[1])


def _make_detection_row(name: str, counts: DiscriminationCounts) -> ConditionRow:
    low, high = counts.confidence_interval
    p_value = "p < 0.001" if counts.p_value < 0.001 else f"p = {counts.p_value:.3f}"
    return ConditionRow(
        name=name,
        value=100 * counts.correct_count / counts.trial_count,
        interval=(100 * low, 100 * high),
        annotation=f"{counts.correct_count} of {counts.trial_count} · {p_value} · "
        f"d′ = {counts.d_prime:.1f}",
    )


class DetectionCharts(QuestionCharts[DetectionPlotData]):
    title = "Discrimination"

    def update_plots(self, plots: Sequence[DetectionPlotData], trial: Trial | None) -> None:
        for chart, group in self.assign_charts(plots, lambda plot: (plot.question, plot.form)):
            totals: dict[str, DiscriminationCounts] = {}
            for name, counts in (pair for plot in group for pair in plot.counts):
                previous = totals.get(name, DiscriminationCounts(0, 0))
                totals[name] = DiscriminationCounts(
                    previous.correct_count + counts.correct_count,
                    previous.trial_count + counts.trial_count,
                    counts.form,
                )
            chart.title = f"Discrimination: {group[0].question}"
            chart.x_label = "per cent correct, with exact 95% CI"
            rows = (
                _make_detection_row(name, counts)
                for name, counts in totals.items()
                if counts.trial_count
            )
            chart.show_rows(rows, (0, 100), reference_line=100 * GUESS_RATE)
