"""The console's output selector and test tone."""

from collections.abc import Sequence
from contextlib import suppress

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QWidget

from earmark.errors import EarmarkError
from earmark.session.calibration_store import limit_gain_to_ceiling, load_calibration
from earmark.sound.player import Clip, Device, Player, find_device, list_devices
from earmark.sound.routing import Routing, count_required_outputs
from earmark.sound.signals import make_test_tone
from earmark.ui import settings
from earmark.ui.console.meter import LevelMeter
from earmark.ui.console.signal_player import SignalPlayer
from earmark.ui.jobs import Job
from earmark.ui.widgets import Button, Label, make_column, make_row

NO_DEVICE_ADVICE = "No sound output was found. Plug in headphones or an interface, then look again."
# Windows lists every output under these host APIs too. MME and DirectSound resample silently and
# need longer buffers; WDM-KS bypasses the system's volume control and often fails to open.
_DUPLICATE_HOST_APIS = ("MME", "Windows DirectSound", "Windows WDM-KS")


def filter_selectable_devices(devices: Sequence[Device]) -> list[Device]:
    """Omit aliases such as "default" and Windows' duplicates, unless nothing else remains."""
    named = [device for device in devices if not device.is_alias]
    return [d for d in named if d.host_api not in _DUPLICATE_HOST_APIS] or named or list(devices)


def select_initial_device(devices: Sequence[Device], requested_label: str) -> Device | None:
    """Return the device to preselect, or None if the user must choose.

    No other device ever replaces a requested one that is missing.
    """
    if requested_label:
        return next((device for device in devices if device.matches_label(requested_label)), None)
    choices = filter_selectable_devices(devices)
    if len(choices) == 1:
        return choices[0]
    return next((device for device in choices if device.is_alias and device.is_default), None)


def _discover_devices(requested_label: str, refresh: bool) -> tuple[list[Device], str]:
    """Return the devices, and the label to preselect. Blocks, so call it off the GUI thread."""
    devices = list_devices(refresh)
    with suppress(EarmarkError):
        if not requested_label:
            # A calibrated default output stays selected, so that its ceiling keeps applying.
            defaults = (d for d in devices if d.is_alias and d.is_default and load_calibration(d))
            requested_label = next((device.label for device in defaults), "")
        elif not select_initial_device(devices, requested_label):
            devices = [*devices, find_device(requested_label)]  # a PCM that is listed on request
    return devices, requested_label


class DevicePicker(QWidget):
    changed = Signal()
    listed = Signal()

    def __init__(self, requested_device: Device | None) -> None:
        super().__init__()
        self._requested_label = (
            requested_device.label if requested_device else settings.get_saved_device()
        )
        self._devices: list[Device] = []
        self.routing: Routing = None  # the study's, so that the tone uses the same outputs
        self.is_listed = False
        self.menu = QComboBox(placeholderText="Choose an output")
        self.menu.setAccessibleName("Sound output")
        self.menu.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.menu.activated.connect(self._select_device)
        self.tone_button = Button("Test tone", self._play_tone)
        self.meter, self.advice = LevelMeter(), Label("", "muted")
        self._tone = SignalPlayer(self)
        self._tone.peaks_measured.connect(self.meter.show_peaks)
        self._tone.ended.connect(self._on_tone_ended)
        top = make_row(self.menu, Button("Look again", lambda: self._load_devices(refresh=True)))
        top.setStretch(0, 1)
        self.setLayout(make_column(top, make_row(self.tone_button, self.meter), self.advice))
        self.tone_button.setEnabled(False)
        self._load_devices(refresh=False)

    @property
    def device(self) -> Device | None:
        index = self.menu.currentIndex()
        return self._devices[index] if index >= 0 else None

    def release_device(self) -> None:
        """Close the device, which a session may need exclusively."""
        self._tone.stop_signal()

    def _load_devices(self, *, refresh: bool) -> None:
        label = self._requested_label
        Job(
            self,
            lambda _: _discover_devices(label, refresh),
            lambda result: self._show_devices(*result),
            lambda error_message: self._show_devices([], label, error_message),
        )

    def _show_devices(
        self, devices: list[Device], label: str, empty_message: str = NO_DEVICE_ADVICE
    ) -> None:
        self._requested_label = self._requested_label or label
        selected = select_initial_device(devices, self._requested_label)
        self._devices = filter_selectable_devices(devices)
        if selected and selected not in self._devices:  # an alias or duplicate, requested by name
            self._devices.append(selected)
        self.menu.clear()
        self.menu.addItems([device.label for device in self._devices])
        self.menu.setCurrentIndex(self._devices.index(selected) if selected else -1)
        self._update_advice(empty_message)
        self.is_listed = True
        self.listed.emit()

    def _select_device(self, index: int) -> None:
        self._requested_label = self._devices[index].label
        self._update_advice()

    def _update_advice(self, empty_message: str = NO_DEVICE_ADVICE) -> None:
        self.release_device()
        if not self._devices:
            advice = empty_message
        elif self.device is None and self._requested_label:
            advice = (
                f"{self._requested_label} is not connected, or is in use. Plug it in and look "
                "again, or choose another."
            )
        elif self.device is None:
            advice = "Choose the output that the subject listens on. It will be remembered."
        elif self.device.is_alias:
            advice = "The system decides where this output goes. Try the test tone."
        elif self.device.host_api == "ALSA" and any(device.sink_id for device in self._devices):
            advice = "This output bypasses the desktop's volume control. Try the test tone."
        else:
            advice = ""
        self.advice.show_text(advice)
        self.changed.emit()

    def _play_tone(self) -> None:
        device, routing = self.device, self.routing
        assert device

        def make_tone_clip(player: Player) -> Clip:
            audio = make_test_tone(player.rate)
            return player.clip(audio, limit_gain_to_ceiling(device, audio, 0.0), routing)

        self.setFocus()  # or focus would move from the disabled button to the next widget
        self.tone_button.setEnabled(False)
        channels = count_required_outputs(1, routing) if routing else min(2, device.channels)
        self._tone.play_signal(device, make_tone_clip, rate=device.default_rate, channels=channels)

    def _on_tone_ended(self, error_message: str) -> None:
        self.meter.show_peaks(())
        self.tone_button.setEnabled(self.device is not None)
        if error_message:
            self.advice.show_text(error_message)
