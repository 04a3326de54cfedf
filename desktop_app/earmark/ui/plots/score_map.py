"""Scatter plot of the scores of two questions, such as valence and arousal."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Protocol

import numpy as np
from PySide6.QtCore import QLineF, QPointF, Qt
from PySide6.QtGui import QColor, QPainter

from earmark.model.arrays import Floats
from earmark.ui import theme
from earmark.ui.plots.chart import Chart, draw_points
from earmark.ui.plots.labels import paint_labels

_MAX_REGION_COVERAGE = 0.3  # of the data area; above it, ellipses would hide the points
_PIXELS_PER_LABEL = 4500  # of the data area
_HOVER_RADIUS = 12  # pixels
_EMPTY_MESSAGE = "The points spread out as the answers come in."


class _QuestionScores(Protocol):
    @property
    def question(self) -> str: ...


def select_map_axes[Scores: _QuestionScores](
    candidates: Iterable[Scores], are_compatible: Callable[[Scores, Scores], bool]
) -> tuple[Scores, Scores] | None:
    """Return the (x, y) scores: valence and arousal if present, else the first compatible pair."""
    ordered = sorted(
        candidates, key=lambda scores: scores.question.casefold() not in ("valence", "arousal")
    )
    for x, y in combinations(ordered, 2):
        if x.question != y.question and are_compatible(x, y):
            is_swapped = x.question.casefold() == "arousal" or y.question.casefold() == "valence"
            return (y, x) if is_swapped else (x, y)
    return None


@dataclass(frozen=True, kw_only=True, eq=False)
class MapPoints:
    names: Sequence[str]
    centres: Floats  # shape (2, points)
    radii: Floats  # the semi-axes of each point's uncertainty region, shape (2, points)
    current: Sequence[int] = ()  # indices of the points in the current trial
    unheard: Sequence[int] = ()  # indices of the points that have no answer yet


class ScoreMap(Chart):
    """Draws all uncertainty regions if they fit, or else only the current and hovered ones."""

    def __init__(self, title: str, region_name: str) -> None:
        super().__init__(title)
        self.points = MapPoints(names=(), centres=np.empty((2, 0)), radii=np.empty((2, 0)))
        self.labels: dict[int, Floats] = {}
        self.shows_all_regions = False
        self.caption = self.add_caption()
        self._region_name = region_name
        self._hovered_indices: list[int] = []
        self.canvas.scene().sigMouseMoved.connect(self._on_mouse_moved)

    def show_points(self, points: MapPoints, questions: Sequence[str], limits: Floats) -> None:
        """`limits` has the minimum and the maximum of each axis, shape (2 axes, 2)."""
        self.points, self._hovered_indices = points, []
        self.x_label, self.y_label = (f"{question} →" for question in questions)
        coverage = np.pi * points.radii.prod(axis=0).sum() / np.ptp(limits, axis=1).prod()
        self.shows_all_regions = bool(coverage <= _MAX_REGION_COVERAGE)
        self.view_box.setRange(xRange=limits[0], yRange=limits[1])
        self.caption.setText(self._describe_legend())
        self.redraw()

    def get_tooltip(self, position: QPointF) -> str:
        def describe_point(index: int) -> str:
            (x, y), (x_radius, y_radius) = points.centres[:, index], points.radii[:, index]
            scores = f"{x:z.1f} ± {x_radius:.1f}, {y:z.1f} ± {y_radius:.1f}".replace("-", "−")
            return f"{points.names[index]}: {scores}"

        points = self.points
        return "\n".join(map(describe_point, self._find_points_near(position)[:5]))

    def leaveEvent(self, event: object) -> None:
        self._hovered_indices = []
        self.redraw()

    def paint_data(self, painter: QPainter) -> None:
        if not (points := self.points).names:
            return
        colours, area = theme.get_colours(), self.data_rect
        pixels = np.column_stack(self.to_pixels(*points.centres))
        radii = np.abs(np.column_stack(self.to_pixels(*points.centres + points.radii)) - pixels)
        centres = self.to_points(*points.centres)
        emphasized = [*points.current, *self._hovered_indices]
        painter.setClipRect(area)
        painter.setPen(theme.make_pen(colours.border))
        painter.drawLine(QLineF(area.left(), area.center().y(), area.right(), area.center().y()))
        painter.drawLine(QLineF(area.center().x(), area.top(), area.center().x(), area.bottom()))
        self._paint_regions(painter, centres, radii, emphasized)
        size = 8 if len(centres) <= 40 else 6 if len(centres) <= 300 else 3
        heard = np.setdiff1d(range(len(centres)), points.unheard).tolist()
        unheard_colour = theme.apply_alpha(colours.muted, 0.35)
        draw_points(painter, [centres[i] for i in points.unheard], unheard_colour, min(size, 5))
        draw_points(painter, [centres[i] for i in heard], colours.accent, size)
        draw_points(painter, [centres[i] for i in emphasized], colours.highlight, 10)
        names = {index: points.names[index] for index in [*emphasized, *self._select_labelled()]}
        self.labels = paint_labels(painter, area, pixels, names, emphasized)
        if not points.centres.any():
            painter.setPen(QColor(colours.muted))
            top = area.adjusted(0, 0, 0, -0.9 * area.height())
            painter.fillRect(top, QColor(colours.surface))
            painter.drawText(top, Qt.AlignmentFlag.AlignCenter, _EMPTY_MESSAGE)

    def _paint_regions(
        self, painter: QPainter, centres: Sequence[QPointF], radii: Floats, emphasized: list[int]
    ) -> None:
        """`radii` is in pixels, shape (points, 2)."""
        colours = theme.get_colours()
        for index in range(len(centres)) if self.shows_all_regions else emphasized:
            colour = colours.highlight if index in emphasized else colours.accent
            painter.setPen(theme.make_pen(theme.apply_alpha(colour, 0.18)))
            painter.setBrush(theme.apply_alpha(colour, 0.04))
            painter.drawEllipse(centres[index], *radii[index])
        if not (self.shows_all_regions or emphasized):
            pen = theme.make_pen(theme.apply_alpha(colours.muted, 0.5))
            pen.setStyle(Qt.PenStyle.DashLine)
            painter.setPen(pen)
            painter.drawEllipse(self.data_rect.center(), *np.median(radii, axis=0))

    def _describe_legend(self) -> str:
        points, legend = self.points, f"Shaded: {self._region_name}"
        if not (self.shows_all_regions or points.current):
            legend = f"Dashed: a typical {self._region_name}. Hover over a point for its own"
        return legend + " · grey: not heard yet" * bool(points.unheard)

    def _select_labelled(self) -> list[int]:
        """Return the points to label, outermost first. Unheard points near the centre have none."""
        points, area = self.points, self.data_rect
        x, y = self.to_pixels(*points.centres)
        distances = np.hypot(
            (x - area.center().x()) / area.width(), (y - area.center().y()) / area.height()
        )
        is_informative = (np.abs(points.centres) > points.radii).any(axis=0)
        omitted = {index for index in points.unheard if not is_informative[index]}
        order = [i for i in np.argsort(-distances, kind="stable").tolist() if i not in omitted]
        return order[: int(area.width() * area.height() / _PIXELS_PER_LABEL)]

    def _find_points_near(self, position: QPointF) -> list[int]:
        x, y = self.to_pixels(*self.points.centres)
        distances = np.hypot(x - position.x(), y - position.y())
        return [i for i in np.argsort(distances).tolist() if distances[i] < _HOVER_RADIUS]

    def _on_mouse_moved(self, position: QPointF) -> None:
        if (nearest := self._find_points_near(position)[:1]) != self._hovered_indices:
            self._hovered_indices = nearest
            self.redraw()
