"""A scatter plot of the library's tracks that highlights the top-ranked ones."""

from collections.abc import Mapping, Sequence

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QPainter, QPolygonF

from earmark.library.index import Library
from earmark.library.search import Mark
from earmark.model.arrays import Floats, Ints
from earmark.ui import theme
from earmark.ui.plots.chart import Chart

_MAX_BACKGROUND_POINTS = 3000  # a larger library is drawn as a random sample
_MAX_HIGHLIGHTED = 200
_SHADE_COUNT = 4
_HIT_RADIUS = 10  # pixels


class LibraryMap(Chart):
    track_clicked = Signal(int)

    def __init__(self, library: Library, marks: Mapping[int, Mark]) -> None:
        super().__init__()
        self._library, self._marks = library, marks
        count = len(library.tracks)
        self._sample: Ints = np.random.default_rng(0).permutation(count)[:_MAX_BACKGROUND_POINTS]
        self._positions: Floats = np.zeros((count, 2))
        self._highlighted: Ints = np.empty(0, np.intp)
        self._suggested: Sequence[int] = ()
        self.canvas.scene().sigMouseClicked.connect(self._on_clicked)

    def set_positions(self, positions: Floats, questions: tuple[str, str] | None = None) -> None:
        """Set `positions`, shape (tracks, 2): a projection, or scores on two `questions`."""
        self._positions = positions
        self.title = "Map of predicted scores" if questions else "Similarity map"
        self.x_label, self.y_label = (f"{name} →" for name in questions) if questions else ("", "")
        for axis in (self.x_axis, self.y_axis):
            axis.setVisible(questions is not None)
        self.canvas.ci.setContentsMargins(0 if questions else 12, 32, 12, 0 if questions else 12)
        low, high = positions.min(axis=0) - 1e-3, positions.max(axis=0) + 1e-3
        high[1] += 0.06 * (high[1] - low[1])  # space for the legend
        self.view_box.setRange(xRange=(low[0], high[0]), yRange=(low[1], high[1]), padding=0.07)
        self.redraw()

    def highlight_tracks(self, ranking: Ints, suggested: Sequence[int]) -> None:
        self._highlighted = ranking[: min(_MAX_HIGHLIGHTED, len(self._positions) // 4 + 1)]
        self._suggested = suggested
        self.redraw()

    def get_tooltip(self, position: QPointF) -> str:
        track = self._find_track_at(position)
        return "" if track is None else self._library.tracks[track].name

    def paint_data(self, painter: QPainter) -> None:
        palette = theme.get_colours()
        size = float(np.interp(len(self._sample), (200, _MAX_BACKGROUND_POINTS), (6, 3)))
        self._draw_dots(painter, self._sample, theme.apply_alpha(palette.muted, 0.3), size)
        for shade, tracks in enumerate(np.array_split(self._highlighted[::-1], _SHADE_COUNT), 1):
            self._draw_dots(
                painter,
                tracks,
                theme.apply_alpha(palette.accent, shade / _SHADE_COUNT),
                size + shade / 2,
            )
        for track, mark in self._marks.items():
            self._draw_marker(painter, self._to_points([track])[0], mark)
        for centre in self._to_points(self._suggested):
            self._draw_marker(painter, centre, "suggested")
        self._draw_legend(painter)

    def _draw_legend(self, painter: QPainter) -> None:
        marks_used = set(self._marks.values())
        entries = {
            "top ranked": len(self._highlighted),
            "yes": "yes" in marks_used,
            "no": marks_used - {"yes"},
        }
        x, y = self.data_rect.left() + 8, self.data_rect.top() + 4
        for name in [
            *(name for name, used in entries.items() if used),
            *["suggested"] * bool(self._suggested),
        ]:
            self._draw_marker(painter, QPointF(x, y), name)
            width = painter.fontMetrics().horizontalAdvance(name) + 2
            painter.setPen(QColor(theme.get_colours().muted))
            painter.drawText(QRectF(x + 10, y - 8, width, 16), Qt.AlignmentFlag.AlignCenter, name)
            x += width + 30

    def _draw_marker(self, painter: QPainter, centre: QPointF, kind: str) -> None:
        palette = theme.get_colours()
        painter.setBrush(Qt.BrushStyle.NoBrush)
        if kind == "suggested":
            painter.setPen(theme.make_pen(palette.highlight, 1.5))
            painter.drawEllipse(centre, 6, 6)
        elif kind in ("yes", "top ranked"):
            painter.setPen(theme.make_pen(palette.surface))
            painter.setBrush(QColor(palette.success if kind == "yes" else palette.accent))
            if kind == "yes":
                painter.drawRect(QRectF(centre.x() - 5, centre.y() - 5, 10, 10))
            else:
                painter.drawEllipse(centre, 4.5, 4.5)
        else:
            painter.setPen(theme.make_pen(palette.error, 1.6))
            for dy in (4, -4):
                painter.drawLine(QLineF(centre - QPointF(4, dy), centre + QPointF(4, dy)))

    def _draw_dots(self, painter: QPainter, tracks: Ints, colour: QColor, size: float) -> None:
        painter.setPen(theme.make_pen(colour, size))
        painter.drawPoints(QPolygonF(self._to_points(tracks)))

    def _to_points(self, tracks: Ints | Sequence[int]) -> list[QPointF]:
        x, y = self.to_pixels(*self._positions[np.asarray(tracks, np.intp)].T)
        return list(map(QPointF, x.tolist(), y.tolist(), strict=True))

    def _find_track_at(self, position: QPointF) -> int | None:
        drawn = np.array([*self._marks, *self._suggested, *self._highlighted, *self._sample])
        x, y = self.to_pixels(*self._positions[drawn].T)
        distances = np.hypot(x - position.x(), y - position.y())
        return int(drawn[distances.argmin()]) if distances.min() < _HIT_RADIUS else None

    def _on_clicked(self, event: object) -> None:
        if (track := self._find_track_at(event.scenePos())) is not None:  # type: ignore[attr-defined]
            self.track_clicked.emit(track)
