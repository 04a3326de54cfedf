"""The dialog in which the experimenter enters a subject's audiogram."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QGridLayout, QLineEdit, QWidget

from earmark.study.phrases import Phrases
from earmark.study.steps.audiogram import EARS, FREQUENCIES_HZ, MAX_DB_HL, MIN_DB_HL
from earmark.ui import theme
from earmark.ui.dialogs import Dialog
from earmark.ui.widgets import Button, Label, make_row, parse_number_field


class AudiogramDialog(Dialog):
    """A hearing level field for each ear and frequency."""

    submitted = Signal(object)  # each ear's thresholds in dB HL; None where not measured

    def __init__(self, parent: QWidget, translate: Phrases) -> None:
        super().__init__(parent, translate("audiogram.ask"))
        em = theme.get_em(parent)  # the booth's font is larger than the console's
        self._translate, grid = translate, QGridLayout()
        self.fields: dict[tuple[str, int], QLineEdit] = {}
        for column_index, hertz in enumerate(FREQUENCIES_HZ, 1):
            grid.addWidget(Label(f"{hertz} Hz", "small", centred=True, wrap=False), 0, column_index)
        for row_index, ear in enumerate(EARS, 1):
            name = translate(f"audiogram.{ear}")
            grid.addWidget(Label(name, wrap=False), row_index, 0)
            for column_index, hertz in enumerate(FREQUENCIES_HZ, 1):
                field = self.fields[ear, hertz] = QLineEdit(maxLength=6)
                field.setAlignment(Qt.AlignmentFlag.AlignCenter)
                field.setAccessibleName(f"{name}, {hertz} Hz")
                field.setFixedWidth(5 * em)
                grid.addWidget(field, row_index, column_index)
        self.error_label = Label("", "error")
        self.save_button = Button("Save and continue", self._validate_and_submit, "primary")
        self.save_button.setDefault(True)
        self.body.addWidget(Label(translate("audiogram.how"), "muted"))
        self.body.addLayout(grid)
        self.body.addWidget(self.error_label)
        self.body.addLayout(
            make_row(
                Label(f"Tab: {translate('audiogram.key_next')}", "small", wrap=False),
                None,
                Button("Pause", self.reject),
                self.save_button,
            )
        )
        self.error_label.hide()
        self.fields[EARS[0], FREQUENCIES_HZ[0]].setFocus()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        # Users often press Enter after each number; that must not submit a partly filled form.
        *others, _ = self.fields.values()
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and self.focusWidget() in others:
            self.focusNextChild()
        else:
            super().keyPressEvent(event)

    def _validate_and_submit(self) -> None:
        levels = {}
        for key, field in self.fields.items():
            levels[key] = parse_number_field(field, MIN_DB_HL, MAX_DB_HL)
            if levels[key] is None and field.text().strip():
                limits = {"low": MIN_DB_HL, "high": MAX_DB_HL}
                self.error_label.show_text(
                    self._translate("audiogram.range", field=field.accessibleName(), **limits)
                )
                return
        self.submitted.emit({ear: [levels[ear, hertz] for hertz in FREQUENCIES_HZ] for ear in EARS})
        self.accept()
