"""Test signals, and helpers that record them from a card."""

import numpy as np

from earmark.sound.files import Audio
from tests.virtual_card import trim_silence, wait_until

RATE = 48_000
FADE = 240


def make_noise(seconds, channels=2, rate=RATE, peak=0.25, seed=0):
    shape = (round(seconds * rate), channels)
    return Audio(np.random.default_rng(seed).uniform(-peak, peak, shape).astype(np.float32), rate)


def make_sine(frequency_hz, seconds, channels=1, rate=RATE, peak=0.25, phase=0.0):
    wave = peak * np.sin(2 * np.pi * frequency_hz * np.arange(round(seconds * rate)) / rate + phase)
    return Audio(np.tile(wave[:, None], channels).astype(np.float32), rate)


def make_raised_cosine(frames=FADE):
    return (0.5 - 0.5 * np.cos(np.pi * (np.arange(frames) + 0.5) / frames))[:, None]


def apply_fades(samples, *, fade_in=True, fade_out=True):
    """Return `samples` with the mixer's fades at the selected ends."""
    result = samples.astype(float)
    if fade_in:
        result[:FADE] *= make_raised_cosine()
    if fade_out:
        result[-FADE:] *= make_raised_cosine()[::-1]
    return result


def make_impulse(rate=RATE, seconds=0.5):
    """Return an impulse between two 1e-12 samples that delimit it in a recording."""
    samples = np.zeros((round(seconds * rate), 1), np.float32)
    samples[len(samples) // 4] = 0.1
    samples[[0, -1]] = 1e-12
    return Audio(samples, rate)


def measure_response_db(output, source, frequencies_hz):
    """Return the gain from `source` to the first channel of `output` at each frequency."""
    waves = np.exp(
        -2j * np.pi * np.outer(frequencies_hz, np.arange(source.frame_count)) / source.rate
    )
    return 20 * np.log10(np.abs(waves @ output[:, 0]) / np.abs(waves @ source.samples[:, 0]))


def record_output(card, player, action):
    """Return the recording of `action`, retrying if CPU load caused a dropout."""
    for _ in range(4):
        start_frame = card.frames()
        player.reset_counts()
        action()
        wait_until(lambda: player.status().tag is None)
        recording = trim_silence(card.read_recording(start_frame))
        if not player.status().dropouts:
            return recording
    raise AssertionError("every attempt had a dropout")


def play_and_record(card, player, audio, gain_db=0.0, routing=None):
    clip = player.clip(audio, gain_db, routing)
    return record_output(card, player, lambda: player.play(clip, tag=1))
