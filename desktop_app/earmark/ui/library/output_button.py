"""The output selector of the library and the designer."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QMenu

from earmark.sound.player import Device, list_devices
from earmark.ui import settings
from earmark.ui.console.devices import filter_selectable_devices
from earmark.ui.jobs import Job
from earmark.ui.library.preview_player import PreviewPlayer
from earmark.ui.widgets import Button

_MAX_LABEL_WIDTH = 200  # pixels


class OutputButton(Button):
    """Its selection is stored separately from the console's, so it never affects a session."""

    def __init__(self, audition: PreviewPlayer) -> None:
        super().__init__("", self._load_devices, "quiet")
        self._audition = audition
        self.choices = QMenu(self)

    def showEvent(self, event: QShowEvent) -> None:
        self._update_text()
        super().showEvent(event)

    def _update_text(self) -> None:
        label = settings.get_audition_device() or "the system's default"
        elided_label = self.fontMetrics().elidedText(
            label, Qt.TextElideMode.ElideRight, _MAX_LABEL_WIDTH
        )
        self.setText(f"Output: {elided_label} ▾")

    def _load_devices(self) -> None:
        Job(self, lambda _: list_devices(refresh=True), self._show_menu, self._audition.failed.emit)

    def _show_menu(self, devices: list[Device]) -> None:
        self.choices.clear()
        for device in filter_selectable_devices(devices):
            self.choices.addAction(
                device.label.replace("&", "&&"), partial(self._select_device, device)
            )
        if not devices:
            self.choices.addAction("No sound output was found").setEnabled(False)
        self.choices.popup(self.mapToGlobal(self.rect().bottomLeft()))

    def _select_device(self, device: Device) -> None:
        self._audition.stop_playback()
        settings.save_audition_device(device.label)
        self._update_text()
