"""Equalizer APO files, as AutoEq and Room EQ Wizard write them."""

import math
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from earmark.errors import EarmarkError
from earmark.sound.biquads import BiquadType, convert_slope_to_q, design_biquad
from earmark.sound.convolution import ImpulseResponse
from earmark.sound.decibels import convert_from_db
from earmark.sound.filters import Floats
from earmark.storage.files import read_text

type Spectrum = NDArray[np.complex128]

MAX_COMMANDS = 200
_MAX_GAIN_DB = 120.0
_MAX_IIR_ORDER = 32
_FALLBACK_RATE = 48_000
_DESIGN_SECONDS = 4.0  # the minimum length of the transform that samples the frequency response
_MAX_RESIDUAL = 1e-4  # of a pole's envelope after `_DESIGN_SECONDS`
_TOLERANCE = 1e-3  # 0.01 dB, for truncating the impulse response
_NUMBER = r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?"
_EARS = {"l": {0}, "1": {0}, "r": {1}, "2": {1}, "all": {0, 1}}
_UNSUPPORTED_COMMANDS = frozenset(
    {"include", "convolution", "delay", "copy", "device", "stage", "eval"}
    | {"if", "elseif", "else", "endif", "vstplugin", "loudnesscorrection"}
)
_BIQUAD_TYPES: dict[str, BiquadType] = {
    "pk": "peaking",
    "peq": "peaking",
    "modal": "peaking",
    "ls": "low_shelf",
    "lsc": "low_shelf",
    "hs": "high_shelf",
    "hsc": "high_shelf",
    "lp": "low_pass",
    "lpq": "low_pass",
    "hp": "high_pass",
    "hpq": "high_pass",
    "bp": "band_pass",
    "no": "notch",
    "ap": "all_pass",
}
# Equalizer APO's defaults.
_DEFAULT_QS = {"low_pass": 0.5**0.5, "high_pass": 0.5**0.5, "band_pass": 0.5**0.5, "notch": 30.0}
_DEFAULT_SHELF_SLOPE = 0.9


class _AboveNyquistError(EarmarkError):
    pass


def read_apo_response(path: Path, rate: int) -> ImpulseResponse:
    """Return the (left, right) response at `rate`, including the preamp."""
    lines = read_text(path, limit_mb=1).splitlines()
    try:
        return _design_response(path, lines, rate)
    except _AboveNyquistError:
        if rate >= _FALLBACK_RATE:
            raise
        # A band above the Nyquist frequency still affects the frequencies below it.
        return _design_response(path, lines, _FALLBACK_RATE).resample_taps(rate)


def format_graphic_eq(frequencies_hz: Floats, gains_db: Floats) -> str:
    """Return a file for `gains_db`, shape (frequencies, ears), shifted to a maximum of 0 dB."""
    left, *others = (
        "GraphicEQ: "
        + "; ".join(f"{x:.2f} {y:z.2f}" for x, y in zip(frequencies_hz, curve_db, strict=True))
        for curve_db in np.maximum(gains_db - gains_db.max(), -_MAX_GAIN_DB).T
    )
    if others in ([], [left]):
        return f"{left}\n"
    return f"Channel: L\n{left}\nChannel: R\n{others[0]}\nChannel: all\n"


def _design_response(path: Path, lines: list[str], rate: int) -> ImpulseResponse:
    fft_size = 2 ** math.ceil(math.log2(_DESIGN_SECONDS * rate))
    frequencies_hz = np.fft.rfftfreq(fft_size, 1 / rate).astype(np.float64)
    delays = np.exp(-2j * np.pi * frequencies_hz / rate)
    parsers: dict[str, Callable[[str], Spectrum | float]] = {
        "preamp": _parse_preamp,
        "filter": partial(_parse_filter, delays=delays, rate=rate),
        "graphiceq": partial(_parse_graphic_eq, frequencies_hz=frequencies_hz),
    }
    spectra, ears, command_count = np.ones((2, len(delays)), complex), {0, 1}, 0
    for number, line in enumerate(lines, 1):
        text = line.partition("#")[0].strip().lower().replace("−", "-")
        name, colon, arguments = (part.strip() for part in text.partition(":"))
        command = name.rstrip("0123456789").rstrip() if colon else ""
        try:
            if command in parsers:
                if (command_count := command_count + 1) > MAX_COMMANDS:
                    raise ValueError(f"the limit is {MAX_COMMANDS} filters. Export a WAV file.")
                spectra[sorted(ears)] *= parsers[command](arguments)
            elif command == "channel":
                ears = _parse_channels(arguments)
            else:
                _validate_ignored_line(text, command, arguments)
        except (ValueError, _AboveNyquistError) as error:
            error_type = type(error) if isinstance(error, EarmarkError) else EarmarkError
            raise error_type(f"{path}, line {number}: {error}") from None
    if not command_count:
        raise EarmarkError(
            f"{path}: it has no Preamp, Filter or GraphicEQ line. Use AutoEq's ParametricEQ.txt, "
            "GraphicEQ.txt or WAV file."
        )
    return ImpulseResponse(_truncate_taps(spectra).T.astype(np.float32, order="C"), rate)


def _validate_ignored_line(text: str, command: str, arguments: str) -> None:
    """Accept comments and Room EQ Wizard's header, but nothing that was meant to alter audio."""
    if command in _UNSUPPORTED_COMMANDS and (command, arguments) != ("device", "all"):
        raise ValueError(
            f"the command {command!r} is not supported. Use only Preamp, Filter, GraphicEQ and "
            "Channel, or export an impulse response as a WAV file."
        )
    is_comment = text.startswith((";", "//")) or command == "notes"
    if not is_comment and re.search(r"\bfc\b|\d\s*db\b|^channel\b|\d;", text):
        raise ValueError(
            "the line does not start with 'Preamp:', 'Filter 1:', 'GraphicEQ:' or 'Channel:'. "
            "Correct it, or put # before it."
        )


def _parse_channels(arguments: str) -> set[int]:
    names = arguments.replace(",", " ").split()
    if not names or not set(names) <= _EARS.keys():
        raise ValueError(f"Channel must be L, R or all, got {arguments!r}.")
    return {ear for name in names for ear in _EARS[name]}


def _validate_gain(gain_db: float) -> float:
    if not abs(gain_db) <= _MAX_GAIN_DB:
        raise ValueError(f"a gain must be within ±{_MAX_GAIN_DB:g} dB, got {gain_db:g}.")
    return gain_db


def _parse_preamp(arguments: str) -> float:
    if not (match := re.fullmatch(rf"({_NUMBER})\s*(db)?", arguments.replace(",", "."))):
        raise ValueError(f"Preamp must be a gain such as -6.1 dB, got {arguments!r}.")
    return convert_from_db(_validate_gain(float(match[1])))


def _parse_graphic_eq(arguments: str, frequencies_hz: Floats) -> Spectrum:
    """Return the minimum-phase response. Gains are interpolated in dB over log frequency."""
    gains_db = {}
    for point in filter(None, map(str.strip, arguments.replace(",", ".").split(";"))):
        match = re.fullmatch(rf"({_NUMBER})\s+({_NUMBER})", point)
        if not match or not 0 < float(match[1]) < math.inf:
            raise ValueError(f"a point must be a frequency and a gain, got {point[:40]!r}.")
        gains_db[math.log(float(match[1]))] = _validate_gain(float(match[2]))
    if not gains_db:
        raise ValueError("GraphicEQ has no points. Write them as in '20 -0.2; 21 -0.3'.")
    log_frequencies, levels_db = zip(*sorted(gains_db.items()), strict=True)
    curve_db = np.interp(np.log(frequencies_hz.clip(1e-3)), log_frequencies, levels_db)
    cepstrum = np.fft.irfft(curve_db * math.log(10) / 20)
    cepstrum[1 : len(cepstrum) // 2] *= 2
    cepstrum[len(cepstrum) // 2 + 1 :] = 0
    return np.exp(np.fft.rfft(cepstrum))


def _parse_filter(arguments: str, delays: Spectrum, rate: int) -> Spectrum | float:
    state, name, parameters = [*arguments.replace(",", ".").split(maxsplit=2), "", "", ""][:3]
    if state == "off" or (state, name) == ("on", "none"):
        return 1.0
    if state != "on" or name not in (*_BIQUAD_TYPES, "iir"):
        raise ValueError(
            f"a filter must start with ON or OFF and one of {', '.join(_BIQUAD_TYPES).upper()}, "
            f"IIR, got {f'{state} {name}'.upper()[:40]!r}."
        )
    numerator, denominator = (
        _parse_coefficients(parameters) if name == "iir" else _parse_biquad(name, parameters, rate)
    )
    radius = float(np.abs(np.roots(denominator)).max(initial=0))
    if radius > _MAX_RESIDUAL ** (1 / (_DESIGN_SECONDS * rate)):
        raise ValueError(
            f"the filter is unstable, or rings for over {_DESIGN_SECONDS:g} s: it has a pole of "
            f"radius {radius:.6g}. Correct its Q or its coefficients."
        )
    return np.asarray(np.polyval(numerator[::-1], delays) / np.polyval(denominator[::-1], delays))


def _parse_coefficients(parameters: str) -> tuple[Floats, Floats]:
    match = re.fullmatch(rf"order\s+(\d+)\s+coefficients((?:\s+{_NUMBER})+)", parameters)
    values = np.array(match[2].split() if match else [], float)
    order = int(match[1]) if match else 0
    is_complete = len(values) == 2 * order + 2 and np.isfinite(values).all()
    if not (is_complete and order <= _MAX_IIR_ORDER and values[order + 1]):
        raise ValueError(
            f"write 'IIR Order m Coefficients b0 … bm a0 … am', with m up to {_MAX_IIR_ORDER} "
            "and a0 not 0."
        )
    return values[: order + 1], values[order + 1 :]


def _parse_biquad(name: str, parameters: str, rate: int) -> tuple[Floats, Floats]:
    def find_number(prefix: str, suffix: str = "") -> float | None:
        match = re.search(rf"{prefix}\s*({_NUMBER})\s*{suffix}(?!\S)", parameters)
        return float(match[1]) if match else None

    kind, frequency_hz = _BIQUAD_TYPES[name], _parse_frequency(parameters)
    is_shelf = kind in ("low_shelf", "high_shelf")
    gain_db, q = find_number(r"\bgain", "(?:db)?"), find_number(r"\bq")
    if gain_db is None and (is_shelf or kind == "peaking"):
        raise ValueError("the filter has no gain. Write it as in 'Gain -3.1 dB'.")
    gain_db = _validate_gain(gain_db or 0.0)
    slope_db, octaves = find_number("^", "db"), find_number(r"\bbw\s+oct")
    if q is None and re.search(r"\bq\b", parameters):
        raise ValueError("Q must be a number, as in 'Q 0.70'.")
    for width in (q, slope_db, octaves):
        if width is not None and not 1e-3 <= width <= 1e3:
            raise ValueError(
                f"the filter is unstable with a Q, slope or bandwidth of {width:g}. "
                "Use a value from 0.001 to 1000."
            )
    if is_shelf:
        # Without a C in its name, a shelf with a stated steepness is placed by its corner.
        is_corner = not name.endswith("c") and (q or slope_db)
        q = q or convert_slope_to_q(slope_db / 12 if slope_db else _DEFAULT_SHELF_SLOPE, gain_db)
        if is_corner:
            amplitude = 10 ** (gain_db / 40)
            inverse_slope = (1 / q**2 - 2) / (amplitude + 1 / amplitude) + 1
            ratio = 10 ** min(abs(gain_db) / 80 * inverse_slope, 9)
            frequency_hz *= ratio if kind == "low_shelf" else 1 / ratio
    if not 0 < frequency_hz < rate / 2:
        raise _AboveNyquistError(
            f"the filter is unstable at Fc {frequency_hz:g} Hz. Use a frequency above 0 and below "
            f"{rate / 2:g} Hz, half the sampling rate."
        )
    if octaves and not q:
        angle = 2 * math.pi * frequency_hz / rate
        q = 0.5 / math.sinh(min(math.log(2) / 2 * octaves * angle / math.sin(angle), 50))
    if not (q := q or _DEFAULT_QS.get(kind)):
        raise ValueError("the filter has no Q. Write it as in 'Q 1.41'.")
    return design_biquad(kind, frequency_hz / rate, q, gain_db)


def _parse_frequency(parameters: str) -> float:
    text = re.sub(r"(?<=\d)\xa0(?=\d)", "", parameters)
    if not (match := re.search(rf"\bfc\s*({_NUMBER})\s*(k?)(?:hz|(?=\s+[a-z]|$))", text)):
        raise ValueError("the filter has no frequency. Write it as in 'Fc 105 Hz'.")
    # Room EQ Wizard writes a thousands separator, as in 1.250 or 1,250 Hz.
    has_separator = re.fullmatch(r"[12]?\d\.\d{3}", match[1]) and float(match[1]) < 24
    return float(match[1]) * (1000 if match[2] or has_separator else 1)


def _truncate_taps(spectra: Spectrum) -> Floats:
    """Return the shortest power-of-two length of taps that is within `_TOLERANCE` of `spectra`."""
    taps, magnitudes = np.fft.irfft(spectra), np.abs(spectra)
    max_errors = _TOLERANCE * np.maximum(magnitudes, 0.01 * magnitudes.max(axis=1, keepdims=True))
    size = 256
    while (np.abs(np.fft.rfft(taps[:, :size], taps.shape[1]) - spectra) > max_errors).any():
        if (size := 2 * size) >= taps.shape[1]:
            break
    return taps[:, :size]
