"""Point labels, positioned so that they overlap neither each other nor any point."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QLineF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter

from earmark.model.arrays import Floats
from earmark.ui import theme

# Candidate offsets: horizontal and vertical before diagonal, repeated at each distance.
_DIRECTIONS = np.array([(1, 0), (-1, 0), (0, -1), (0, 1), (1, -1), (-1, -1), (1, 1), (-1, 1)])
_DISTANCES = np.array([0.5, 1.3, 2.3, 3.4, 4.5])  # in label heights
_MAX_SPARSE_POINTS = 30  # with more, long leader lines would cross, so labels must be adjacent
_POINT_RADIUS = 4.0
_MAX_LABEL_WIDTH = 130  # pixels


def paint_labels(
    painter: QPainter,
    area: QRectF,
    points: Floats,
    names: Mapping[int, str],
    current: Sequence[int],
) -> dict[int, Floats]:
    """Label as many points as fit, in the order of `names`, and return their bounding boxes."""
    colours, metrics = theme.get_colours(), painter.fontMetrics()
    texts = {
        index: metrics.elidedText(name, Qt.TextElideMode.ElideMiddle, _MAX_LABEL_WIDTH)
        for index, name in names.items()
    }
    widths = {index: metrics.horizontalAdvance(text) + 4.0 for index, text in texts.items()}
    bounds = area.left(), area.top(), area.right(), area.bottom()
    boxes = _position_labels(points, widths, metrics.height(), bounds, current)
    for index, box in boxes.items():
        (x, y), (left, top, right, bottom) = points[index].tolist(), box.tolist()
        leader = QLineF(x, y, min(max(x, left), right), min(max(y, top), bottom))
        if leader.length() > metrics.height() or (leader.dx() and leader.dy()):
            painter.setPen(theme.make_pen(theme.apply_alpha(colours.muted, 0.7)))
            painter.drawLine(leader)
        painter.setPen(QColor(colours.highlight if index in current else colours.text))
        rect = QRectF(left, top, right - left, bottom - top)
        if index in current:
            painter.fillRect(rect, theme.apply_alpha(colours.surface, 0.8))
        painter.drawText(rect, Qt.AlignmentFlag.AlignCenter, texts[index])
    return boxes


def _position_labels(
    points: Floats,
    widths: dict[int, float],
    height: float,
    bounds: Sequence[float],
    required: Sequence[int],
) -> dict[int, Floats]:
    """Return a box (left, top, right, bottom) for each label that fits, keyed by point index.

    `points` has shape (points, 2). `widths` maps point indices to label widths, in priority order.
    """
    directions = np.tile(_DIRECTIONS, (len(_DISTANCES), 1))
    distances = np.repeat(_DISTANCES, len(_DIRECTIONS))[:, None] * height
    offsets = directions / np.linalg.norm(directions, axis=1, keepdims=True) * distances
    occupied = np.hstack([points - _POINT_RADIUS, points + _POINT_RADIUS])
    boxes = {}
    for index, width in widths.items():
        half = np.array([width, height]) / 2
        centres = points[index] + offsets + directions * half
        low, high = centres - half, centres + half
        inside = (low >= bounds[:2]).all(1) & (high <= bounds[2:]).all(1)
        free = inside & ~_find_overlaps(low, high, occupied)
        if index not in required:
            free[len(_DIRECTIONS) :] &= len(points) <= _MAX_SPARSE_POINTS
        elif not free.any():  # may cover points, but never another label
            free = inside & ~_find_overlaps(low, high, occupied[len(points) :])
        if free.any():
            boxes[index] = np.append(low[free.argmax()], high[free.argmax()])
            occupied = np.vstack([occupied, boxes[index]])
    return boxes


def _find_overlaps(low: Floats, high: Floats, boxes: Floats) -> NDArray[np.bool_]:
    """Return whether each box with corners `low` and `high` intersects any of `boxes`."""
    candidates = boxes[((boxes[:, :2] < high.max(0)) & (boxes[:, 2:] > low.min(0))).all(1)]
    overlaps_x = (low[:, :1] < candidates[:, 2]) & (high[:, :1] > candidates[:, 0])
    overlaps_y = (low[:, 1:] < candidates[:, 3]) & (high[:, 1:] > candidates[:, 1])
    return np.asarray((overlaps_x & overlaps_y).any(1))
