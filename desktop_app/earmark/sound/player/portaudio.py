"""PortAudio's output devices and their formats. Used only in child processes."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

lazy import sounddevice

from earmark.errors import EarmarkError
from earmark.sound.player import alsa, sound_server
from earmark.sound.player.devices import Device
from earmark.sound.player.labels import assign_labels

COMMON_RATES = (16_000, 22_050, 32_000, 44_100, 48_000, 88_200, 96_000, 176_400, 192_000)
_ALIAS_NAME = re.compile(
    r"(default|sysdefault|pulse|pipewire|jack|dmix|front|rear|side|center_lfe|surround\d+|hdmi"
    r"|iec958|spdif|upmix|vdownmix|lavrate|samplerate|speex|speexrate|a52|default sink)$"
    r"|microsoft sound ?mapper|primary sound driver",
    re.IGNORECASE,
)
_SERVER_PCM_NAMES = ("pulse", "default")
_SERVER_PCM_CHANNELS = 32
_RELEASE_POLL_SECONDS = 0.25


def list_devices(requested_name: str = "") -> list[Device]:
    """Return the outputs without waking the sound server, which would then hold its card.

    ALSA PCMs that lead to the server's default sink are therefore not probed. The standard ones
    are added as aliases, and so is a user's own if `requested_name` is its name or label.
    """
    with _block_default_sink():
        devices = list(_enumerate_outputs().values())
    if not (sinks := sound_server.list_sinks()):
        return devices
    for name in (*_SERVER_PCM_NAMES, requested_name.removesuffix(" (ALSA)")):
        is_listed = any(device.name == name for device in devices)
        if re.fullmatch(r"[\w-]+", name) and not is_listed and alsa.can_open_pcm(name):
            if name == "default":
                devices = [replace(device, is_default=False) for device in devices]
            alias = Device(
                name=name,
                host_api="ALSA",
                label=f"{name} (ALSA)",
                channels=_SERVER_PCM_CHANNELS,
                default_rate=sinks[0].rate,
                is_alias=True,
                is_default=name == "default",
            )
            devices.append(alias)
    return devices


def locate_device(label: str, release_timeout: float = 0.0) -> tuple[int, Device]:
    """Return PortAudio's index and description of an output.

    Wait up to `release_timeout` seconds for the sound server to release its hardware.
    """
    deadline = time.monotonic() + release_timeout
    is_alsa = label.endswith(" (ALSA)") and bool(sound_server.list_sinks())
    while True:
        is_held = sound_server.is_holding_hardware()
        with _block_default_sink():
            outputs = _enumerate_outputs()
        is_listed = any(device.label == label for device in outputs.values())
        if not is_listed and is_alsa and alsa.can_open_pcm(label.removesuffix(" (ALSA)")):
            _restart_portaudio()  # the PCM leads to the default sink
            outputs = _enumerate_outputs()
        for index, device in outputs.items():
            if device.label == label:
                return index, device
        if not is_held:
            raise EarmarkError(
                f"{label} is not connected, or another program holds it. Plug it in again."
            )
        if time.monotonic() >= deadline:
            raise EarmarkError(
                f"{label} is held by the sound server, or is not connected. Choose the same output "
                "by its desktop name, or close the programs that play sound."
            )
        time.sleep(_RELEASE_POLL_SECONDS)
        with _block_default_sink():
            _restart_portaudio()


def query_sample_rates(label: str) -> list[int]:
    index, device = locate_device(label)
    channel_count = min(device.channels, 2)
    return [r for r in COMMON_RATES if select_format(index, device, r, channel_count)[0] == r]


def select_format(index: int, device: Device, rate: int, channel_count: int) -> tuple[int, int]:
    """Return the supported (rate, channel count) that is nearest to the request."""
    # Core Audio accepts any rate and resamples silently, so the log would state the wrong one.
    rates = (
        [device.default_rate] if device.host_api == "Core Audio" else [rate, device.default_rate]
    )
    # Systems copy a mono stream to both sides and remix odd counts, so use a standard layout.
    # Three channels need six, to include the centre.
    padded_count = 6 if channel_count == 3 else channel_count + channel_count % 2
    # WASAPI accepts only its mixer's rate and channels, and some cards only all their channels.
    counts = (min(padded_count, device.channels), device.channels, channel_count)
    formats = ((candidate_rate, count) for candidate_rate in rates for count in counts)
    return next((f for f in formats if supports_format(index, *f)), (rates[-1], counts[0]))


def supports_format(index: int, rate: int, channel_count: int) -> bool:
    try:
        sounddevice.check_output_settings(index, channel_count, "float32", samplerate=rate)
    except sounddevice.PortAudioError:
        return False
    return True


def _enumerate_outputs() -> dict[int, Device]:
    """Return the outputs by PortAudio's index."""
    outputs: dict[int, Device] = {}
    for index, info in enumerate(_query_devices()):
        if info["max_output_channels"]:
            host_api = sounddevice.query_hostapis(info["hostapi"])["name"]
            is_first = all(device.host_api != host_api for device in outputs.values())
            outputs[index] = Device(
                name=info["name"],
                host_api=host_api,
                label="",
                channels=info["max_output_channels"],
                default_rate=round(info["default_samplerate"]),
                # Windows translates the names of its aliases, but always lists them first.
                is_alias=bool(_ALIAS_NAME.match(info["name"]))
                or (host_api in ("MME", "Windows DirectSound") and is_first),
                is_default=index == sounddevice.default.device[1],
            )
    return dict(zip(outputs, assign_labels(list(outputs.values())), strict=True))


def _query_devices() -> Any:
    try:
        return sounddevice.query_devices()  # the first use imports it, which starts PortAudio
    except OSError as error:
        raise EarmarkError(
            "PortAudio, the library that plays sound, is not installed. "
            "On Debian or Ubuntu, run: sudo apt install libportaudio2"
        ) from error
    except Exception as error:
        raise EarmarkError(
            f"The sound system did not start ({error}). Restart it, or the computer."
        ) from error


def _restart_portaudio() -> None:
    """Enumerate the devices again. sounddevice has no public function for this."""
    sounddevice._terminate()
    sounddevice._initialize()


@contextmanager
def _block_default_sink() -> Iterator[None]:
    """Make streams to the server's default sink fail, so that a probe leaves its card free."""
    previous_sink = os.environ.get("PULSE_SINK")
    os.environ["PULSE_SINK"] = "earmark.no-such-sink"
    try:
        yield
    finally:
        del os.environ["PULSE_SINK"]
        if previous_sink is not None:
            os.environ["PULSE_SINK"] = previous_sink
