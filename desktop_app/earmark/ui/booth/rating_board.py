"""Numbered balls on a horizontal rating scale. Clicking a ball plays it; dragging rates it."""

import math
from collections.abc import Sequence
from functools import lru_cache

from PySide6.QtCore import QLineF, QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QApplication, QSizePolicy, QWidget

from earmark.study.phrases import Phrases
from earmark.ui import theme
from earmark.ui.booth.transport import Transport

_TRAY_EMS, _SCALE_EMS, _MARGIN_EMS = 3.6, 2.2, 2.0  # above, below and beside the balls
_MAX_RADIUS_EMS, _MIN_RADIUS_EMS = 1.15, 0.55
_TICK_INTERVALS = 4


class RatingBoard(QWidget):
    """`ratings` are in [0, 1]. The last ball starts in a tray, with rating None, until moved.

    Only the horizontal position is a rating; overlapping balls are stacked vertically.
    """

    moved = Signal()

    def __init__(self, transport: Transport, phrases: Phrases, ratings: Sequence[float]) -> None:
        super().__init__()
        self._transport, self._phrases = transport, phrases
        self.ratings: list[float | None] = [*ratings, None]
        self.selected = len(ratings)
        self._drag_origin: tuple[QPointF, QPointF] | None = None  # mouse position, ball centre
        self._drag_position: QPointF | None = None
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setMouseTracking(True)
        self._update_accessible_text()
        transport.started.connect(self._on_pad_started)
        transport.changed.connect(self.update)
        transport.position_changed.connect(self.update)

    def minimumSizeHint(self) -> QSize:
        return QSize(10 * theme.get_em(self), 10 * theme.get_em(self))

    def select_ball(self, ball: int) -> None:
        self._on_pad_started(ball)
        if self._transport.playing_index != ball:
            self._transport.play_pad(ball)

    def select_neighbour(self, direction: int) -> None:
        order = sorted(range(len(self.ratings)), key=self._get_rating)
        self.select_ball(order[(order.index(self.selected) + direction) % len(order)])

    def move_selected(self, offset: float) -> None:
        self.select_ball(self.selected)
        self._set_rating(self._get_rating(self.selected) + offset)

    def _get_rating(self, ball: int) -> float:
        rating = self.ratings[ball]
        return 0.5 if rating is None else rating

    def _set_rating(self, rating: float) -> None:
        self.ratings[self.selected] = round(min(max(rating, 0.0), 1.0), 3)
        self._update_accessible_text()
        self.update()
        self.moved.emit()

    def _on_pad_started(self, pad: int) -> None:
        if pad < len(self.ratings) and (self._drag_origin is None or pad == self.selected):
            self.selected = pad
            self._update_accessible_text()
            self.update()

    def _update_accessible_text(self) -> None:
        translate, rating = self._phrases, self.ratings[self.selected]
        rating_text = translate("tune.new") if rating is None else f"{rating:.0%}"
        self.setAccessibleName(
            f"{translate('booth.sound', label=self.selected + 1)}: {rating_text}"
        )
        self.setAccessibleDescription(translate("tune.scale"))

    def _get_scale_rect(self) -> QRectF:
        em = theme.get_em(self)
        return QRectF(self.rect()).adjusted(
            _MARGIN_EMS * em, _TRAY_EMS * em, -_MARGIN_EMS * em, -_SCALE_EMS * em
        )

    def compute_layout(self) -> tuple[list[QPointF], float]:
        """Return each ball's centre, and the largest radius at which every stack fits."""
        em, scale_rect = theme.get_em(self), self._get_scale_rect()
        radius = _MAX_RADIUS_EMS * em
        while True:
            heights = _compute_stack_heights(tuple(self.ratings), scale_rect.width(), 2.1 * radius)
            available_height = scale_rect.height() - 2 * radius - 0.8 * em
            if max(heights) <= available_height or radius <= _MIN_RADIUS_EMS * em:
                break
            radius *= 0.92
        compression = min(1.0, available_height / max(*heights, 1))
        floor = scale_rect.bottom() - radius - 0.4 * em
        centres = [
            QPointF(
                scale_rect.left() + self._get_rating(ball) * scale_rect.width(),
                floor - compression * height,
            )
            for ball, height in enumerate(heights)
        ]
        if self.ratings[-1] is None:
            centres[-1].setY(0.45 * _TRAY_EMS * em)
        if self._drag_position:
            centres[self.selected].setY(min(max(self._drag_position.y(), radius), floor))
        return centres, radius

    def _find_ball(self, point: QPointF) -> int | None:
        centres, radius = self.compute_layout()
        distance, ball = min((QLineF(point, c).length(), i) for i, c in enumerate(centres))
        return ball if distance <= 1.25 * radius else None

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if (ball := self._find_ball(event.position())) is not None:
            self._drag_origin = None
            self.select_ball(ball)
            self._drag_origin = event.position(), self.compute_layout()[0][ball]

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._drag_origin is None:
            is_over_ball = self._find_ball(event.position()) is not None
            self.setCursor(
                Qt.CursorShape.OpenHandCursor if is_over_ball else Qt.CursorShape.ArrowCursor
            )
            return
        mouse, centre = self._drag_origin
        offset, scale_rect = event.position() - mouse, self._get_scale_rect()
        # A click below the drag threshold plays the ball without moving it.
        if self._drag_position or offset.manhattanLength() >= QApplication.startDragDistance():
            self._drag_position = centre + offset
            self._set_rating((self._drag_position.x() - scale_rect.left()) / scale_rect.width())

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._drag_origin = self._drag_position = None
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        centres, radius = self.compute_layout()
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            self._paint_scale(painter)
            for ball in sorted(range(len(centres)), key=self.selected.__eq__):
                self._paint_ball(painter, ball, centres[ball], radius)

    def _paint_scale(self, painter: QPainter) -> None:
        colours, em, scale_rect = theme.get_colours(), theme.get_em(self), self._get_scale_rect()
        card = scale_rect.adjusted(1 - _MARGIN_EMS * em, 0, _MARGIN_EMS * em - 1, 0)
        painter.setPen(theme.make_pen(colours.border, max(1, em / 14)))
        painter.setBrush(QColor(colours.surface))
        painter.drawRoundedRect(card, 0.7 * em, 0.7 * em)
        painter.setPen(theme.make_pen(theme.apply_alpha(colours.border, 0.6), max(1, em / 20)))
        for tick in range(_TICK_INTERVALS + 1):
            x = scale_rect.left() + scale_rect.width() * tick / _TICK_INTERVALS
            painter.drawLine(QLineF(x, scale_rect.top(), x, scale_rect.bottom()))
        painter.setFont(theme.make_font(self, bold=True))
        painter.setPen(QColor(colours.muted))
        label_rect = QRectF(card.left(), card.bottom(), card.width(), _SCALE_EMS * em)
        align = Qt.AlignmentFlag
        for alignment, label in (
            (align.AlignLeft, f"← {self._phrases('tune.bad')}"),
            (align.AlignRight, f"{self._phrases('tune.good')} →"),
        ):
            painter.drawText(label_rect, alignment | align.AlignVCenter, label)
        if self.ratings[-1] is None:
            painter.setFont(theme.make_font(self, 0.9))
            tray_rect = QRectF(0, 0, scale_rect.center().x() - 2 * em, 0.9 * _TRAY_EMS * em)
            painter.drawText(
                tray_rect, align.AlignRight | align.AlignVCenter, self._phrases("tune.new")
            )

    def _paint_ball(self, painter: QPainter, ball: int, centre: QPointF, radius: float) -> None:
        colours, accent, transport = theme.get_colours(), theme.get_accent(self), self._transport
        playing, selected = transport.playing_index == ball, ball == self.selected
        painter.setBrush(
            accent if playing else QColor(colours.surface if selected else colours.window)
        )
        painter.setPen(
            theme.make_pen(accent, 0.12 * radius) if selected else theme.make_pen(colours.muted, 1)
        )
        painter.drawEllipse(centre, 0.94 * radius, 0.94 * radius)
        box = QRectF(centre.x() - radius, centre.y() - radius, 2 * radius, 2 * radius)
        if playing:
            proportion = min(1.0, transport.position / transport.clips[ball].seconds)
            painter.setPen(theme.make_pen(colours.on_accent, 0.07 * radius))
            inset = 0.22 * radius
            painter.drawArc(
                box.adjusted(inset, inset, -inset, -inset), 1440, -round(5760 * proportion)
            )
        painter.setFont(theme.make_font(self, 0.82 * radius / theme.get_em(self), bold=selected))
        painter.setPen(
            QColor(colours.on_accent) if playing else accent if selected else QColor(colours.text)
        )
        painter.drawText(box, Qt.AlignmentFlag.AlignCenter, str(ball + 1))


@lru_cache(maxsize=32)  # the board is repainted continuously during playback
def _compute_stack_heights(
    ratings: tuple[float | None, ...], width: float, min_distance: float
) -> list[float]:
    """Return the lowest height, in pixels, at which each ball overlaps no earlier ball."""
    heights: list[float] = []
    for rating in ratings:
        neighbours = [
            (height, math.sqrt(min_distance**2 - gap**2))
            for height, other in zip(heights, ratings, strict=False)
            if rating is not None and (gap := abs((other or 0) - rating) * width) < min_distance
        ]
        height = 0.0
        for other, clearance in sorted(
            neighbours, key=lambda neighbour: neighbour[0] - neighbour[1]
        ):
            if abs(height - other) < clearance - 0.01:
                height = other + clearance
        heights.append(height)
    return heights
