"""Impulse responses: resampling, and convolution by FFT."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
lazy from scipy.fft import irfft, next_fast_len, rfft

from earmark.errors import EarmarkError
from earmark.sound.files import Audio, Samples, open_audio, resample_audio
from earmark.sound.filters import Floats

MAX_RESPONSE_SECONDS = 20.0
_RESAMPLING_MARGIN_SECONDS = 0.015  # contains the resampler's ringing, down to 8 kHz
_MIN_FFT_SIZE = 2**15


@dataclass(frozen=True, eq=False)
class ImpulseResponse:
    """`taps` has shape (frames, channels). The first `lead_size` taps precede time zero."""

    taps: Samples
    rate: int
    lead_size: int = 0

    @property
    def channel_count(self) -> int:
        return int(self.taps.shape[1])

    def resample_taps(self, rate: int) -> ImpulseResponse:
        """Return the response at `rate`, with the same gain and delay at each frequency."""
        if rate == self.rate:
            return self
        # The margin is a whole number of frames at both rates.
        divisor = math.gcd(rate, self.rate)
        margin = math.ceil(_RESAMPLING_MARGIN_SECONDS * divisor) * self.rate // divisor
        padded = np.pad(self.taps, ((margin, margin), (0, 0)))
        taps = resample_audio(Audio(padded, self.rate), rate).samples * np.float32(self.rate / rate)
        return ImpulseResponse(taps, rate, (margin + self.lead_size) * rate // self.rate)

    def compute_response_db(self, frequencies_hz: Floats) -> Floats:
        """Return the gain of each channel, shape (frequencies, channels)."""
        fft_size = max(8 * self.rate, len(self.taps))
        bins_hz = np.fft.rfftfreq(fft_size, 1 / self.rate)
        gains = [np.interp(frequencies_hz, bins_hz, abs(rfft(h, fft_size))) for h in self.taps.T]
        return 20 * np.log10(np.transpose(gains).clip(1e-12))

    def convolve_samples(self, samples: Samples) -> Samples:
        """Convolve each channel with its taps, and include the tail. A mono operand is broadcast.

        Overlap-add keeps the transforms short, which is faster than one of the whole signal.
        Importing `scipy.signal.oaconvolve` would add 1 s and 40 MB to a session.
        """
        tail_size = len(self.taps) - 1
        block_size = min(len(samples), max(_MIN_FFT_SIZE, 4 * tail_size) - tail_size)
        fft_size = next_fast_len(block_size + tail_size, real=True)
        spectrum = rfft(self.taps.T, fft_size)
        channel_count = max(samples.shape[1], self.channel_count)
        result = np.zeros((len(samples) + tail_size, channel_count), np.float32)
        for start in range(0, len(samples), block_size):
            block = samples[start : start + block_size]
            size = len(block) + tail_size
            result[start : start + size] += irfft(rfft(block.T, fft_size) * spectrum, fft_size).T[
                :size
            ]
        return result[self.lead_size :]


def read_impulse_response(path: Path) -> ImpulseResponse:
    with open_audio(path) as file:
        if file.seconds > MAX_RESPONSE_SECONDS:
            raise EarmarkError(
                f"{path}: it lasts {file.seconds:.1f} s, and the limit for an impulse response is "
                f"{MAX_RESPONSE_SECONDS:g} s. Truncate it."
            )
        audio = file.read_audio()
    if not audio.samples.any():
        raise EarmarkError(f"{path}: the impulse response is silent. Export it again.")
    return ImpulseResponse(audio.samples, audio.rate)
