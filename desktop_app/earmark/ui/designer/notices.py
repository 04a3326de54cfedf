"""The designer's notice bars, validation progress and list of validation issues."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtWidgets import QWidget

from earmark.study.issues import ValidationIssue
from earmark.ui.designer.formatting import format_error, format_key_path
from earmark.ui.jobs import Job
from earmark.ui.widgets import (
    Button,
    Card,
    ElidedLabel,
    Label,
    ProgressBar,
    escape_tooltip,
    make_column,
    make_row,
    quote_code_spans,
    replace_widget,
    wrap_layout,
)

_MAX_LISTED = 3
_PROGRESS_DELAY_MS = 700  # a faster validation shows no progress bar


class NoticeBar(QWidget):
    """A message with one action button. Hidden while its text is empty."""

    def __init__(self, action: str = "", on_click: Callable[[], object] | None = None) -> None:
        super().__init__()
        self.label = Label("", "note")
        self.button = Button(action or "Dismiss", on_click or self.hide, "quiet")
        layout = make_row(self.label, self.button)
        layout.setStretch(0, 1)
        layout.setContentsMargins(8, 0, 16, 0)
        self.setLayout(layout)
        self.hide()

    def show_text(self, text: str) -> None:
        self.label.setText(text)
        self.setVisible(bool(text))


class ValidationProgress(QWidget):
    """An inline progress bar for a slow validation, which does not block editing."""

    def __init__(self, on_stop: Callable[[], object]) -> None:
        super().__init__()
        self.bar = ProgressBar()
        self.bar.setAccessibleName("Validation progress")
        self.bar.setFixedWidth(120)
        self.setLayout(make_row(self.bar, Button("Stop", on_stop, "quiet"), spacing=2))
        self._delay_timer = QTimer(self, singleShot=True, interval=_PROGRESS_DELAY_MS)
        self._delay_timer.timeout.connect(self.show)
        self.hide()

    def track_job(self, job: Job) -> None:
        self.bar.set_progress(0, 0)
        job.progressed.connect(self.bar.set_progress, Qt.ConnectionType.QueuedConnection)
        self._delay_timer.start()

    def stop_tracking(self) -> None:
        self._delay_timer.stop()
        self.hide()


class IssueList(QWidget):
    """The first few validation errors, each linked to its field, or else the validation notes."""

    key_selected = Signal(object)  # the key path

    def __init__(self) -> None:
        super().__init__()
        self._card = QWidget()
        self._layout = make_column(self._card)
        self._layout.setContentsMargins(8, 0, 16, 0)
        self.setLayout(self._layout)
        self.hide()

    def show_issues(self, errors: Sequence[ValidationIssue], notes: Sequence[str]) -> None:
        lines = make_column(spacing=2)
        for error in errors[:_MAX_LISTED]:
            link = Button(
                format_key_path(error.key_path),
                partial(self.key_selected.emit, error.key_path),
                "quiet",
            )
            message = ElidedLabel(format_error(error))
            message.setToolTip(escape_tooltip(format_error(error)))
            lines.addWidget(
                wrap_layout(make_row(Label("●", "bad", wrap=False), link, message, None, spacing=4))
            )
        for note in notes[:_MAX_LISTED]:
            lines.addWidget(Label(quote_code_spans(note), "muted"))
        if overflow := [*map(format_error, errors), *map(quote_code_spans, notes)][_MAX_LISTED:]:
            more = ElidedLabel(f"and {len(overflow)} more", "small")
            more.setToolTip(escape_tooltip("\n".join(overflow[:20])))
            lines.addWidget(more)
        self._card = replace_widget(self._layout, self._card, Card(lines, 10))
        self._card.show()
        self.setVisible(bool(errors or notes))
