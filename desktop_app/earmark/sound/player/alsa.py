"""Properties of an ALSA PCM that PortAudio does not report: bit depth and channel map."""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import POINTER, byref, c_uint, c_void_p
from functools import cache

# From alsa/pcm.h.
_PLAYBACK = 0
_NONBLOCK, _NO_AUTO_FORMAT = 0x1, 0x40000
_WIDE_FORMATS = (6, 7, 10, 11, 14, 15, 32, 33)  # S24, S32, FLOAT and S24_3, in both byte orders
_FIXED_CHANNEL_MAP = 1
_SPEAKERS_BY_POSITION = {
    3: "front-left",
    4: "front-right",
    5: "rear-left",
    6: "rear-right",
    7: "front-center",
    8: "lfe",
    9: "side-left",
    10: "side-right",
    11: "rear-center",
}
DEFAULT_SPEAKERS = tuple(_SPEAKERS_BY_POSITION.values())[:8]


def can_open_pcm(pcm_name: str) -> bool:
    """Unlike PortAudio's probe, this creates no stream, so it wakes no sound server."""
    with _open_pcm(pcm_name) as pcm:
        return bool(pcm)


def is_16_bit(pcm_name: str) -> bool:
    """Return whether the PCM, disregarding any `plug` conversion, has no wider sample format."""
    with _open_pcm(pcm_name) as pcm:
        if not pcm:
            return False
        library = _load_libasound()
        parameters = ctypes.create_string_buffer(library.snd_pcm_hw_params_sizeof())
        return library.snd_pcm_hw_params_any(pcm, parameters) >= 0 and all(
            library.snd_pcm_hw_params_test_format(pcm, parameters, sample_format) < 0
            for sample_format in _WIDE_FORMATS
        )


def query_channel_maps(pcm_name: str) -> dict[int, tuple[str, ...]]:
    """Return the driver's fixed loudspeaker orders, by channel count. USB cards differ from HDA."""
    speakers_by_count = {}
    with _open_pcm(pcm_name) as pcm:
        if pcm and (channel_maps := _load_libasound().snd_pcm_query_chmaps(pcm)):
            index = 0
            while entry := channel_maps[index]:  # type, channel count, then each position
                if entry[0] == _FIXED_CHANNEL_MAP:
                    positions = entry[2 : 2 + entry[1]]
                    speakers = tuple(_SPEAKERS_BY_POSITION.get(p, "aux") for p in positions)
                    speakers_by_count[entry[1]] = speakers
                index += 1
            _load_libasound().snd_pcm_free_chmaps(channel_maps)
    return speakers_by_count


@cache
def _load_libasound() -> ctypes.CDLL:
    library = ctypes.CDLL("libasound.so.2")
    library.snd_pcm_query_chmaps.restype = POINTER(POINTER(c_uint))
    return library


@contextmanager
def _open_pcm(pcm_name: str) -> Iterator[c_void_p]:
    """Yield the PCM's handle, which is null if it cannot be opened."""
    library, pcm = _load_libasound(), c_void_p()
    if library.snd_pcm_open(byref(pcm), pcm_name.encode(), _PLAYBACK, _NONBLOCK | _NO_AUTO_FORMAT):
        yield c_void_p()
        return
    try:
        yield pcm
    finally:
        library.snd_pcm_close(pcm)
