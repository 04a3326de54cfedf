"""Device labels that do not depend on card order, USB port or which other outputs are busy."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from earmark.sound.player.devices import USB_PORT_PREFIX, Device

# For example "HDA Intel PCH: HDMI 0 (hw:0,3)". An unnamed PCM is called "-".
ALSA_HARDWARE_NAME = re.compile(r"(?P<name>.*) \((?P<pcm>hw:(?P<card>\d+),(?P<number>\d+))\)")
_PCM_TABLE_PATH = Path("/proc/asound/pcm")


def assign_labels(devices: Sequence[Device]) -> list[Device]:
    """Return `devices` with `label` and `other_labels` derived from name and host API."""
    labels = _number_duplicates([f"{_get_stable_name(d)} ({d.host_api})" for d in devices])
    plain_labels = _number_duplicates([_get_plain_label(d, devices) for d in devices])
    return [
        replace(device, label=label, other_labels=() if plain_label == label else (plain_label,))
        for device, label, plain_label in zip(devices, labels, plain_labels, strict=True)
    ]


def _get_stable_name(device: Device) -> str:
    """Drop ALSA's card number and Windows' port prefix; keep ALSA's device number."""
    if not (match := ALSA_HARDWARE_NAME.fullmatch(device.name)):
        return device.name if device.sink_id else USB_PORT_PREFIX.sub("", device.name)
    name, number = match["name"], match["number"]
    if name.endswith(": -"):
        return f"{name.removesuffix(' -')} device {number}"
    return name if number == "0" else f"{name}, device {number}"


def _get_plain_label(device: Device, devices: Sequence[Device]) -> str:
    """Return the label without a device number, which settings and calibrations may still hold.

    It numbers a card's equally named PCMs in order. Busy PCMs, which PortAudio omits, are counted
    too: otherwise "#1" would move from the headphones to HDMI.
    """
    if not (match := ALSA_HARDWARE_NAME.fullmatch(device.name)):
        return f"{device.name} ({device.host_api})"
    name, card, number = match["name"], int(match["card"]), int(match["number"])
    numbers = _read_equally_named_pcms(card, number) or {0 if name.endswith(": -") else number}
    for other in filter(None, (ALSA_HARDWARE_NAME.fullmatch(d.name) for d in devices)):
        if (other["name"], int(other["card"])) == (name, card):
            numbers.add(int(other["number"]))
    suffix = f" #{sorted(numbers).index(number) + 1}" if len(numbers) > 1 else ""
    return f"{name} ({device.host_api}){suffix}"


def _read_equally_named_pcms(card: int, number: int) -> set[int]:
    """Return the device numbers of the playback PCMs on `card` that are named like `number`."""
    names: dict[int, str] = {}
    with suppress(OSError):
        # Each row reads "CARD-DEVICE: id : name : playback 1 : capture 1".
        row = rf"(?m)^{card:02}-(\d+): .*? : (.*?) : playback"
        names = {int(n): name for n, name in re.findall(row, _PCM_TABLE_PATH.read_text("latin-1"))}
    return {other for other, name in names.items() if name == names.get(number)}


def _number_duplicates(labels: list[str]) -> list[str]:
    """Number all of a group of equal labels, so that the last one connected inherits no number."""
    counts = Counter(labels)
    return [
        label if counts[label] == 1 else f"{label} #{labels[: index + 1].count(label)}"
        for index, label in enumerate(labels)
    ]
