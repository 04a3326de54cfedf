"""The base of the pages that run an analysis with a few options, and show its document."""

from collections.abc import Callable, Hashable

from PySide6.QtWidgets import QWidget

from earmark.progress import Progress
from earmark.session.naming import to_safe_filename
from earmark.ui.jobs import Job
from earmark.ui.widgets import (
    Button,
    Card,
    Label,
    ProgressBar,
    make_column,
    make_row,
    replace_widget,
    wrap_layout,
)
lazy from earmark.analysis.report.document import Document
lazy from earmark.ui.results.document_view import DocumentView


def make_option(name: str, control: QWidget, tooltip: str) -> QWidget:
    """Return `control` with its label, as one widget that can be hidden."""
    control.setAccessibleName(name)
    option = wrap_layout(make_row(Label(name, "muted", wrap=False), control, spacing=6))
    option.setToolTip(tooltip)
    return option


class DocumentPage(QWidget):
    """A row of options, and the document that they give. The task runs on a thread."""

    introduction = ""
    run_label = ""
    file_suffix = ""  # distinguishes the saved files from those of the other pages

    def __init__(self, *options: QWidget) -> None:
        super().__init__()
        self.document_view: DocumentView | None = None
        self._job: Job | None = None
        self._title, self._unavailable_reason = "", "Loading…"
        self._input_key: Hashable = None
        self._document_key: Hashable = None  # the `_input_key` of the document that is shown
        self.run_button = Button(self.run_label, self.start_task)
        self._bar = ProgressBar()
        self._bar.setFixedWidth(100)
        self._stop_button = Button("Stop", self.stop_task, "quiet")
        self.error_label = Label("", "error")
        self._stale_label = Label(f"This is out of date. Click {self.run_label}.", "note")
        self._placeholder = Label("", "muted", centred=True)
        self._placeholder.setMargin(120)
        self._content: QWidget = Card(make_column(self._placeholder))
        controls = make_row(
            *options, self.run_button, None, self._bar, self._stop_button, spacing=14
        )
        self._layout = make_column(
            controls, self.error_label, self._stale_label, self._content, spacing=10
        )
        self._layout.setStretch(3, 1)
        self.setLayout(self._layout)
        self.error_label.hide()
        self.update_controls()

    @property
    def is_current(self) -> bool:
        """Whether the document is up to date with the input, or is being built."""
        has_document = self.document_view is not None and self._document_key == self._input_key
        return has_document or self._job is not None

    def set_input(self, title: str, key: Hashable, unavailable_reason: str = "") -> None:
        """`key` must change whenever the document would. `title` names the saved files."""
        self._title, self._input_key, self._unavailable_reason = title, key, unavailable_reason
        self.update_controls()

    def start_task(self) -> None:
        """Read the options, and call `run_task` or, if one is invalid, `show_error`."""
        raise NotImplementedError

    def run_task[Result](
        self, task: Callable[[Progress], Result], show_result: Callable[[Result], None]
    ) -> None:
        if self._unavailable_reason:
            return
        input_key = self._input_key

        def finish_task(result: Result) -> None:
            self._job, self._document_key = None, input_key
            show_result(result)
            self.update_controls()

        self.stop_task()
        self.error_label.hide()
        self._bar.set_progress(0, 0)
        self._job = Job(self, task, finish_task, self.show_error)
        self._job.progressed.connect(self._bar.set_progress)
        self.update_controls()

    def stop_task(self) -> None:
        if self._job:
            self._job.cancel()
            self._job = self._document_key = None  # the document lags behind the options
            self.update_controls()

    def show_document(self, document: Document) -> None:
        view = DocumentView(document, to_safe_filename(self._title) + self.file_suffix)
        if self.document_view:
            view.select_page(self.document_view.current_page_titles)
        self._content = self.document_view = replace_widget(self._layout, self._content, view)

    def show_error(self, error_message: str) -> None:
        self.stop_task()
        self.error_label.show_text(error_message)

    def update_controls(self) -> None:
        is_running = self._job is not None
        self._bar.setVisible(is_running)
        self._stop_button.setVisible(is_running)
        self.run_button.setEnabled(not (self._unavailable_reason or is_running))
        self._stale_label.setVisible(self.document_view is not None and not self.is_current)
        if self.document_view:
            # A report must not be saved while it lags behind the options.
            self.document_view.setEnabled(not is_running)
        else:
            idle_text = self._unavailable_reason or self.introduction
            self._placeholder.setText("Computing…" if is_running else idle_text)
