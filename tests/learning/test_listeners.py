"""The simulated listener has the same perceptual noise in every response format."""

import numpy as np
import pytest
from scipy.special import ndtr, ndtri

from earmark.learning.listeners import ResponseStyle, SimulatedListener
from earmark.session.simulation.subject import SimulatedSubject

TRUTH = {"a": 0.0, "b": 1.0}


def collect_responses(kind, categories=None, **options):
    listener = SimulatedListener(TRUTH, seed=1, **options)
    return np.array([listener.answer("ab", kind, categories=categories) for _ in range(3000)])


@pytest.mark.parametrize(
    ("kind", "categories", "midpoint"),
    [("choice", None, 0.5), ("degree", None, 0.5), ("graded", 6, 2.5)],
)
def test_paired_formats_favour_the_better_stimulus_equally_often(kind, categories, midpoint):
    responses = collect_responses(kind, categories)
    assert np.mean(responses > midpoint) == pytest.approx(ndtr(1 / np.sqrt(2)), abs=0.025)


def test_ratings_have_perceptual_and_response_noise():
    judged = 2.5 * ndtri(collect_responses("rating", style=ResponseStyle(0.5, 0.3))) / 0.5
    assert judged.mean(axis=0) == pytest.approx([0.3, 1.3], abs=0.07)
    assert judged.std(axis=0) == pytest.approx(np.hypot(1, 0.7), abs=0.05)


def test_precision_gives_beta_sliders_about_the_true_scores():
    responses, mean = collect_responses("degree", precision=10), ndtr(1 / np.sqrt(2))
    assert responses.mean() == pytest.approx(mean, abs=0.01)
    assert responses.var() == pytest.approx(mean * (1 - mean) / 11, rel=0.1)


def test_response_style_is_fixed_within_a_subject():
    first, second = SimulatedSubject(0, 1), SimulatedSubject(0, 2)
    assert first.create_listener(TRUTH, 1).style == first.create_listener(TRUTH, 2).style
    assert first.create_listener(TRUTH, 1).style != second.create_listener(TRUTH, 1).style
