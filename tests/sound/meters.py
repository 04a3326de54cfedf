"""Level meters that share no method with the product's, and settings to test them with."""

import numpy as np
import pyloudnorm

from earmark.sound.rendering import Renderer
from earmark.sound.weighting import compute_a_weighting
from tests.sound.signals import RATE


def measure_a_weighted_level(samples):
    """Use one FFT of the whole signal, unlike the product's short-time spectra."""
    weights = compute_a_weighting(np.fft.rfftfreq(2 * len(samples), 1 / RATE))[:, None]
    spectrum = np.fft.rfft(samples.astype(float), 2 * len(samples), axis=0)
    return 10 * np.log10(np.sum(np.abs(spectrum * weights) ** 2))


def measure_reference_loudness(samples):
    return pyloudnorm.Meter(RATE, "DeMan").integrated_loudness(samples.astype(float))


def sample_settings(processor, count):
    low, high = np.transpose([(span.low, span.high) for span in processor.parameters.values()])
    rows = np.random.default_rng(1).uniform(low, high, (count, len(low)))
    random_settings = [dict(zip(processor.parameters, row, strict=True)) for row in rows]
    return processor.list_extreme_settings() + random_settings


def make_renderer(processor, audio, gain_db=0, weighting="a", ceiling_dbfs=0):
    return Renderer(processor, "x.wav", audio, gain_db, weighting, ceiling_dbfs)
