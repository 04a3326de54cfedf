"""Views of the steps in which the subject chooses between stimuli."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLayout, QVBoxLayout

from earmark.ui.booth.choices import ChoiceGroup, WrappingChoiceGroup
from earmark.ui.booth.slider import Slider
from earmark.ui.booth.step_view import Legend, StepView
from earmark.ui.widgets import Label, make_column, make_row

_MAX_NAMED_PADS = 5  # with more pads, the buttons show only numbers
_SIDE_KEYS = (Qt.Key.Key_Left, Qt.Key.Key_Right)  # by pad index


class ChoiceView(StepView):
    """Base class of views whose response is one of a row of buttons below the pads."""

    choose_phrase = "compare.choose"

    def build_choice_layout(self, choices: ChoiceGroup, height: float = 9.0) -> QVBoxLayout:
        """Return a layout of the pads, `height` ems high, above `choices`."""
        self.choices = choices
        choices.changed.connect(self.changed)
        choices.chosen.connect(self.chosen)
        return make_column(self.create_pad_row(height), choices)

    def get_sound_names(self) -> list[str]:
        labels = map(self.get_pad_label, range(self.transport.pad_count))
        return [self.phrases("booth.sound", label=label) for label in labels]

    def get_response(self) -> int | None:
        return self.choices.index

    def get_validation_message(self) -> str | None:
        return self.phrases(self.choose_phrase) if self.choices.index is None else None

    def handle_key(self, key: int) -> bool:
        return self.choices.handle_key(key)

    def choose_pad(self, index: int) -> None:
        self.choices.choose_index(index)

    def get_legend(self) -> Legend:
        return [(f"{self.format_digit_keys()} ← →", "booth.key_choose")]


class CompareView(StepView):
    """Paired comparison: two pads above a forced choice or a slider."""

    def build_layout(self) -> QLayout:
        translate = self.phrases
        self._allows_ties = bool(self.page.options.get("ties"))
        self.input: ChoiceGroup | Slider
        if self.page.options["answer"] == "degree":
            first, second = (translate("compare.clearly", label=label) for label in "12")
            labels = first, translate("compare.equal"), second
            self.input = Slider(translate("compare.slider"), labels, stride=5)
        else:
            first, second = (translate("booth.sound", label=label) for label in "12")
            self.input = ChoiceGroup(
                [first, *[translate("compare.tie")] * self._allows_ties, second]
            )
        self.input.changed.connect(self.changed)
        self.input.chosen.connect(self.chosen)
        return make_column(self.create_pad_row(), self.input)

    def get_response(self) -> float | None:
        if isinstance(self.input, Slider):
            return self.input.proportion
        return (0, None, 1)[self.input.index or 0] if self._allows_ties else self.input.index

    def get_validation_message(self) -> str | None:
        if isinstance(self.input, Slider):
            return self.phrases("compare.move") if self.input.proportion is None else None
        return self.phrases("compare.choose") if self.input.index is None else None

    def handle_key(self, key: int) -> bool:
        if isinstance(self.input, Slider):
            if key == Qt.Key.Key_Down:
                self.input.set_proportion(0.5)
                return True
            return self.input.handle_key(key)
        indices: dict[int, int] = {Qt.Key.Key_Left: 0, Qt.Key.Key_Right: -1}
        if self._allows_ties:
            indices[Qt.Key.Key_Down] = 1
        if key in indices:
            self.input.choose_index(indices[key])
        return key in indices

    def choose_pad(self, index: int) -> None:
        if isinstance(self.input, Slider):
            self.input.handle_key(_SIDE_KEYS[index])
        else:
            self.handle_key(_SIDE_KEYS[index])

    def get_legend(self) -> Legend:
        if isinstance(self.input, Slider):
            return [("← →", "booth.key_move"), ("↓", "compare.key_tie")]
        choose = (f"{self.format_digit_keys()} ← →", "booth.key_choose")
        return [choose, *[("↓", "compare.key_tie")] * self._allows_ties]


class AbxView(ChoiceView):
    """ABX: pads A, B and X, or two hidden stimuli below an open reference."""

    def build_layout(self) -> QLayout:
        self._labels = "ABX" if self.transport.pad_count == 3 else "12"
        phrase = "abx.x_is" if self.transport.pad_count == 3 else "booth.sound"
        first, second = (self.phrases(phrase, label=label) for label in self._labels[:2])
        undecided = self.page.options["undecided"]
        self._values = (0, None, 1) if undecided else (0, 1)
        self.choices = WrappingChoiceGroup(
            [first, undecided, second] if undecided else [first, second]
        )
        self.choices.changed.connect(self.changed)
        self.choices.chosen.connect(self.chosen)
        # X is placed between A and B, so that each of them is above its button.
        order = (0, 2, 1) if self.transport.pad_count == 3 else (0, 1)
        pads = make_row()
        for index in order:
            pads.addWidget(self.create_pad(index, 7), 1)
        return make_column(pads, self.choices)

    def get_pad_label(self, index: int) -> str:
        return self._labels[index]

    def get_response(self) -> int | None:
        return self._values[self.choices.index or 0]

    def handle_key(self, key: int) -> bool:
        responses: dict[int, int | None] = {
            Qt.Key.Key_Left: 0,
            Qt.Key.Key_Down: None,
            Qt.Key.Key_Right: 1,
        }
        letters = [ord(label) for label in self._labels if label.isalpha()]
        if key in responses and responses[key] in self._values:
            self.choices.choose_index(self._values.index(responses[key]))
        elif key in letters and self.page.playback.fixed_order:
            self.choose_pad(letters.index(key))
        elif key in letters:
            self.transport.play_pad(letters.index(key))
        else:
            return False
        return True

    def choose_pad(self, index: int) -> None:
        if index in self._values:
            self.choices.choose_index(self._values.index(index))

    def get_legend(self) -> Legend:
        return [("← ↓ →" if None in self._values else "← →", "booth.key_choose")]


class GradeView(ChoiceView):
    """Comparison category rating: two pads above a scale of graded preferences."""

    def build_layout(self) -> QLayout:
        self._grades = self.page.options["grades"]
        return self.build_choice_layout(
            WrappingChoiceGroup([self._format_grade(grade) for grade in self._grades])
        )

    def _format_grade(self, grade: int) -> str:
        if not grade:
            return self.phrases("compare.tie")
        labels, level = self.page.options["labels"], abs(grade)
        strength = labels[level - 1] if labels else self.phrases(f"grade.strength_{level}")
        return f"{self.get_sound_names()[grade > 0]}\n{strength}"

    def handle_key(self, key: int) -> bool:
        """The first arrow key moves outwards from the middle; each further one moves a category."""
        grades: dict[int, int] = {Qt.Key.Key_Down: 0}
        if self.get_response() is None:
            grades |= {Qt.Key.Key_Left: -1, Qt.Key.Key_Right: 1}
        if grades.get(key) in self._grades:
            self.choices.select_index(self._grades.index(grades[key]))
            return True
        return self.choices.handle_key(key)

    def get_legend(self) -> Legend:
        return [("← →", "booth.key_choose"), *[("↓", "compare.key_tie")] * (0 in self._grades)]

    def choose_pad(self, index: int) -> None:
        self.handle_key(_SIDE_KEYS[index])


class PickView(ChoiceView):
    """Best of N, or odd one out: a row of pads, each above the button that selects it."""

    def build_layout(self) -> QLayout:
        names = self.get_sound_names()
        show_names = len(names) <= _MAX_NAMED_PADS
        labels = [self.get_pad_label(pad) for pad in range(len(names))]
        choices = WrappingChoiceGroup(names if show_names else labels)
        for button, name in zip(choices.buttons, names, strict=True):
            button.setAccessibleName(name)
        return self.build_choice_layout(choices, 9 if show_names else 6)

    def handle_key(self, key: int) -> bool:
        if key == Qt.Key.Key_Down and (pad := self.transport.last_played_pad) is not None:
            self.choices.choose_index(pad)
            return True
        return self.choices.handle_key(key)

    def get_legend(self) -> Legend:
        shortcut = [] if self.page.playback.fixed_order else [("↓", "pick.key_last")]
        return [*super().get_legend(), *shortcut]


class BestWorstView(StepView):
    """Best-worst scaling: a row of pads, each above the buttons that mark it as most or least."""

    max_stacked_count = 2

    def build_layout(self) -> QLayout:
        self.best, self.worst = self._create_choices("best"), self._create_choices("worst")
        return make_column(self.create_pad_row(7), self.best, self.worst)

    def _create_choices(self, extreme: str) -> ChoiceGroup:
        label = self.phrases(f"best_worst.{extreme}")
        choices = WrappingChoiceGroup([label] * self.transport.pad_count)
        for number, button in enumerate(choices.buttons, 1):
            button.setAccessibleName(f"{self.phrases('booth.sound', label=number)}: {label}")
        choices.chosen.connect(self._on_chosen)
        return choices

    def _on_chosen(self) -> None:
        if self.best.index == self.worst.index:
            (self.worst if self.sender() is self.best else self.best).clear_selection()
        self.changed.emit()
        if self.get_validation_message() is None:
            self.chosen.emit()

    def get_response(self) -> list[int | None]:
        return [self.best.index, self.worst.index]

    def get_validation_message(self) -> str | None:
        return self.phrases("best_worst.choose") if None in self.get_response() else None

    def handle_key(self, key: int) -> bool:
        if self.page.playback.fixed_order:
            return False
        rows: dict[int, ChoiceGroup] = {Qt.Key.Key_Up: self.best, Qt.Key.Key_Down: self.worst}
        last_pad = self.transport.last_played_pad
        if key in rows and last_pad is not None:
            rows[key].choose_index(last_pad)
        elif key in _SIDE_KEYS:
            step = 1 if key == Qt.Key.Key_Right else -1
            pad = 0 if last_pad is None else last_pad + step
            self.transport.play_pad(pad % self.transport.pad_count)
        else:
            return False
        return True

    def choose_pad(self, index: int) -> None:
        """The first digit marks the best, the second the worst, and a third starts again."""
        if None not in self.get_response():
            self.best.clear_selection()
            self.worst.clear_selection()
        (self.best if self.best.index is None else self.worst).choose_index(index)

    def get_legend(self) -> Legend:
        if self.page.playback.fixed_order:
            return [(self.format_digit_keys(), "best_worst.key_digits")]
        return [("← →", "rate.key_switch"), ("↑ ↓", "best_worst.key_mark")]


class SidesView(ChoiceView):
    """Left/right check: one pad, and a button for each ear."""

    choose_phrase = "sides.choose"

    def build_layout(self) -> QLayout:
        translate = self.phrases
        choices = ChoiceGroup([translate("sides.left"), translate("sides.right")])
        layout = self.build_choice_layout(choices, 7)
        if not self.page.options["missed"]:
            return make_column(layout)
        return make_column(Label(translate("sides.missed"), "note", centred=True), layout)


class ThresholdView(ChoiceView):
    """N-interval forced choice: one pad and one button per interval."""

    def build_layout(self) -> QLayout:
        return self.build_choice_layout(ChoiceGroup(self.get_sound_names()))
