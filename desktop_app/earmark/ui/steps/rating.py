"""Views of the steps in which the subject rates or ranks stimuli."""

import math

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QAbstractButton, QLayout

from earmark.ui.booth.choices import BoothButton, WrappingChoiceGroup
from earmark.ui.booth.ranking_board import RankingBoard
from earmark.ui.booth.rating_board import RatingBoard
from earmark.ui.booth.slider import Slider
from earmark.ui.booth.slider_group import RatingScale, SliderGroup
from earmark.ui.booth.step_view import Legend, StepView
from earmark.ui.widgets import make_column

_GRADE_STEPS = 40  # from 1.0 to 5.0, in tenths
_RATING_STEP = 0.02
_MOVE_KEYS: dict[int, float] = {Qt.Key.Key_Left: -_RATING_STEP, Qt.Key.Key_Right: _RATING_STEP}
_SELECT_KEYS: dict[int, int] = {Qt.Key.Key_Up: 1, Qt.Key.Key_Down: -1}


class MushraView(StepView):
    """MUSHRA: a slider from 0 to 100 for each hidden stimulus."""

    fills_height = True

    def create_scale(self) -> RatingScale:
        labels = [self.phrases(f"rate.acr_{band}") for band in range(1, 6)]
        return RatingScale(
            labels=labels, bands=True, format_value=lambda proportion: f"{100 * proportion:.0f}"
        )

    def build_layout(self) -> QLayout:
        self.slider_group = SliderGroup(self, self.create_scale(), only_playing=True)
        self.slider_group.moved.connect(self.changed)
        self._can_sort = bool(self.page.options.get("sorting"))
        return make_column(self.slider_group)

    def get_response(self) -> list[float]:
        return [slider.value() for slider in self.slider_group.sliders]

    def get_validation_message(self) -> str | None:
        if (pad := self.slider_group.find_unrated()) is not None:
            return self.phrases("mushra.unrated", label=self.get_pad_label(pad))
        if self.page.options["require_100"] and 100 not in self.get_response():
            return self.phrases("mushra.require_100")
        return None

    def handle_key(self, key: int) -> bool:
        if key == Qt.Key.Key_S and self._can_sort:
            self.slider_group.sort_sliders()
            return True
        return self.slider_group.handle_key(key)

    def get_legend(self) -> Legend:
        return [*self.slider_group.get_legend(), *[("S", "mushra.key_sort")] * self._can_sort]

    def get_action_buttons(self) -> list[QAbstractButton]:
        if not self._can_sort:
            return []
        return [BoothButton(self.phrases("mushra.sort"), self.slider_group.sort_sliders)]


class Bs1116View(MushraView):
    """BS.1116: two hidden stimuli. Grading one below 5.0 resets the other to 5.0."""

    def create_scale(self) -> RatingScale:
        labels = [self.phrases(f"rate.dcr_{grade}") for grade in range(1, 6)]
        return RatingScale(
            labels=labels,
            steps=_GRADE_STEPS,
            format_value=lambda proportion: f"{1 + 4 * proportion:.1f}",
        )

    def build_layout(self) -> QLayout:
        layout = super().build_layout()
        for slider in self.slider_group.sliders:
            slider.set_proportion(1)
        self.slider_group.moved.connect(self._reset_other_slider)
        return layout

    def _reset_other_slider(self, pad: int) -> None:
        if self.slider_group.sliders[pad].value() < _GRADE_STEPS:
            self.slider_group.sliders[1 - pad].set_proportion(1)

    def get_response(self) -> list[float]:
        return [(10 + tenths) / 10 for tenths in super().get_response()]

    def get_validation_message(self) -> str | None:
        return None if min(self.get_response()) < 5 else self.phrases("bs1116.mark_down")


class RateView(StepView):
    """Rating: one pad above a horizontal scale, or several below vertical sliders."""

    def build_layout(self) -> QLayout:
        options = self.page.options
        labels = options["labels"] or [self.phrases(key) for key in options["phrases"]]
        self._value_range = options["ends"]
        self._digit_legend = ""
        self.input: SliderGroup | Slider | WrappingChoiceGroup
        if self.transport.pad_count > 1:
            self.fills_height = True
            scale = RatingScale(labels=labels, steps=len(labels) - 1)
            if self._value_range:
                scale = RatingScale(labels=labels, format_value=self._format_value)
            self.input = SliderGroup(self, scale, only_playing=False)
            self.input.moved.connect(self.changed)
            return make_column(self.input)
        if self._value_range:
            name = self.phrases("rate.slider", label=1)
            self.input = Slider(name, labels, stride=2, readout=self._format_value)
        else:
            self.input = WrappingChoiceGroup(labels)
            self._digit_legend = self.input.assign_digit_keys()
        self.input.changed.connect(self.changed)
        self.input.chosen.connect(self.chosen)
        return make_column(self.create_pad_row(7), self.input)

    def _format_value(self, proportion: float) -> str:
        low, high = self._value_range
        decimals = max(0, math.ceil(2 - math.log10(high - low)))  # resolves 1% of the range
        return f"{low + proportion * (high - low):z.{decimals}f}"

    def get_response(self) -> list[float | None]:
        if isinstance(self.input, WrappingChoiceGroup):
            return [self.input.index]
        sliders = self.input.sliders if isinstance(self.input, SliderGroup) else [self.input]
        return [
            slider.proportion if self._value_range or slider.proportion is None else slider.value()
            for slider in sliders
        ]

    def get_validation_message(self) -> str | None:
        if None not in (values := self.get_response()):
            return None
        if len(values) == 1:
            return self.phrases("compare.move" if self._value_range else "compare.choose")
        return self.phrases("rate.unrated", label=self.get_pad_label(values.index(None)))

    def handle_key(self, key: int) -> bool:
        # There is nothing to rate before the first playback, so 1 still starts it.
        if key == Qt.Key.Key_1 and not self.transport.play_counts[0]:
            return False
        return self.input.handle_key(key)

    def get_legend(self) -> Legend:
        if isinstance(self.input, SliderGroup):
            return self.input.get_legend()
        return [(self._digit_legend or "← →", "rate.key_rate")]


class RankView(StepView):
    """Ranking: pads to arrange in order."""

    def build_layout(self) -> QLayout:
        self.board = RankingBoard(self)
        self.board.changed.connect(self.changed)
        return make_column(self.board)

    def get_response(self) -> list[int | None]:
        return list(self.board.slots)

    def get_validation_message(self) -> str | None:
        return self.phrases("rank.unplaced") if None in self.board.slots else None

    def handle_key(self, key: int) -> bool:
        return self.board.handle_key(key)

    def get_legend(self) -> Legend:
        return [("↓ ↑", "rank.key_place"), ("← →", "booth.key_move")]


class BoardView(StepView):
    """Rates a new setting on a board that also holds every earlier one."""

    fills_height = True
    listen_phrase = "tune.listen"

    def build_layout(self) -> QLayout:
        ratings = self.page.options["placed"]
        self.transport.previously_heard_count = len(ratings)
        self.board = RatingBoard(self.transport, self.phrases, ratings)
        self.board.moved.connect(self.changed)
        return make_column(self.board)

    def get_response(self) -> list[float | None]:
        return list(self.board.ratings)

    def get_validation_message(self) -> str | None:
        if self.board.ratings[-1] is None:
            return self.phrases("tune.place", label=self.transport.pad_count)
        return None

    def handle_key(self, key: int) -> bool:
        if key in _MOVE_KEYS:
            self.board.move_selected(_MOVE_KEYS[key])
        elif key in _SELECT_KEYS:
            self.board.select_neighbour(_SELECT_KEYS[key])
        elif key == Qt.Key.Key_N:
            self.board.select_ball(self.transport.pad_count - 1)
        else:
            return False
        return True

    def get_legend(self) -> Legend:
        return [("N", "tune.key_new"), ("↑ ↓", "tune.key_next"), ("← →", "booth.key_move")]
