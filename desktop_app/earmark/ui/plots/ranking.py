"""The scores of one question in descending order, with 90% credible intervals."""

import numpy as np
from PySide6.QtCore import QLineF, QPointF
from PySide6.QtGui import QPainter

from earmark.model.arrays import Floats
from earmark.ui import theme
from earmark.ui.plots.chart import Chart, draw_points
from earmark.ui.plots.score_points import ScorePoints, compute_symmetric_limit

_Z_90 = 1.645
_MAX_LABEL_PROPORTION = 0.38  # of the chart's width


class RankingChart(Chart):
    """If the rows are too dense only some are labelled; the mouse wheel zooms in."""

    def __init__(self) -> None:
        super().__init__(x_label="score, with 90% credible interval")
        self._scores: ScorePoints | None = None
        self._rows = np.empty(0, np.intp)  # each point's row index, from the bottom
        self.labelled_indices: list[int] = []
        self.caption = self.add_caption()
        self.y_axis.setTicks([[]])
        self.view_box.setMouseEnabled(x=False, y=True)

    def show_scores(self, scores: ScorePoints, question: str) -> None:
        count, previous = len(scores.names), self._scores
        self._scores, self.title = scores, f"Scores: {question}"
        self._rows = np.argsort(np.argsort(-scores.mean, kind="stable")[::-1])
        limit = compute_symmetric_limit(
            np.append(np.abs(scores.mean) + _Z_90 * scores.sd, scores.stimulus_scores)
        )
        self.view_box.setXRange(-limit, limit)
        if not previous or previous.names != scores.names:
            margin = 0.6 + count / 60
            self.view_box.setLimits(yMin=-margin, yMax=count - 1 + margin, minYRange=min(count, 5))
            self.view_box.setYRange(-margin, count - 1 + margin)
            self.update_margins()
        self.redraw()

    def update_margins(self) -> None:
        if self._scores:
            longest = sorted(self._scores.names, key=len)[-5:]
            self.y_axis.setWidth(self.measure_margin(longest, _MAX_LABEL_PROPORTION))

    def get_tooltip(self, position: QPointF) -> str:
        if not (scores := self._scores):
            return ""
        nearest = int(np.abs(self.to_pixels(0, self._rows)[1] - position.y()).argmin())
        half_width = _Z_90 * scores.sd[nearest]
        return f"{scores.names[nearest]}: {scores.mean[nearest]:+.2f} ± {half_width:.2f}"

    def paint_data(self, painter: QPainter) -> None:
        if not (scores := self._scores):
            return
        colours, area = theme.get_colours(), self.data_rect
        x, y = self.to_pixels(scores.mean, self._rows)
        half_width = self.to_pixels(scores.mean + _Z_90 * scores.sd, 0)[0] - x
        row_height = area.height() / np.ptp(self.view_box.viewRange()[1])
        is_visible = (y >= area.top()) & (y <= area.bottom())
        visible = np.flatnonzero(is_visible).tolist()
        current = [index for index in scores.current if is_visible[index]]
        painter.setPen(theme.make_pen(colours.border))
        painter.drawLine(QLineF(area.center().x(), area.top(), area.center().x(), area.bottom()))
        others = [index for index in visible if index not in current]
        for colour, indices, size in (
            (colours.accent, others, min(row_height, 14)),
            (colours.highlight, current, min(max(row_height, 10), 14)),
        ):
            painter.setPen(theme.make_pen(theme.apply_alpha(colour, 0.45), max(1, size / 6)))
            painter.drawLines(
                [QLineF(x[i] - half_width[i], y[i], x[i] + half_width[i], y[i]) for i in indices]
            )
            draw_points(painter, [QPointF(x[i], y[i]) for i in indices], colour, max(2, size / 2))
        painter.setPen(theme.make_pen(theme.apply_alpha(colours.muted, 0.7), 4))
        stimulus_points = zip(
            self.to_pixels(scores.stimulus_scores, 0)[0], scores.point_indices, strict=True
        )
        offset = min(row_height / 4, 7)
        painter.drawPoints(
            [QPointF(point_x, y[i] + offset) for point_x, i in stimulus_points if is_visible[i]]
        )
        self._paint_row_labels(
            painter, y, [*current, *sorted(visible, key=y.__getitem__)], row_height
        )

    def _paint_row_labels(
        self, painter: QPainter, y: Floats, candidates: list[int], row_height: float
    ) -> None:
        assert self._scores
        colours = theme.get_colours()
        painter.setFont(theme.make_font(self, 0.85 if row_height >= 12 or row_height < 9 else 0.72))
        min_spacing = 9 if row_height >= 9 else 14
        self.labelled_indices = []
        for index in candidates:
            if all(
                abs(y[index] - y[other]) >= min_spacing for other in reversed(self.labelled_indices)
            ):
                self.labelled_indices.append(index)
                colour = colours.highlight if index in self._scores.current else colours.text
                self.paint_row_label(painter, self._scores.names[index], y[index], colour)
