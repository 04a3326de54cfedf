"""A libpulse stream that is pinned to one sink of the sound server.

ALSA's `pulse` plugin, PortAudio's route to the server, cannot pin a stream: the server would move
it to the loudspeakers on an unplug. It also lets the server remix the channels.
"""

import ctypes
import struct
import threading
from ctypes import POINTER, c_char_p, c_int, c_size_t, c_uint32, c_void_p
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from earmark.errors import EarmarkError
from earmark.sound.player import sound_server
from earmark.sound.player.devices import Device
from earmark.sound.player.stream import (
    BLOCK_SECONDS,
    OutputStream,
    RenderCallback,
    check_channel_count,
)

# From pulse/def.h and pulse/sample.h.
_CONTEXT_READY, _STREAM_READY = 4, 2
_DONT_MOVE, _EARLY_REQUESTS = 0x0200, 0x4000
_FLOAT32_LE = 5
_SERVER_DEFAULT = 0xFFFF_FFFF
_NotifyCallback = ctypes.CFUNCTYPE(None, c_void_p, c_void_p)
_SIGNATURES: dict[str, list[Any]] = {  # result type, then argument types
    "mainloop_new": [c_void_p],
    "mainloop_get_api": [c_void_p, c_void_p],
    "mainloop_iterate": [c_int, c_void_p, c_int, c_void_p],
    "context_new": [c_void_p, c_void_p, c_char_p],
    "context_connect": [c_int, c_void_p, c_char_p, c_int, c_void_p],
    "context_get_state": [c_int, c_void_p],
    "stream_new": [c_void_p, c_void_p, c_char_p, c_char_p, c_char_p],
    "stream_connect_playback": [c_int, c_void_p, c_char_p, c_char_p, c_int, c_void_p, c_void_p],
    "stream_disconnect": [c_int, c_void_p],
    "stream_get_state": [c_int, c_void_p],
    "stream_get_device_index": [c_uint32, c_void_p],
    "stream_get_buffer_attr": [POINTER(c_uint32), c_void_p],
    "stream_set_underflow_callback": [None, c_void_p, _NotifyCallback, c_void_p],
    "stream_writable_size": [ctypes.c_ssize_t, c_void_p],
    "stream_write": [c_int, c_void_p, c_void_p, c_size_t, c_void_p, ctypes.c_int64, c_int],
}


@cache
def _load_libpulse() -> ctypes.CDLL:
    library = ctypes.CDLL("libpulse.so.0")
    for name, (result_type, *argument_types) in _SIGNATURES.items():
        function = getattr(library, f"pa_{name}")
        function.restype, function.argtypes = result_type, argument_types
    return library


class SinkStream(OutputStream):
    """Runs with the sink's own channel map and rate, so the server converts only the format."""

    def __init__(self, device: Device, rate: int, channel_count: int, latency: float) -> None:
        self._device, self._sink = device, self._find_sink(device)
        check_channel_count(replace(device, channels=self._sink.channel_count), channel_count)
        self.channel_count, self.speakers = self._sink.channel_count, tuple(self._sink.channel_list)
        self._has_underflow = self._is_lost = False
        self._underflow_callback = _NotifyCallback(self._record_underflow)
        pulse = self._pulse = _load_libpulse()
        self._mainloop = pulse.pa_mainloop_new()
        self._context = pulse.pa_context_new(
            pulse.pa_mainloop_get_api(self._mainloop), sound_server.CLIENT_NAME.encode()
        )
        pulse.pa_context_connect(self._context, None, 0, None)
        while 0 < pulse.pa_context_get_state(self._context) < _CONTEXT_READY:
            pulse.pa_mainloop_iterate(self._mainloop, 1, None)
        # An idle sink may switch to a new stream's rate. If it does not, use the sink's rate:
        # the server would resample without dither, and the log would state the wrong rate.
        is_open = self._connect_stream(rate, latency)
        self._sink = self._find_sink(device)
        if self._sink.rate != rate:
            if is_open:
                pulse.pa_stream_disconnect(self._stream)
            is_open = self._connect_stream(self._sink.rate, latency)
        if not is_open:
            raise EarmarkError(
                f"The sound server refused a stream on {device.label}. Close other programs "
                "that use it, or plug it in again."
            )
        self.is_16_bit = self._sink.is_16_bit

    def start_playback(self, render_block: RenderCallback) -> None:
        threading.Thread(target=self._write_blocks, args=[render_block], daemon=True).start()
        threading.Thread(target=self._watch_sink, daemon=True).start()

    def is_connected(self) -> bool:
        return not self._is_lost

    @staticmethod
    def _find_sink(device: Device) -> sound_server.Sink:
        if sink := sound_server.find_sink(device.sink_id):
            return sink
        raise EarmarkError(
            f"{device.label} is not connected. Plug it in again, or select it in the desktop's "
            "sound settings."
        )

    def _connect_stream(self, rate: int, latency: float) -> bool:
        pulse, channel_count = self._pulse, self.channel_count
        sample_spec = struct.pack("iIB3x", _FLOAT32_LE, rate, channel_count)
        positions = [*self._sink.channel_list_raw, *[0] * (32 - channel_count)]
        channel_map = struct.pack("B32i", channel_count, *positions)
        self._stream = pulse.pa_stream_new(self._context, b"Playback", sample_spec, channel_map)
        if not self._stream:
            return False
        self.rate, self._block_frames = rate, round(BLOCK_SECONDS * rate)
        block_size = 4 * channel_count * self._block_frames
        block_count = max(round(latency / BLOCK_SECONDS), 4)
        # maxlength, tlength, prebuf, minreq, fragsize
        sizes = [count * block_size for count in (block_count, block_count // 2, block_count // 4)]
        buffer_attr = struct.pack("5I", _SERVER_DEFAULT, *sizes, _SERVER_DEFAULT)
        pulse.pa_stream_set_underflow_callback(self._stream, self._underflow_callback, None)
        # No volume is passed: with flat volumes, 100% would raise the sink's volume too.
        flags = _DONT_MOVE | _EARLY_REQUESTS
        pulse.pa_stream_connect_playback(
            self._stream, self._sink.name.encode(), buffer_attr, flags, None, None
        )
        while 0 < pulse.pa_stream_get_state(self._stream) < _STREAM_READY:
            pulse.pa_mainloop_iterate(self._mainloop, 1, None)
        if not self._is_on_sink():
            return False
        buffer_size = pulse.pa_stream_get_buffer_attr(self._stream)[1]
        self.latency = buffer_size / (4 * channel_count * rate)
        return True

    def _is_on_sink(self) -> bool:
        return bool(
            self._pulse.pa_stream_get_state(self._stream) == _STREAM_READY
            and self._pulse.pa_stream_get_device_index(self._stream) == self._sink.index
        )

    def _write_blocks(self, render_block: RenderCallback) -> None:
        pulse = self._pulse
        block = np.zeros((self._block_frames, self.channel_count), np.float32)
        address = block.ctypes.data
        while not self._is_lost and self._is_on_sink():
            if pulse.pa_stream_writable_size(self._stream) >= block.nbytes:
                has_underflow, self._has_underflow = self._has_underflow, False
                render_block(block, has_underflow)
                pulse.pa_stream_write(self._stream, address, block.nbytes, None, 0, 0)
            else:
                pulse.pa_mainloop_iterate(self._mainloop, 1, None)
        self._is_lost = True

    def _watch_sink(self) -> None:
        sound_server.wait_for_removal(self._device.sink_id)
        self._is_lost = True

    def _record_underflow(self, stream: int, user_data: int) -> None:
        self._has_underflow = True
