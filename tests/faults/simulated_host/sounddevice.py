"""Replaces sounddevice in the player's child processes, to simulate Windows and macOS.

SIMULATED_HOST names a directory. Its `devices.json` lists [name, host API] pairs. Creating
`stall` there delays one callback by 1.6 buffers, and creating `unplugged` kills the Core Audio
device. As on the real systems, PortAudio reports neither.
"""

import ctypes
import json
import os
import threading
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np

DIRECTORY = Path(os.environ["SIMULATED_HOST"])
DEVICES = json.loads((DIRECTORY / "devices.json").read_text())
STREAM_ADDRESS, DEVICE_ID = 0x7F00_0000_1000, 73

default = SimpleNamespace(device=(0, 0))
_libname = "libportaudio.dylib"
_ffi = SimpleNamespace(cast=lambda type_name, pointer: pointer)


class PortAudioError(Exception):
    pass


def query_devices():
    fields = {"max_output_channels": 2, "default_samplerate": 48_000.0}
    return [{"name": name, "hostapi": host_api, **fields} for name, host_api in DEVICES]


def query_hostapis(host_api):
    return {"name": host_api}


def check_output_settings(*arguments, samplerate):
    pass


class OutputStream:
    _ptr = STREAM_ADDRESS

    def __init__(self, *, samplerate, channels, blocksize, latency, callback, **options):
        self.latency, self._callback, self._period = latency, callback, blocksize / samplerate
        self._buffer = np.zeros((blocksize, channels), np.float32)

    def start(self):
        threading.Thread(target=self._run_callbacks, daemon=True).start()

    def _run_callbacks(self):
        flags = SimpleNamespace(output_underflow=False)
        while True:
            self._callback(self._buffer, len(self._buffer), None, flags)
            time.sleep(self._period)
            if (DIRECTORY / "stall").exists():
                (DIRECTORY / "stall").unlink()
                time.sleep(1.6 * self.latency)


def get_property_data(device_id, address, qualifier_size, qualifier, size, value):
    assert (device_id.value, list(address)) == (DEVICE_ID, [0x6C69766E, 0x676C6F62, 0])
    if (DIRECTORY / "unplugged").exists():
        return 0x216F626A  # kAudioHardwareBadObjectError
    value._obj.value = 1
    return 0


ctypes.CDLL = lambda path: SimpleNamespace(
    PaMacCore_GetStreamOutputDevice=lambda stream: {STREAM_ADDRESS: DEVICE_ID}[stream.value],
    AudioObjectGetPropertyData=get_property_data,
)
