import itertools

import numpy as np
import pytest

from earmark import Box, Learner
from earmark.errors import EarmarkError


def make_box():
    return Box({"mode": (0, 4), "gain": (-1, 1)}, steps={"mode": 1}, categorical=["mode"])


@pytest.mark.parametrize("kernel", [None, "se", "ard", "mahalanobis"])
def test_prior_is_invariant_to_the_order_of_categories(kernel):
    box = make_box()
    prior = box.make_prior(kernel, None)
    original, permuted = (
        box.encode_stimuli([{"mode": m, "gain": g} for m, g in itertools.product(order, (-1, 0.3))])
        for order in (range(5), (2, 0, 4, 1, 3))
    )
    np.testing.assert_allclose(prior.compute_mean({}, original), prior.compute_mean({}, permuted))
    np.testing.assert_allclose(
        prior.compute_covariance({}, original, original),
        prior.compute_covariance({}, permuted, permuted),
        atol=1e-9,
    )


@pytest.mark.parametrize("kernel", [None, "ard"])
def test_search_finds_a_best_category_between_the_two_worst(kernel):
    def compute_score(setting):
        return [1, -2, 0, 3, -2][round(setting["mode"])] - 3 * (setting["gain"] - 0.4) ** 2

    learner = Learner(make_box(), goal="best", kernel=kernel, seed=1)
    for _ in range(20):
        first, second = trial = learner.ask()
        learner.tell(trial, int(compute_score(second) > compute_score(first)))
    assert learner.best()["mode"] == 3
    assert learner.best()["gain"] == pytest.approx(0.4, abs=0.35)


def test_categorical_parameter_requires_evenly_spaced_values():
    with pytest.raises(EarmarkError, match="'mode' is categorical"):
        Box({"mode": (0, 2)}, categorical=["mode"])
