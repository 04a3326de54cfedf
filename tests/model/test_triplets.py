import numpy as np
import pytest
from scipy.spatial.distance import pdist
from scipy.special import rel_entr, softmax

from earmark.model.triplets import (
    compute_embedding_covariances,
    compute_odd_logits,
    fit_distance_weights,
    fit_embedding,
)


def simulate_triplets(coordinates, count):
    """Return `count` simulated triplets of indices, with the odd one out first."""
    rng = np.random.default_rng(0)
    triplets = np.array([rng.choice(len(coordinates), 3, replace=False) for _ in range(count)])
    other_pair_distances = (
        (coordinates[triplets[:, [1, 0, 0]]] - coordinates[triplets[:, [2, 2, 1]]]) ** 2
    ).sum(axis=2)
    odd = (rng.gumbel(size=other_pair_distances.shape) - other_pair_distances).argmax(axis=1)
    return np.take_along_axis(triplets, (odd[:, None] + np.arange(3)) % 3, axis=1)


def test_fit_distance_weights_recovers_true_weights():
    features, weights = np.random.default_rng(1).normal(size=(30, 4)), np.array([1.5, 0, 0.5, 0])
    actual = fit_distance_weights(
        features, simulate_triplets(features * weights**0.5, 3000), np.ones(3000)
    )
    assert actual == pytest.approx(weights, abs=0.15)
    assert actual.min() >= 0


def test_fit_embedding_recovers_pairwise_distances():
    coordinates = np.random.default_rng(2).normal(size=(12, 2))
    actual = fit_embedding(12, simulate_triplets(coordinates, 400), np.ones(400))
    assert np.corrcoef(pdist(actual), pdist(coordinates))[0, 1] > 0.9


def test_embedding_covariance_inverts_the_expected_curvature():
    coordinates = np.random.default_rng(0).normal(size=(4, 2)) / 2
    triplets = np.array([[0, 1, 2], [3, 0, 1], [2, 3, 0]])
    reference = softmax(compute_odd_logits(coordinates, triplets), axis=1)

    def compute_divergence(step):
        shifted = coordinates + np.outer([1, 0, 0, 0], step)
        return rel_entr(reference, softmax(compute_odd_logits(shifted, triplets), axis=1)).sum()

    covariance = compute_embedding_covariances(coordinates, triplets, np.ones(3))[0]
    information = np.linalg.inv(covariance) - 0.5 * np.eye(2)
    for step in 1e-3 * np.array([[1, 0], [0, 1], [1, -1]]):
        assert step @ information @ step / 2 == pytest.approx(compute_divergence(step), rel=0.1)
