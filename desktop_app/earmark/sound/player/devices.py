"""Output devices, as the application lists and selects them."""

import functools
import json
import re
import subprocess
from dataclasses import dataclass
from typing import Self

from earmark.errors import EarmarkError
from earmark.sound.player.processes import START_TIMEOUT_SECONDS, Message, start_child

NO_DEVICE_MESSAGE = "No sound output was found. Plug in headphones or an audio interface."
# Windows inserts "2- " before a USB device's name when it is connected to another port.
USB_PORT_PREFIX = re.compile(r"(?:^|(?<=\())\d+- ")


@dataclass(frozen=True, kw_only=True)
class Device:
    name: str
    host_api: str
    label: str  # unique in a listing; shown to users, logged and remembered
    channels: int
    default_rate: int
    is_alias: bool  # the system can redirect it to other hardware at any time
    is_default: bool
    sink_id: str = ""  # for a sound server's output: its sink and port, which survive a rename
    other_labels: tuple[str, ...] = ()  # under which a setting or calibration may be stored

    @classmethod
    def parse_fields(cls, fields: Message) -> Self:
        """Invert `dataclasses.asdict` after a round trip through JSON."""
        return cls(**{**fields, "other_labels": tuple(fields["other_labels"])})

    @property
    def key(self) -> str:
        """The stable identity, by which the output is opened and its calibration is stored."""
        return self.sink_id or self.label

    def matches_label(self, stored_label: str) -> bool:
        """Return whether a stored label or key refers to this output."""
        return stored_label in (self.key, self.label, *self.other_labels) or (
            not self.sink_id and USB_PORT_PREFIX.sub("", stored_label) == self.label
        )


def list_devices(refresh: bool = False) -> list[Device]:
    """Return the outputs, if any. The first call, and one with `refresh`, takes about 0.3 s."""
    if refresh:
        _discover_devices.cache_clear()
    return list(_discover_devices())


def query_sample_rates(device: Device) -> list[int]:
    """Return the common sample rates, in Hz, that `device` accepts."""
    return list(_run_discovery({"rates_of": device.key})["rates"])


def find_device(name: str | None = None) -> Device:
    """Return the device with this label or name, ignoring case; by default, the system's default.

    A substring does not match: it could select another device once this one is unplugged.
    """
    name = (name or "").strip()
    for refresh in (False, True):
        if refresh:
            _discover_devices.cache_clear()
        devices = _discover_devices(name) if refresh else _discover_devices()
        matches = _match_devices(devices, name)
        if len(matches) == 1:
            return matches[0]
    if not devices:
        raise EarmarkError(NO_DEVICE_MESSAGE)
    if not name:
        cause = "The system has no default sound output"
    elif matches:
        cause = f"Several sound outputs are called {name!r}"
    else:
        cause = f"No sound output is called {name!r}"
    choices = "".join(f"\n  {device.label}" for device in matches or devices)
    raise EarmarkError(f"{cause}. Choose one of:{choices}")


def _match_devices(devices: tuple[Device, ...], name: str) -> list[Device]:
    if not name:
        return [device for device in devices if device.is_default]
    matches = [
        device
        for device in devices
        if device.matches_label(name)
        or name.casefold()
        in (text.strip().casefold() for text in (device.name, device.label, *device.other_labels))
    ]
    # A sink's description is free text, and must not shadow an ALSA device such as "hdmi".
    exact_matches = [device for device in matches if device.name == name] or matches
    return [device for device in exact_matches if not device.sink_id] or exact_matches


@functools.cache
def _discover_devices(requested_name: str = "") -> tuple[Device, ...]:
    response = _run_discovery({"requested_name": requested_name})
    return tuple(map(Device.parse_fields, response["devices"]))


def _run_discovery(request: Message) -> Message:
    with start_child("discovery", request) as process:
        try:
            output, _ = process.communicate(timeout=START_TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired:
            process.kill()
            output = b""
    if not output:
        raise EarmarkError("The sound system does not respond. Reconnect the device, or restart.")
    response: Message = json.loads(output.splitlines()[-1])
    if "error" in response:
        raise EarmarkError(response["error"])
    return response
