"""The charts of the panel's result: scores, the valence-arousal map, and precision."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor, QPainter

from earmark.analysis.panel.result import PanelScores
from earmark.analysis.wording import format_item
from earmark.model.arrays import Floats
from earmark.ui import theme
from earmark.ui.plots.chart import Chart, draw_line, draw_points
from earmark.ui.plots.conditions import ConditionChart, ConditionRow
from earmark.ui.plots.score_map import MapPoints, ScoreMap

_MIN_MAP_SPREAD = 0.1  # keeps the axes valid if all scores are equal
_MAX_EXTRAPOLATION = 8  # the x axis ends at this multiple of the current number of subjects


class PanelScoreChart(ConditionChart):
    def show_panel_scores(self, scores: PanelScores) -> None:
        table = scores.estimate.tabulate_scores()
        digits = 2 if np.ptp(scores.estimate.interval) < 20 else 1
        rows = [
            ConditionRow(
                name=format_item(item),
                value=mean,
                interval=(low, high),
                annotation=f"{mean:z.{digits}f}  [{low:z.{digits}f}, {high:z.{digits}f}]".replace(
                    "-", "−"
                ),
            )
            for item, (mean, _, low, high) in table.items()
        ]
        self.title, self.x_label = f"{scores.question}, with 95% intervals", scores.unit
        low, high = scores.estimate.bounds
        is_bounded = np.isfinite(high - low)
        self.show_rows(rows, (low, high) if is_bounded else (0, 0), None if is_bounded else 0)


class PanelMap(ScoreMap):
    """Two questions' scores, with the same confidence regions as in the report."""

    def __init__(self) -> None:
        super().__init__("Score map", "95% confidence region")

    def show_panel_scores(self, x_scores: PanelScores, y_scores: PanelScores) -> None:
        estimates = x_scores.estimate, y_scores.estimate
        items = [item for item in x_scores.estimate.items if item in y_scores.estimate.items]
        pairs = [(e, [e.items.index(item) for item in items]) for e in estimates]
        centres = np.array([estimate.mean[rows] for estimate, rows in pairs])
        radii = np.array([estimate.region_radius[rows] for estimate, rows in pairs])
        middle = centres.mean(axis=1, keepdims=True)
        # Wide regions are clipped instead of compressing the map.
        spread = np.maximum(np.abs(centres - middle).max(axis=1), _MIN_MAP_SPREAD)
        extent = spread + np.clip(np.median(radii, axis=1), 0.1 * spread, 0.3 * spread)
        self.show_points(
            MapPoints(names=[format_item(item) for item in items], centres=centres, radii=radii),
            (x_scores.question, y_scores.question),
            middle + np.outer(extent, (-1, 1)),
        )


class PrecisionChart(Chart):
    """Interval width against subjects: solid where it was fitted, dashed where extrapolated."""

    def __init__(self) -> None:
        super().__init__("Precision", "subjects", "mean half-width of the 95% intervals")
        self._fitted: list[Floats] = []  # each of shape (2, points): subjects, half-width
        self._predicted: list[Floats] = []
        self._names: list[str] = []
        self._target = self._max_count = 0.0

    def show_precision(
        self, questions: Sequence[PanelScores], target: float, required_count: int | None
    ) -> None:
        count = max(scores.subject_count for scores in questions)
        end = max(1.5 * count, 1.15 * (required_count or np.inf), 6)
        self._target, self._max_count = target, min(end, max(_MAX_EXTRAPOLATION * count, 6))
        self._names = [scores.question for scores in questions]
        self._fitted = [np.array(sorted(scores.half_widths.items())).T for scores in questions]
        self._predicted = [self._predict_curve(scores) for scores in questions]
        current = max(float(curve[1, -1]) for curve in self._fitted)
        highest = max(float(curve[1].max()) for curve in self._fitted)
        # The first few subjects' intervals can be many times wider than the range of interest.
        top = 1.15 * max(target, min(highest, 4 * max(current, target)))
        self.view_box.setRange(xRange=(0, self._max_count), yRange=(0, top))
        self.redraw()

    def paint_data(self, painter: QPainter) -> None:
        if not self._fitted:
            return
        colours, area = theme.get_colours(), self.data_rect
        painter.setClipRect(area)
        draw_line(
            painter, self, (0, self._max_count), self._target, theme.make_pen(colours.success)
        )
        painter.drawText(self.to_points(0, self._target)[0] + QPointF(6, 14), "target")
        for index, (fitted, predicted) in enumerate(
            zip(self._fitted, self._predicted, strict=True)
        ):
            colour = colours.get_series_colour(index)
            pen = theme.make_pen(colour, 1.8)
            draw_line(painter, self, fitted[0], fitted[1], pen)
            pen.setStyle(Qt.PenStyle.DashLine)
            draw_line(painter, self, predicted[0], predicted[1], pen)
            points = self.to_points(fitted[0], fitted[1])
            draw_points(painter, points, colour, 5)
            draw_points(painter, points[-1:], colour, 10)
            if len(self._names) > 1:
                painter.setPen(QColor(colour))
                legend = area.adjusted(0, 2 + 15 * index, -6, 0)
                painter.drawText(legend, Qt.AlignmentFlag.AlignRight, self._names[index])

    def _predict_curve(self, scores: PanelScores) -> Floats:
        if (curve := scores.precision_curve) is None:
            return np.empty((2, 0))
        counts = np.unique(np.linspace(scores.subject_count, self._max_count, 40).round())
        return np.array([counts, [curve.predict_half_width(int(count)) for count in counts]])
