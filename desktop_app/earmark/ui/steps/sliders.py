"""Views with one pad above one horizontal slider."""

from PySide6.QtWidgets import QLayout

from earmark.ui.booth.slider import Slider
from earmark.ui.booth.step_view import Legend, StepView
from earmark.ui.widgets import make_column


class SliderView(StepView):
    move_phrase = "compare.move"

    def create_slider(self) -> Slider:
        raise NotImplementedError

    def build_layout(self) -> QLayout:
        self.slider, self._has_moved = self.create_slider(), False
        self.slider.changed.connect(self._on_moved)
        return make_column(self.create_pad_row(7), self.slider)

    def _on_moved(self) -> None:
        self._has_moved = True
        self.changed.emit()

    def get_validation_message(self) -> str | None:
        return None if self._has_moved else self.phrases(self.move_phrase)

    def handle_key(self, key: int) -> bool:
        return self.slider.handle_key(key)

    def get_legend(self) -> Legend:
        return [("← →", "booth.key_move")]


class TuneView(SliderView):
    """Rates one setting from bad to good. Paired trials use `CompareView`."""

    def create_slider(self) -> Slider:
        labels = self.phrases("tune.bad"), "", self.phrases("tune.good")
        slider = Slider(self.phrases("tune.scale"), labels, stride=2)
        slider.chosen.connect(self.chosen)
        return slider

    def get_response(self) -> float | None:
        return self.slider.proportion


class AdjustView(SliderView):
    """For `adjust` and a line search: each slider position plays one of the page's clips.

    No tick or readout reveals its value.
    """

    listen_phrase = move_phrase = "adjust.move"

    def create_slider(self) -> Slider:
        start, step_count = self.page.options["start"], self.transport.variant_count - 1
        labels = self.page.options.get("labels") or ()
        slider = Slider(self.phrases("adjust.slider"), labels, steps=step_count)
        slider.set_proportion(start / step_count)
        self.transport.select_variant(start)
        slider.valueChanged.connect(self._play_position)
        return slider

    def _play_position(self, position: int) -> None:
        self.transport.select_variant(position)
        if self.transport.playing_index != 0:
            self.transport.play_pad(0)

    def get_response(self) -> int:
        return self.slider.value()


class LevelView(SliderView):
    """Sets the playback volume."""

    move_phrase = "level.move"

    def create_slider(self) -> Slider:
        self._range_db = float(self.page.options["range_db"])
        labels = self.phrases("level.quieter"), self.phrases("level.louder")
        step_count = 2 * round(self._range_db)
        slider = Slider(self.phrases("level.slider"), labels, steps=step_count, stride=2)
        slider.changed.connect(self._apply_volume)
        # Also reapply it after a pause, when the booth resets the volume to the page's.
        self.transport.changed.connect(self._apply_volume)
        return slider

    def get_response(self) -> float:
        proportion = 0.5 if self.slider.proportion is None else self.slider.proportion
        return max(round((proportion - 1) * self._range_db, 2), -self._range_db)

    def _apply_volume(self) -> None:
        self.transport.set_volume_db(self.get_response())
