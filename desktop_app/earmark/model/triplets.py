"""Metric learning and embedding from odd-one-out triplets."""

import numpy as np
from scipy.special import chdtrc

from earmark.model.arrays import Floats, Ints
from earmark.model.likelihoods.ranking import PlackettLuce
from earmark.model.optimize import maximize_objective

MAX_EMBEDDED_ITEMS = 500
_ALPHA = 0.05
_EMBEDDING_RIDGE = 0.5
_EMBEDDING_CHOICE = PlackettLuce(rank_count=1, slope=1.0, lapse=0.02)
_LEFT, _RIGHT = [1, 0, 0], [2, 2, 1]  # for each member of a triplet, the other two


def fit_distance_weights(
    features: Floats, triplets: Ints, count: Floats, ridge: float = 0.1
) -> Floats:
    """Return the MAP weights w ≥ 0, shape (features,), of the distance D(j, k) = Σ w (x_j - x_k)².

    Each row of `triplets` (rows, 3) lists the odd item first and occurs `count` times. The
    probability that an item is odd is proportional to exp(-D) between the other two. The weights
    are zero unless a likelihood-ratio test shows that they predict better than chance.
    """
    squared_differences = (features[triplets[:, _LEFT]] - features[triplets[:, _RIGHT]]) ** 2
    choice = PlackettLuce(rank_count=1, slope=1.0)

    def compute_objective(weights: Floats) -> tuple[float, Floats]:
        terms = choice.compute_derivatives(-squared_differences @ weights)
        gradient = (
            -np.einsum("n,ni,nij->j", count, terms.gradient, squared_differences) - ridge * weights
        )
        return float(count @ terms.log_density - ridge * weights @ weights / 2), gradient

    zeros = np.zeros(features.shape[1])
    weights = maximize_objective(
        compute_objective,
        zeros,
        zeros,
        zeros + np.inf,
        scale=zeros + 1,
        tolerance=1e-7,
        max_evaluations=300,
    )
    gain = compute_objective(weights)[0] - compute_objective(zeros)[0]
    return weights if chdtrc(len(weights), 2 * max(gain, 0)) < _ALPHA else zeros


def compute_odd_logits(coordinates: Floats, triplets: Ints) -> Floats:
    """Return -D for each member of each triplet: (..., rows, 3), given (..., items, 2)."""
    differences = coordinates[..., triplets[:, _LEFT], :] - coordinates[..., triplets[:, _RIGHT], :]
    logits: Floats = -np.vecdot(differences, differences)
    return logits


def compute_embedding_covariances(coordinates: Floats, triplets: Ints, count: Floats) -> Floats:
    """Return each item's Gauss-Newton posterior covariance (items, 2, 2), given the others."""
    terms = _EMBEDDING_CHOICE.compute_derivatives(compute_odd_logits(coordinates, triplets))
    differences = coordinates[triplets[:, _LEFT]] - coordinates[triplets[:, _RIGHT]]
    # The derivative of each logit in each member's coordinates: (rows, member, logit, 2).
    jacobians = 2 * (np.eye(3)[:, _RIGHT] - np.eye(3)[:, _LEFT])[..., None] * differences[:, None]
    curvatures = (count[:, None, None] * terms.curvature)[:, None]
    precisions = np.tile(_EMBEDDING_RIDGE * np.eye(2), (len(coordinates), 1, 1))
    np.add.at(precisions, triplets, jacobians.mT @ curvatures @ jacobians)
    return np.linalg.inv(precisions)


def fit_embedding(item_count: int, triplets: Ints, count: Floats) -> Floats:
    """Return the MAP coordinates (item_count, 2) whose squared distance is that D."""
    left, right, ridge = triplets[:, _LEFT], triplets[:, _RIGHT], _EMBEDDING_RIDGE

    def compute_objective(flat: Floats) -> tuple[float, Floats]:
        x = flat.reshape(item_count, 2)
        differences = x[left] - x[right]
        terms = _EMBEDDING_CHOICE.compute_derivatives(-(differences**2).sum(axis=2))
        pair_gradient = -2 * (count[:, None] * terms.gradient)[:, :, None] * differences
        gradient = -ridge * x
        np.add.at(gradient, left, pair_gradient)
        np.add.at(gradient, right, -pair_gradient)
        return float(count @ terms.log_density - ridge * flat @ flat / 2), gradient.ravel()

    # The origin is a saddle point; start along its two directions of steepest ascent.
    laplacian = np.zeros((item_count, item_count))
    np.add.at(laplacian, (left, right), count[:, None] * [2.0, -1.0, -1.0])
    laplacian += laplacian.T
    laplacian -= np.diag(laplacian.sum(axis=1))
    axes = np.linalg.eigh(laplacian).eigenvectors[:, :-3:-1] * item_count**0.5 / 2
    start = (axes * np.where(axes[0] < 0, -1, 1)).ravel()
    unbounded = np.full(len(start), np.inf)
    optimum = maximize_objective(
        compute_objective,
        start,
        -unbounded,
        unbounded,
        scale=np.full(len(start), 0.3),
        tolerance=1e-3,
        max_evaluations=100,
    )
    return optimum.reshape(item_count, 2)
