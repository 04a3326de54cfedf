"""The console before a session: study, subject and device."""

from collections import Counter
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QLineEdit, QWidget

from earmark.session.naming import normalize_subject_id
from earmark.session.startup import SessionRequest, create_preview_request
from earmark.session.store.catalogue import SessionEntry
from earmark.session.store.changes import find_study_changes
from earmark.session.store.history import list_visits, load_history, suggest_subject_id
from earmark.sound.player import Device
from earmark.study.templates.studies import is_demo
from earmark.study.validation.validated_study import ValidatedStudy
from earmark.ui import dialogs
from earmark.ui.console.calibration import CalibrationDialog, describe_levels, needs_calibration
from earmark.ui.console.devices import DevicePicker
from earmark.ui.console.group_picker import GroupPicker
from earmark.ui.console.screens import describe_placement
from earmark.ui.console.session_variants import choose_preview, describe_sessions
from earmark.ui.jobs import Job
from earmark.ui.widgets import (
    Button,
    Card,
    ElidedLabel,
    Label,
    make_column,
    make_row,
    make_scroll_area,
    quote_code_spans,
    wrap_layout,
)


class SetupPage(QWidget):
    study_selected = Signal(Path)
    requested = Signal(SessionRequest)
    needs_attention = Signal()

    def __init__(self, sessions_directory: Path, device: Device | None) -> None:
        super().__init__()
        self.validated_study: ValidatedStudy | None = None
        self._sessions_directory, self._path = sessions_directory, Path()
        self.cannot_resume = False  # the study changed after the unfinished session
        self._start_when_listed = False
        self._suggested_subject = ""
        self._title, self._summary = Label("", "title"), Label("", "muted")
        self._description, self._path_label = Label(), ElidedLabel("", "small")
        self._notes, self.error_label = Label("", "note"), Label("", "error")
        self.error_label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.subject = QLineEdit(placeholderText="A code, such as S01, and not a name")
        self.subject.setAccessibleName("Subject")
        self.group = GroupPicker()
        self.devices = DevicePicker(device)
        self.start_button = Button("Start", self._start_or_calibrate, "primary")
        self.preview_button = Button("Preview", self._start_preview)
        self.preview_button.setToolTip(
            "Run the study yourself. A preview is excluded from the results."
        )
        self.new_visit_button = Button(
            "Start a new visit instead", lambda: self._request_session(new_visit=True)
        )
        self._recheck_button = Button(
            "Check again", lambda: self.study_selected.emit(self._path), "quiet"
        )
        self.levels, self.placement = Label("", "muted"), ElidedLabel("", "small")
        self.calibrate_button = Button("Calibrate…", self._open_calibration, "quiet")
        self._build_layout()
        self.subject.textChanged.connect(self._update_controls)
        self.subject.textEdited.connect(self._clear_suggestion)
        self.subject.returnPressed.connect(self._start_or_calibrate)
        self.devices.changed.connect(self._update_controls)
        self.devices.listed.connect(self._start_if_due)

    def _build_layout(self) -> None:
        other_study_button = Button("Another study…", self._choose_study, "quiet")
        study = make_column(
            self._title,
            self._description,
            self._summary,
            make_row(self._path_label, None, self._recheck_button, other_study_button),
        )
        form = make_column(Label("Subject", "heading"), self.subject, self.group)
        form.addSpacing(10)
        form.addLayout(make_column(Label("Sound output", "heading"), self.devices))
        levels = make_row(self.levels, self.calibrate_button)
        levels.setStretch(0, 1)
        form.addLayout(levels)
        buttons = make_row(
            self.preview_button, None, self.placement, self.new_visit_button, self.start_button
        )
        parts = study, self._notes, Card(form, 20), self.error_label, buttons
        content = wrap_layout(make_column(None, *parts, None, spacing=16))
        content.setMaximumWidth(620)
        page = make_row(None, content, None)
        page.setStretch(1, 100)
        page.setContentsMargins(16, 16, 16, 16)
        self.setLayout(make_column(make_scroll_area(wrap_layout(page))))

    def show_unvalidated(self, path: Path) -> None:
        self.validated_study, self._path = None, path
        self._title.setText(path.parent.name or path.name)
        self._path_label.setText(str(path))
        for label in (self._description, self._summary, self._notes):
            label.show_text("")
        self.show_error("")

    def show_study(
        self, validated_study: ValidatedStudy, subject: str | None, group: str = ""
    ) -> None:
        """Show the study. With `subject`, start as soon as the output device is known."""
        self.validated_study, self.devices.routing = validated_study, validated_study.study.routing
        self._title.setText(validated_study.study.title)
        self._description.show_text(validated_study.study.description)
        self._summary.show_text(describe_sessions(validated_study))
        self.group.show_groups(validated_study.study.groups or [group] * bool(group))
        self.group.select_group(group)
        self._notes.show_text("\n".join(map(quote_code_spans, validated_study.notes)))
        self.subject.setText(subject or "")
        self._clear_suggestion()
        self._update_controls()
        self._start_when_listed = subject is not None
        self._start_if_due()
        if subject is None:
            self.suggest_subject()

    def suggest_subject(self) -> None:
        if not (validated_study := self.validated_study):
            return

        def load_suggestion(_: object) -> tuple[str, Counter[str]]:
            directory = self._sessions_directory
            sessions = load_history(validated_study, directory).list_sessions()
            groups = {entry.identity.key: entry.group for entry in sessions if not entry.exclusion}
            return suggest_subject_id(validated_study, directory), Counter(groups.values())

        self.subject.clear()
        Job(self, load_suggestion, lambda result: self._show_suggestion(*result), self.show_error)

    def show_error(self, error_message: str, *, offer_new_visit: bool = False) -> None:
        self._update_controls()
        self.error_label.show_text(error_message)
        self.new_visit_button.setVisible(offer_new_visit)
        if error_message:
            self.needs_attention.emit()

    def start_session(self) -> None:
        validated_study, subject = self.validated_study, self.subject.text().strip()
        if not (validated_study and self.start_button.isEnabled()):
            return

        def find_last_visit(_: object) -> tuple[SessionEntry | None, bool]:
            subject_id = normalize_subject_id(subject)
            visits = list_visits(validated_study, self._sessions_directory, subject_id)
            last_visit = next(iter(visits), None)
            return last_visit, bool(
                last_visit
                and not last_visit.ending
                and find_study_changes(validated_study, last_visit.path)
            )

        self.subject.setFocus()  # or focus would move from the disabled button to the next widget
        self.start_button.setEnabled(False)
        Job(self, find_last_visit, lambda result: self._start_visit(*result), self.show_error)

    def _start_or_calibrate(self) -> None:
        study, device = self.validated_study, self.devices.device
        if study and device and needs_calibration(study, device):
            self._open_calibration()
        else:
            self.start_session()

    def _show_suggestion(self, subject: str, group_sizes: Counter[str]) -> None:
        self.group.show_subject_counts(group_sizes)
        if not self.subject.text():
            self._suggested_subject = subject
            self.subject.setText(subject)
            self.subject.selectAll()
            self.subject.setFocus()

    def _clear_suggestion(self) -> None:
        self._suggested_subject = ""

    def _start_if_due(self) -> None:
        if self._start_when_listed and self.devices.is_listed:
            self._start_when_listed = False
            if self.devices.device:
                self.start_session()
            else:
                self.needs_attention.emit()

    def _start_visit(self, last_visit: SessionEntry | None, changed: bool) -> None:
        self._update_controls()
        self.cannot_resume = changed
        # Reusing a suggested ID that is no longer free would merge two subjects' answers.
        if last_visit and self.subject.text() == self._suggested_subject:
            self.show_error(
                f"{last_visit.subject} has been used meanwhile. The next free code is shown."
            )
            self.suggest_subject()
            return
        if group_error := self._check_group(last_visit):
            self.show_error(group_error)
            return
        if last_visit is None or last_visit.ending is None:
            self._request_session()
            return
        self.needs_attention.emit()
        dialogs.ask_confirmation(
            self,
            f"{last_visit.subject} has already taken this study",
            f"That was on {last_visit.started.astimezone():%d %B %Y}, "
            f"with {last_visit.answer_count} answers. "
            "A repeat visit is saved as a separate session. For another person, use another code.",
            "Start a repeat visit",
            self._request_session,
        )

    def _check_group(self, last_visit: SessionEntry | None) -> str:
        """Return an error message if the group is missing, or contradicts `last_visit`."""
        selected, known = self.group.selected_group, last_visit.group if last_visit else ""
        is_resuming = last_visit is not None and last_visit.ending is None
        if last_visit and selected and known and selected != known:
            return (
                f"{last_visit.subject} is in the group {known}. Check the code and the group, or "
                "assign another group in the study window."
            )
        needs_group = self.validated_study and self.validated_study.study.groups and not is_resuming
        return "Choose the subject's group." if needs_group and not (selected or known) else ""

    def _request_session(self, *, new_visit: bool = False) -> None:
        self._clear_suggestion()
        self._emit_request(
            SessionRequest(
                subject=self.subject.text().strip(),
                sessions_directory=self._sessions_directory,
                force_new_visit=new_visit,
                group=self.group.selected_group,
            )
        )

    def _start_preview(self) -> None:
        def request_preview(visit: int, group: str) -> None:
            self._emit_request(create_preview_request(self._sessions_directory, visit, group))

        assert self.validated_study
        choose_preview(self.preview_button, self.validated_study, request_preview)

    def _emit_request(self, request: SessionRequest) -> None:
        self.show_error("")
        self.devices.release_device()
        self.requested.emit(request)

    def _open_calibration(self) -> None:
        if self.validated_study and self.devices.device:
            self.devices.release_device()
            dialog = CalibrationDialog(self, self.validated_study, self.devices.device)
            dialog.finished.connect(lambda: self.show_error(""))
            dialog.open()

    def _choose_study(self) -> None:
        dialogs.choose_file(
            self, "Open a study", self._path.parent, dialogs.STUDY_FILTER, self.study_selected.emit
        )

    def _update_controls(self) -> None:
        is_configured = self.validated_study is not None and self.devices.device is not None
        self.preview_button.setEnabled(is_configured)
        self.calibrate_button.setEnabled(is_configured)
        self.levels.setText(describe_levels(self.validated_study, self.devices.device))
        placement = describe_placement(self, side_by_side=is_demo(self._path))
        self.placement.show_text(placement if is_configured else "")
        self.start_button.setEnabled(is_configured and bool(self.subject.text().strip()))
        self.new_visit_button.hide()
