"""Simulated utility functions over gains from -12 to 12 dB, each with a known best score."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from earmark import Box
from earmark.learning.listeners import SimulatedListener
from earmark.model.kernels.features import make_band_correlation


class Utility(NamedTuple):
    score: Callable  # of an array of gains
    max_score: float
    bands: int

    def make_box(self, step=None, bands=None):
        names = [f"band {band + 1}" for band in range(self.bands)]
        return Box(
            dict.fromkeys(names, (-12, 12)), step and dict.fromkeys(names, step), bands=bands
        )

    def score_setting(self, setting):
        return float(self.score(np.array(list(setting.values()))))

    def compute_regret(self, setting):
        return self.max_score - self.score_setting(setting)

    def make_listener(self, seed, **listener_options):
        return SimulatedListener(self.score_setting, seed=[seed, 1], **listener_options)


def make_distance(ideal):
    """Return the squared Mahalanobis distance from `ideal`, with adjacent bands correlated."""
    metric = np.linalg.inv(make_band_correlation(len(ideal))) / 72
    return lambda gains: (gains - ideal) @ metric @ (gains - ideal)


def make_bowl_at(ideal, depth=1.0):
    q = make_distance(ideal)
    return Utility(lambda gains: -depth * q(gains), 0.0, len(ideal))


def make_bump_at(ideal):
    q = make_distance(ideal)
    return Utility(lambda gains: 6 * np.exp(-q(gains) / 5), 6.0, len(ideal))


def make_bowl(rng, bands=5):
    return make_bowl_at(rng.uniform(-8, 8, bands))


def make_bump(rng, bands=5):
    return make_bump_at(rng.uniform(-8, 8, bands))


def make_edge(rng, bands=5):
    """A bowl with at least half of the ideal gains at an end of their range."""
    ideal, ends = rng.uniform(-12, 12, bands), rng.permutation(bands)[: (bands + 1) // 2]
    ideal[ends] = 12 * np.sign(ideal[ends])
    return make_bowl_at(ideal)


def make_two_peaks(rng, bands=5):
    """Peaks of 6 and 4.5, on opposite sides of the flat setting and half as wide as a bump."""
    first = rng.uniform(4, 10, bands) * rng.choice([-1, 1], bands)
    high, low = make_distance(first), make_distance(rng.uniform(-2, 2, bands) - first)
    width = bands / 2
    return Utility(
        lambda x: max(6 * np.exp(-high(x) / width), 4.5 * np.exp(-low(x) / width)), 6.0, bands
    )


def make_cone(rng, bands=5):
    """A pointed peak anywhere in the box, with log-normal weights on the bands."""
    ideal, weights = rng.uniform(-12, 12, bands), rng.lognormal(0, 0.8, bands) / 5
    return Utility(lambda gains: -np.linalg.norm(weights * (gains - ideal)), 0.0, bands)


def make_slope(rng, bands=5):
    """A linear utility, so the best setting is a corner."""
    weights = rng.normal(0, 0.1, bands)
    return Utility(lambda gains: weights @ gains, 12 * np.abs(weights).sum(), bands)
