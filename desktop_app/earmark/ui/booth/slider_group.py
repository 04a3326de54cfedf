"""A group of vertical sliders on a shared scale, each above its play pad."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QGridLayout, QSizePolicy, QWidget

from earmark.ui import theme
from earmark.ui.booth.slider import Slider
from earmark.ui.booth.step_view import Legend, StepView

_MAX_COLUMN_EMS = 7
_MAX_LABEL_PROPORTION = 0.3  # of the widget's width
_Key = Qt.Key


@dataclass(frozen=True, kw_only=True)
class RatingScale:
    """`labels` run from bottom to top, at the ticks or, with `bands`, between them."""

    labels: Sequence[str]
    steps: int = 100
    bands: bool = False
    format_value: Callable[[float], str] | None = None  # formats a proportion of the scale


class SliderGroup(QWidget):
    """Keys act on the current slider: that of the last played pad, or the last one clicked.

    With `only_playing`, a slider moves only while its pad plays, so the subject cannot rate the
    wrong stimulus. Grabbing another slider plays its pad first.
    """

    moved = Signal(int)

    def __init__(self, view: StepView, scale: RatingScale, *, only_playing: bool) -> None:
        super().__init__()
        self._transport, self._scale, self._only_playing = view.transport, scale, only_playing
        self._current: int | None = None
        self._label_width = 0.0
        self._page_step = 10 if scale.steps > 10 else 1
        self.sliders: list[Slider] = []
        self._pads: list[QWidget] = []
        self._order = list(range(view.transport.pad_count))  # pad indices, from left to right
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        for index in range(view.transport.pad_count):
            pad = view.create_pad(index, 2.2)
            name = view.phrases("rate.slider", label=view.get_pad_label(index))
            slider = Slider(name, vertical=True, steps=scale.steps, readout=scale.format_value)
            slider.changed.connect(partial(self.moved.emit, index))
            # Queued, so that the click that starts playback does not change the rating.
            slider.grabbed.connect(self._on_slider_grabbed, Qt.ConnectionType.QueuedConnection)
            pad.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
            self.sliders.append(slider)
            self._pads.append(pad)
        self._arrange_columns()
        self._transport.started.connect(self._select_slider)
        self._transport.changed.connect(self._update_locks)
        self._update_locks()

    def find_unrated(self) -> int | None:
        return next((i for i, slider in enumerate(self.sliders) if slider.proportion is None), None)

    def sort_sliders(self) -> None:
        """Order the sliders by descending rating, unrated ones last. Each keeps its pad."""
        self._order.sort(
            key=lambda i: (self.sliders[i].proportion is None, -self.sliders[i].value())
        )
        self._arrange_columns()

    def _arrange_columns(self) -> None:
        for column, index in enumerate(self._order):
            for row, widget in enumerate((self.sliders[index], self._pads[index])):
                self._grid.removeWidget(widget)
                self._grid.addWidget(widget, row, column)
            self._grid.setColumnStretch(column, 1)
        self.update()

    def get_legend(self) -> Legend:
        keys = "↑ ↓ PgUp PgDn" if self._page_step > 1 else "↑ ↓"
        return [("← →", "rate.key_switch"), (keys, "rate.key_rate")]

    def handle_key(self, key: int) -> bool:
        if key in (_Key.Key_Left, _Key.Key_Right):
            step = 1 if key == _Key.Key_Right else -1
            column = 0 if self._current is None else self._order.index(self._current) + step
            self._select_and_play(self._order[min(max(column, 0), len(self.sliders) - 1)])
            return True
        steps, page_step = self._scale.steps, self._page_step
        moves: dict[int, int] = {
            _Key.Key_Up: 1,
            _Key.Key_Down: -1,
            _Key.Key_PageUp: page_step,
            _Key.Key_PageDown: -page_step,
            _Key.Key_Home: steps,
            _Key.Key_End: -steps,
        }
        if key not in moves:
            return False
        index = self._current or 0
        if self._is_locked(index):
            self._select_and_play(index)
        else:
            self._select_slider(index)
            self.sliders[index].set_proportion((self.sliders[index].value() + moves[key]) / steps)
        return True

    def _on_slider_grabbed(self) -> None:
        index = [slider is self.sender() for slider in self.sliders].index(True)
        if self._only_playing:
            self._select_and_play(index)
        else:
            self._select_slider(index)

    def _select_and_play(self, index: int) -> None:
        self._select_slider(index)
        if self._transport.playing_index != index:
            self._transport.play_pad(index)

    def _select_slider(self, index: int) -> None:
        if index < len(self.sliders):
            self._current = index
            if self.isVisible():  # another question's sliders may be shown instead
                self.sliders[index].setFocus()
            self.update()

    def _is_locked(self, index: int) -> bool:
        return self._only_playing and self._transport.playing_index != index

    def _update_locks(self) -> None:
        for index, slider in enumerate(self.sliders):
            slider.set_locked(self._is_locked(index))
        self.update()

    def _format_tick_labels(self) -> list[str]:
        scale = self._scale
        interval_count = len(scale.labels) - 1 + scale.bands
        return [
            scale.format_value(tick / interval_count) if scale.format_value else ""
            for tick in range(interval_count + 1)
        ]

    def _measure_width(self, texts: Sequence[str]) -> float:
        width = 0.85 * max(map(self.fontMetrics().horizontalAdvance, texts))
        return width and width + 0.7 * theme.get_em(self)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._label_width = min(
            self._measure_width(self._scale.labels), _MAX_LABEL_PROPORTION * self.width()
        )
        scale = self._label_width + self._measure_width(self._format_tick_labels())
        free_width = self.width() - scale - len(self.sliders) * _MAX_COLUMN_EMS * theme.get_em(self)
        # Centre the sliders if the width allows, with the labels to their left.
        right = max(0.0, min(free_width, (free_width + scale) / 2))
        self.setContentsMargins(round(scale + max(free_width, 0) - right), 0, round(right), 0)

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, em, contents = theme.get_colours(), theme.get_em(self), QRectF(self.contentsRect())
        first, tick_labels, labels = self.sliders[0], self._format_tick_labels(), self._scale.labels
        interval_count = len(tick_labels) - 1

        def get_tick_y(tick: float) -> float:
            return first.mapToParent(first.to_point(tick / interval_count)).y()

        def draw_label(text: str, tick: float, right: float, width: float) -> None:
            box = QRectF(
                QPointF(right - width, get_tick_y(tick) - 2 * em), QPointF(right, get_tick_y(tick))
            )
            box.setHeight(4 * em)
            flags = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
            painter.drawText(box, flags | Qt.TextFlag.TextWordWrap, text)

        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            if self._current is not None and not self._is_locked(self._current):
                painter.setPen(Qt.PenStyle.NoPen)
                painter.setBrush(theme.apply_alpha(theme.get_accent(self), 0.1))
                painter.drawRoundedRect(self.sliders[self._current].geometry(), 0.4 * em, 0.4 * em)
            painter.setFont(theme.make_font(self, 0.8))
            for tick, tick_label in enumerate(tick_labels):
                painter.setPen(theme.make_pen(colours.border, max(1, 0.04 * em)))
                painter.drawLine(
                    QLineF(contents.left(), get_tick_y(tick), contents.right(), get_tick_y(tick))
                )
                painter.setPen(QColor(colours.muted))
                draw_label(tick_label, tick, contents.left() - 0.4 * em, contents.left())
            painter.setPen(QColor(colours.text))
            right = contents.left() - 0.4 * em - self._measure_width(tick_labels)
            for index, label in enumerate(labels):
                draw_label(
                    label, index + 0.5 * self._scale.bands, right, self._label_width - 0.4 * em
                )
