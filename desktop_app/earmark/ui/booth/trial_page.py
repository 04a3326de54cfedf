"""One page in the booth: a step view and the controls common to all pages."""

import time

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QAbstractButton, QHBoxLayout, QWidget

from earmark.session.trial import MAX_COMMENT_LENGTH, Page
from earmark.study.phrases import Phrases
from earmark.ui.booth.choices import MAX_DIGIT_KEYS, BoothButton, ChoiceGroup
from earmark.ui.booth.keys import BoothLineEdit, KeyMap
from earmark.ui.booth.legend import KeyLegend
from earmark.ui.booth.pads import Pad
from earmark.ui.booth.questions_view import QuestionsView
from earmark.ui.booth.step_view import Legend, StepView
from earmark.ui.booth.transport import Transport
from earmark.ui.booth.waveform import Waveform
from earmark.ui.widgets import Label, make_column, make_row, wrap_layout

DEFAULT_HEIGHT_EMS, _JOINT_PAGE_HEIGHT_EMS, _SLIDER_PAGE_HEIGHT_EMS = 32, 40, 45
_MAX_LARGE_WORDING_LENGTH = 130  # longer wording uses a smaller font, to leave space for the pads
_TRANSLATED_KEYS = {"Enter": "booth.enter", "Space": "booth.space"}


class TrialPageWidget(QWidget):
    answered = Signal(object)

    def __init__(
        self,
        page: Page,
        view_class: type[StepView],
        transport: Transport,
        phrases: Phrases,
        key_map: KeyMap,
    ) -> None:
        super().__init__()
        self.page, self.transport, self._phrases, self._key_map = page, transport, phrases, key_map
        transport.setParent(self)
        self.has_input = False  # whether the subject has changed any input
        self._elapsed_seconds, self._opened_at = 0.0, 0.0
        self.view = (
            QuestionsView(page, transport, phrases, view_class)
            if page.wordings
            else view_class(page, transport, phrases)
        )
        # A held arrow key would choose again, for the next question or trial.
        self._accepts_key_repeat = page.is_form or self.view.findChild(ChoiceGroup) is None
        self.waveform = Waveform(transport, phrases) if page.playback.waveform else None
        self.hint = Label("", "muted", centred=True)
        self.confirm_button = BoothButton("", role="primary")
        self._stop_button = BoothButton(phrases("booth.stop"), transport.stop_playback)
        self._replay_button = BoothButton(phrases("booth.replay"), transport.play_in_order)
        self.undo_button = BoothButton(phrases("booth.undo"))
        self.pause_button = BoothButton(phrases("booth.pause"))
        self.comment_box = BoothLineEdit(MAX_COMMENT_LENGTH)
        self._build_layout()
        self.view.changed.connect(self._on_input_changed)
        self.view.submitted.connect(self.answered)
        transport.changed.connect(self._update_controls)
        self._update_controls()

    @property
    def height_ems(self) -> int:
        """The window's height in font sizes. A smaller font leaves more height for the controls."""
        if self.view.fills_height:
            return _SLIDER_PAGE_HEIGHT_EMS
        return _JOINT_PAGE_HEIGHT_EMS if self.page.wordings else DEFAULT_HEIGHT_EMS

    def _build_layout(self) -> None:
        layout = make_column()
        layout.addStretch(0 if self.view.fills_height else 1)
        if self.page.wording and not self.page.wordings:
            is_long = len(self.page.wording) > _MAX_LARGE_WORDING_LENGTH
            role = "heading" if is_long else "question"
            layout.addWidget(Label(self.page.wording, role, centred=True))
            if not self.view.fills_height:
                layout.addWidget(Label())
        if (reference_row := self._build_reference_row()).count():
            layout.addLayout(reference_row)
        layout.addWidget(self.view, self.view.fills_height)
        if self.page.has_comment_box:
            self.comment_box.setPlaceholderText(self._phrases("booth.comment"))
            self.comment_box.setAccessibleName(self._phrases("booth.comment"))
            self.comment_box.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
            layout.addWidget(self.comment_box)
        if not self.view.fills_height:
            layout.addWidget(self.hint)
        layout.addLayout(self._build_action_row())
        layout.addStretch(0 if self.view.fills_height else 1)
        layout.addWidget(self._create_legend())
        self.setLayout(layout)

    def _build_action_row(self) -> QHBoxLayout:
        playback = self.page.playback
        left: list[QAbstractButton] = []
        left += [self._replay_button] if playback.fixed_order or playback.autoplay else []
        left += [self._stop_button] if self.transport.clips else []
        left += self.view.get_action_buttons()
        right = [self.undo_button] * self.page.can_undo + [self.pause_button] * self.page.can_pause
        for button in (*left, *right):
            button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        policy = self.confirm_button.sizePolicy()
        policy.setRetainSizeWhenHidden(True)
        self.confirm_button.setSizePolicy(policy)
        if self.view.fills_height:  # the hint shares the row, which gives its height to the view
            row = make_row(*left, self.hint, *right, self.confirm_button)
            row.setStretchFactor(self.hint, 1)
            return row
        row = make_row(
            wrap_layout(make_row(*left, None)),
            self.confirm_button,
            wrap_layout(make_row(None, *right)),
        )
        for side in (0, 2):  # centres Confirm, away from the other buttons
            row.setStretch(side, 1)
        return row

    def _build_reference_row(self) -> QHBoxLayout:
        reference_row, reference = make_row(), self.transport.reference_index
        if reference is not None:
            label = self._phrases("booth.reference")
            reference_row.addWidget(Pad(self.transport, reference, label, self._phrases, 2.6), 1)
        if self.waveform:
            reference_row.addWidget(self.waveform, 4)
        return reference_row

    def _create_legend(self) -> KeyLegend:
        entries = []
        for standard_keys, phrase_key in self._list_legend_entries():
            keys = [
                self._phrases(_TRANSLATED_KEYS[name]) if name in _TRANSLATED_KEYS else name
                for group in standard_keys.split()
                for name in self._key_map.translate_labels(group)
            ]
            if keys:
                entries.append((" ".join(keys), self._phrases(phrase_key)))
        return KeyLegend(entries)

    def _list_legend_entries(self) -> Legend:
        pads, keys = min(self.transport.pad_count, MAX_DIGIT_KEYS), Legend()
        if self.page.playback.fixed_order:
            keys.append(("P", "booth.key_replay"))
        elif pads:
            labels = " ".join(map(self.view.get_pad_label, range(pads)))
            keys.append((labels if pads <= 3 else f"1–{pads}", "booth.key_play"))
            if self.page.playback.autoplay and pads > 1:
                keys.append(("P", "booth.key_replay"))
            if self.transport.reference_index is not None:
                keys.append(("R", "booth.key_reference"))
        if self.transport.clips:
            keys.append(("Space", "booth.key_stop"))
        if self.waveform:
            keys.append(("I O L", "booth.key_loop"))
        keys += self.view.get_legend()
        optional_entries = (
            (self.page.has_comment_box, "C", "booth.key_comment"),
            (self.page.can_undo, "⌫", "booth.key_undo"),
            (self.page.can_pause, "Esc", "booth.key_pause"),
            (
                self.page.needs_confirmation or self._accepts_key_repeat,
                "Enter",
                "booth.key_confirm",
            ),
        )
        return keys + [(key, phrase) for is_shown, key, phrase in optional_entries if is_shown]

    def start_clock(self) -> None:
        self._opened_at = time.perf_counter()

    def stop_clock(self) -> float:
        """Return the total time in seconds that the page has been open, excluding pauses."""
        self._elapsed_seconds += time.perf_counter() - self._opened_at
        return self._elapsed_seconds

    def get_validation_message(self) -> str | None:
        """Return the reason that the answer cannot be confirmed yet, or None."""
        transport = self.transport
        if not (unheard := transport.get_unheard_pads()):
            return self.view.get_validation_message()
        if transport.playback.fixed_order:
            return self._phrases("booth.listen_in_order")
        if unheard == [transport.reference_index]:
            return self._phrases("booth.listen_reference")
        if not all(transport.play_counts[pad] for pad in unheard):
            return self._phrases(self.view.listen_phrase)
        if transport.pad_count == 1:
            return self._phrases("booth.listen_longer")
        return self._phrases("booth.listen_more", label=self.view.get_pad_label(unheard[0]))

    def handle_key(self, key: int, *, is_repeat: bool) -> None:
        is_arrow = Qt.Key.Key_Left <= key <= Qt.Key.Key_Down
        if is_repeat and not (is_arrow and self._accepts_key_repeat):
            return
        if self.comment_box.hasFocus():  # the box has consumed every key that edits its text
            if key in (Qt.Key.Key_Escape, Qt.Key.Key_Tab, Qt.Key.Key_Backtab):
                self.window().setFocus()
        elif key == Qt.Key.Key_C and self.page.has_comment_box:
            self.comment_box.setFocus()
        elif key == Qt.Key.Key_Backspace and self.page.can_undo:
            self.undo_button.click()
        elif key == Qt.Key.Key_Escape and self.page.can_pause:
            self.pause_button.click()
        elif not (self.view.handle_key(key) or (self.waveform and self.waveform.handle_key(key))):
            self._handle_playback_key(key)

    def _handle_playback_key(self, key: int) -> None:
        transport, pad = self.transport, key - Qt.Key.Key_1
        is_pad_key = 0 <= pad < min(transport.pad_count, MAX_DIGIT_KEYS)
        is_reference_key = key in (Qt.Key.Key_0, Qt.Key.Key_R)
        if key == Qt.Key.Key_Space:
            transport.stop_playback()
        elif transport.playback.fixed_order:
            if is_pad_key:
                self.view.choose_pad(pad)
            elif is_reference_key or key == Qt.Key.Key_P:
                transport.play_in_order()
        elif is_reference_key and transport.reference_index is not None:
            transport.play_pad(transport.reference_index)
        elif is_pad_key:
            transport.play_pad(pad)
        elif key == Qt.Key.Key_P and transport.pad_count == 1:
            transport.play_pad(0)
        elif key == Qt.Key.Key_P:
            transport.play_in_order()

    def _on_input_changed(self) -> None:
        self.has_input = True
        self._update_controls()

    def _update_controls(self) -> None:
        message = self.get_validation_message()
        self.hint.setText(message or " ")  # never empty, so that the layout does not shift
        self.confirm_button.setText(self._phrases(self.view.confirm_phrase))
        self.confirm_button.setEnabled(message is None)
        if not self.page.needs_confirmation:  # for an answer that was stepped to, or given early
            self.confirm_button.setVisible(message is None)
        self._stop_button.setEnabled(self.transport.playing_index is not None)
        self._replay_button.setEnabled(self.transport.can_play_in_order())
