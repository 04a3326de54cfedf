"""Detecting an unplug on macOS, where PortAudio's stream continues on the default output."""

import ctypes
from collections.abc import Callable
from ctypes import byref, c_uint32, c_void_p
from typing import Any

_FRAMEWORK_PATH = "/System/Library/Frameworks/CoreAudio.framework/CoreAudio"
# kAudioDevicePropertyDeviceIsAlive, kAudioObjectPropertyScopeGlobal, the main element
_IS_ALIVE_ADDRESS = (c_uint32 * 3)(int.from_bytes(b"livn"), int.from_bytes(b"glob"), 0)


def make_alive_check(sounddevice: Any, stream: Any) -> Callable[[], bool]:
    """Return a function that tells whether the device that `stream` was opened on still exists."""
    # sounddevice does not wrap this PortAudio extension.
    get_device_id = ctypes.CDLL(sounddevice._libname).PaMacCore_GetStreamOutputDevice
    device_id = c_uint32(get_device_id(c_void_p(int(sounddevice._ffi.cast("size_t", stream._ptr)))))
    get_property = ctypes.CDLL(_FRAMEWORK_PATH).AudioObjectGetPropertyData

    def is_alive() -> bool:
        value, size = c_uint32(), c_uint32(4)
        status = get_property(device_id, _IS_ALIVE_ADDRESS, 0, None, byref(size), byref(value))
        return status == 0 and value.value != 0  # a removed device's id is an error

    return is_alive
