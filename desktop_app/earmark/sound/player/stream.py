"""The interface between the engine and an audio backend."""

from abc import ABC, abstractmethod
from collections.abc import Callable

from earmark.errors import EarmarkError
from earmark.sound.player.devices import Device
lazy from earmark.sound.player.mixer import Block

BLOCK_SECONDS = 256 / 48_000

type RenderCallback = Callable[[Block, bool], None]
"""Fills a block, shape (frames, channel_count). The flag reports an underflow just before it."""


class OutputStream(ABC):
    """An open stream on one device. It lasts until the engine process exits."""

    rate: int
    channel_count: int
    speakers: tuple[str, ...]  # each channel's position, by PulseAudio's names; empty if unknown
    is_16_bit: bool
    latency: float  # the buffer's length in seconds
    flags_underflows = True

    @abstractmethod
    def start_playback(self, render_block: RenderCallback) -> None:
        """Call `render_block` from an audio thread whenever the device needs samples."""

    @abstractmethod
    def is_connected(self) -> bool:
        """Return whether the stream still plays on the output that it was opened on."""


def check_channel_count(device: Device, channel_count: int) -> None:
    if channel_count > device.channels:
        raise EarmarkError(
            f"{device.label} has {device.channels} output channels, and {channel_count} are "
            "needed. Choose another device, or change the routing."
        )
