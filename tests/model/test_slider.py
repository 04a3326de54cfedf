"""The slider likelihood, against its generative definition."""

import numpy as np
import pytest
from scipy.special import ndtr

from earmark.model.likelihoods.slider import SignedMagnitudeSlider


@pytest.mark.parametrize(
    "parameters", [(0.4, 1, 6), (0.05, 1, 100), (2, 1, 6), (0.4, 0.2, 0.3), (0.3, 1.8, 10)]
)
@pytest.mark.parametrize(("mean", "variance"), [(0.0, 4.0), (3.0, 0.0), (-6.0, 0.5)])
def test_distribution_matches_sampled_responses(parameters, mean, variance):
    gain, exponent, precision = parameters
    rng = np.random.default_rng(0)
    percepts = rng.normal(mean, np.sqrt(2 + variance), 100_000)
    magnitudes = np.abs(percepts) * rng.lognormal(
        0, np.hypot(precision**-0.5, 0.15 / exponent), len(percepts)
    )
    samples = ndtr(np.sign(percepts) * gain * 1.5 * (magnitudes / 1.5) ** exponent)
    y = (np.arange(1000) + 0.5) / 1000
    terms = SignedMagnitudeSlider(*parameters).compute_log_normalizer(
        y, np.full(1000, mean), np.full(1000, variance)
    )
    expected = np.histogram(samples, 10, (0, 1))[0] / len(samples)
    actual = np.exp(terms.log_density).reshape(10, -1).sum(axis=1) / 1000
    assert actual == pytest.approx(expected, abs=0.025)


def test_gain_may_differ_by_row():
    y, t, gains = np.array([0.2, 0.9, 1.0]), np.array([0.5, 1.0, 2.0]), np.array([0.2, 0.5, 1.0])
    expected = [SignedMagnitudeSlider(g).compute_log_density(y, t)[i] for i, g in enumerate(gains)]
    assert SignedMagnitudeSlider(gains).compute_log_density(y, t) == pytest.approx(expected)
