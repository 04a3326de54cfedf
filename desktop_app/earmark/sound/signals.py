"""Mono test and calibration signals for setting up a booth."""

import numpy as np

from earmark.sound.decibels import convert_from_db
from earmark.sound.files import Audio, apply_edge_fades

TEST_TONE_DBFS = -30.0  # peak
CALIBRATION_DBFS = -26.0  # RMS of each channel, with a full-scale square wave at 0


def make_test_tone(rate: int) -> Audio:
    """Return 1.5 s of 440 Hz with a slow fade-in, which gives warning of an excessive level."""
    times = np.arange(round(1.5 * rate)) / rate
    ramp = np.minimum(np.minimum(times / 0.6, (times[-1] - times) / 0.2), 1)
    tone = (
        convert_from_db(TEST_TONE_DBFS)
        * np.sin(np.pi / 2 * ramp) ** 2
        * np.sin(2 * np.pi * 440 * times)
    )
    return Audio(tone.astype(np.float32)[:, None], rate)


def make_calibration_noise(rate: int, seconds: float = 10.0) -> Audio:
    """Return pink noise from 500 Hz to 2 kHz, where a meter's A and C weightings nearly agree."""
    frame_count = round(seconds * rate)
    frequencies = np.fft.rfftfreq(frame_count, 1 / rate)
    is_in_band = (frequencies >= 500) & (frequencies <= 2000)
    spectrum = np.zeros(len(frequencies), complex)
    phases = np.random.default_rng(0).uniform(0, 2 * np.pi, is_in_band.sum())
    spectrum[is_in_band] = np.exp(1j * phases) / np.sqrt(frequencies[is_in_band])
    noise = np.fft.irfft(spectrum, frame_count)
    noise *= convert_from_db(CALIBRATION_DBFS) / noise.std()
    return apply_edge_fades(Audio(noise.astype(np.float32)[:, None], rate), 0.005)
