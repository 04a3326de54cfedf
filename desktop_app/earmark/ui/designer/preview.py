"""Runs a draft, saved or not, as the subject sees it."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from earmark.session.startup import create_preview_request
from earmark.session.updates import SessionPaused, SessionUpdate, StartFailed
from earmark.study.validation.validated_study import ValidatedStudy
from earmark.ui import dialogs
from earmark.ui.console.devices import DevicePicker
from earmark.ui.console.session_variants import choose_preview
from earmark.ui.session_controller import SessionController
from earmark.ui.widgets import Button, Label, make_row


def extract_single_step(validated_study: ValidatedStudy, index: int) -> ValidatedStudy | None:
    """Return a study with only the step at `index`, or None if that step depends on others."""
    step, resources = validated_study.study.steps[index], validated_study.step_resources[index]
    step = step.model_copy(update={"visits": [], "groups": []})
    study = validated_study.study.model_copy(update={"steps": [step]})
    return (
        None
        if any(step.find_issues(study, resources))
        else replace(validated_study, study=study, step_resources=(resources,))
    )


class PreviewController(QObject):
    """Asks for an output device, then shows the booth over the designer's window."""

    ended = Signal()

    def __init__(
        self,
        window: QWidget,
        validated_study: ValidatedStudy,
        step: int | None,
        sessions_directory: Path,
    ) -> None:
        super().__init__(window)
        self._window, self._sessions_directory = window, sessions_directory
        self.controller: SessionController | None = None
        self._dialog = dialog = dialogs.Dialog(window, "Preview as the subject")
        self.devices = DevicePicker(None)
        self.devices.routing = validated_study.study.routing
        self.buttons = [self._make_button("The whole study", validated_study, "primary")]
        if (
            step is not None
            and len(validated_study.step_resources) > 1
            and (single_step_study := extract_single_step(validated_study, step))
        ):
            self.buttons.insert(0, self._make_button(f"Step {step + 1} only", single_step_study))
        dialog.body.addWidget(
            Label("A preview is excluded from the results. Close its window to return.")
        )
        dialog.body.addWidget(self.devices)
        dialog.body.addLayout(make_row(None, Button("Cancel", dialog.reject), *self.buttons))
        self.devices.changed.connect(self._update_buttons)
        dialog.finished.connect(self.devices.release_device)
        dialog.rejected.connect(self.close)
        self._update_buttons()
        dialog.open()

    def close(self) -> None:
        controller, self.controller = self.controller, None
        if controller:
            controller.booth.closed.disconnect(self.close)
            controller.close()
        self.ended.emit()
        self.deleteLater()

    def _make_button(self, text: str, validated_study: ValidatedStudy, role: str = "") -> Button:
        button, start = Button(text, role=role), partial(self._start_session, validated_study)
        button.clicked.connect(lambda: choose_preview(button, validated_study, start))
        return button

    def _update_buttons(self) -> None:
        for button in self.buttons:
            button.setEnabled(self.devices.device is not None)

    def _start_session(self, validated_study: ValidatedStudy, visit: int, group: str) -> None:
        device = self.devices.device
        assert device
        self._dialog.accept()
        request = create_preview_request(self._sessions_directory, visit, group)
        self.controller = controller = SessionController(validated_study, request, device, self)
        controller.updated.connect(self._on_update)
        controller.booth.closed.connect(self.close)
        controller.booth.console_requested.connect(self.close)
        controller.booth.setGeometry(self._window.geometry())
        controller.booth.show()
        controller.booth.activateWindow()

    def _on_update(self, update: SessionUpdate) -> None:
        # A preview has no console, so a paused session could not be resumed.
        if isinstance(update, StartFailed | SessionPaused):
            error_message = (
                update.message if isinstance(update, StartFailed) else update.error_message
            )
            self.close()
            if error_message:
                dialogs.show_message(self._window, "The preview has stopped", error_message)
