"""A PortAudio stream: ALSA devices on Linux, and every output on Windows and macOS."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
lazy import sounddevice

from earmark.errors import EarmarkError
from earmark.sound.player import alsa, core_audio, portaudio, sound_server
from earmark.sound.player.devices import Device
from earmark.sound.player.dither import INT16_SCALE
from earmark.sound.player.labels import ALSA_HARDWARE_NAME
from earmark.sound.player.stream import (
    BLOCK_SECONDS,
    OutputStream,
    RenderCallback,
    check_channel_count,
)

_RELEASE_TIMEOUT_SECONDS = 7.0  # sound servers release an idle card after 5 s
_FRONT, _REAR = ("front-left", "front-right"), ("rear-left", "rear-right")
_WASAPI_SPEAKERS = {
    4: (*_FRONT, *_REAR),
    6: (*_FRONT, "front-center", "lfe", *_REAR),
    8: (*_FRONT, "front-center", "lfe", *_REAR, "side-left", "side-right"),
}


class PortAudioStream(OutputStream):
    def __init__(self, device: Device, rate: int, channel_count: int, latency: float) -> None:
        self._index, device = portaudio.locate_device(device.label, _RELEASE_TIMEOUT_SECONDS)
        check_channel_count(device, channel_count)
        self._label, self._is_finished = device.label, False
        self._is_alive: Callable[[], bool] = lambda: True
        self.rate, self.channel_count = portaudio.select_format(
            self._index, device, rate, channel_count
        )
        self.latency, self.speakers, self.is_16_bit = latency, (), False
        if device.host_api == "ALSA":
            self._open_alsa_stream(device, channel_count)
        else:
            self._open_stream()
        if device.host_api == "Windows WASAPI":
            self.speakers = _WASAPI_SPEAKERS.get(self.channel_count, ())
            self.flags_underflows = False
        elif device.host_api == "Core Audio":
            self._is_alive = core_audio.make_alive_check(sounddevice, self._stream)
        self.latency = max(latency, self._stream.latency)

    def start_playback(self, render_block: RenderCallback) -> None:
        self._render_block = render_block
        with self._explain_errors():
            self._stream.start()

    def is_connected(self) -> bool:
        return not self._is_finished and self._is_alive()

    def _open_alsa_stream(self, device: Device, min_channel_count: int) -> None:
        hardware = ALSA_HARDWARE_NAME.fullmatch(device.name)
        pcm_name = hardware["pcm"] if hardware else device.name
        self.is_16_bit, channel_maps = alsa.is_16_bit(pcm_name), alsa.query_channel_maps(pcm_name)
        self._open_stream()
        if sink := sound_server.find_process_sink():
            # The server would upmix a stream that has fewer channels than the sink.
            if self.channel_count != sink.channel_count >= max(min_channel_count, 2):
                self._stream.close()
                self.channel_count = sink.channel_count
                self._open_stream()
            self.is_16_bit |= sink.is_16_bit
        # An interface with more than eight outputs numbers them, and has no loudspeaker order.
        if sink or device.is_alias or device.channels <= len(alsa.DEFAULT_SPEAKERS):
            self.speakers = alsa.DEFAULT_SPEAKERS[: self.channel_count]
        self.speakers = channel_maps.get(self.channel_count, self.speakers)

    def _open_stream(self) -> None:
        with self._explain_errors():
            self._stream = sounddevice.OutputStream(
                device=self._index,
                samplerate=self.rate,
                channels=self.channel_count,
                dtype="int16" if self.is_16_bit else "float32",
                blocksize=round(BLOCK_SECONDS * self.rate),
                latency=self.latency,
                dither_off=True,
                callback=self._fill_buffer,
                finished_callback=self._mark_finished,
            )

    def _fill_buffer(self, buffer: Any, frame_count: int, times: Any, flags: Any) -> None:
        if buffer.dtype == np.float32:
            self._render_block(buffer, flags.output_underflow)
        else:
            block = np.empty(buffer.shape, np.float32)
            self._render_block(block, flags.output_underflow)
            buffer[:] = block * INT16_SCALE

    def _mark_finished(self) -> None:
        self._is_finished = True

    @contextmanager
    def _explain_errors(self) -> Iterator[None]:
        try:
            yield
        except sounddevice.PortAudioError as error:
            raise EarmarkError(
                f"{self._label} cannot be opened with {self.channel_count} channels at {self.rate} "
                f"Hz ({error.args[0]}). Close other programs that use it, or plug it in again."
            ) from error
