"""Posterior means and standard deviations of centred scores."""

import math
from collections.abc import Callable

import numpy as np

from earmark.model.arrays import Floats
from earmark.model.hyperparameters import SCALE_UNCERTAINTY
from earmark.model.posterior import Posterior

_MAX_REFERENCE_POINTS = 512
_MAX_EAGER_SD_POINTS = 4000


class Scores:
    """Posterior `mean` and `sd` of the scores, each of shape (stimuli,).

    In these units a is chosen over b with probability Phi((a - b) / √2).
    """

    def __init__(self, mean: Floats, sd: Floats | Callable[[], Floats]) -> None:
        self.mean, self._sd = mean, sd

    @property
    def sd(self) -> Floats:
        if callable(self._sd):
            self._sd = self._sd()
        return self._sd

    def __repr__(self) -> str:
        return f"Scores(mean={self.mean!r}, sd={self.sd!r})"


def compute_centred_scores(
    posterior: Posterior, points: Floats, reference_points: Floats
) -> Scores:
    """Return the scores of `points` minus the average score of `reference_points`."""
    mean = posterior.predict_mean(points)
    mean = (
        mean
        - (mean if reference_points is points else posterior.predict_mean(reference_points)).mean()
    )

    def compute_sd() -> Floats:
        return _add_scale_uncertainty(
            posterior, mean, compute_centred_variance(posterior, points, reference_points)
        )

    # A library search reads only the means, so the costlier SDs are deferred.
    return Scores(mean, compute_sd if len(points) > _MAX_EAGER_SD_POINTS else compute_sd())


def compute_contrast_sd(posterior: Posterior, points: Floats, weights: Floats) -> Floats:
    """Return the SD of each contrast; the rows of `weights` (..., len(points)) sum to zero."""
    mean, covariance = posterior.predict_joint(points)
    variance = np.maximum(((weights @ covariance) * weights).sum(axis=-1), 0)
    return _add_scale_uncertainty(posterior, weights @ mean, variance)


def _add_scale_uncertainty(posterior: Posterior, mean: Floats, variance: Floats) -> Floats:
    """Return the SD of a score that is multiplied by a log-normal factor c.

    The term of `mean` is the mean squared error. That of `variance` is fitted to the 90% interval
    of a normal times c; its variance, with exp(2 log_variance), would give a wider one.
    """
    log_variance = SCALE_UNCERTAINTY.get_value(posterior.hyperparameters) ** 2
    squared_error = math.expm1(2 * log_variance) - 2 * math.expm1(log_variance / 2)  # E (c - 1)²
    return np.sqrt(math.exp(1.6 * log_variance) * variance + squared_error * mean**2)


def compute_centred_variance(
    posterior: Posterior, points: Floats, reference_points: Floats
) -> Floats:
    """Return Var(score - average score); comparisons do not identify the common level."""
    if reference_points is points and len(points) <= _MAX_REFERENCE_POINTS:
        covariance = posterior.predict_covariance(points, points)
        variance, cross_covariance = covariance.diagonal(), covariance.mean(axis=1)
        average_variance = cross_covariance.mean()
    else:
        # An evenly spaced subsample approximates the average over all reference points.
        anchors = reference_points[:: -(-len(reference_points) // _MAX_REFERENCE_POINTS)]
        variance = posterior.predict_variance(points)
        cross_covariance = posterior.predict_average_covariance(points, anchors)
        average_variance = posterior.predict_average_covariance(anchors, anchors).mean()
    variances: Floats = np.maximum(variance - 2 * cross_covariance + average_variance, 0)
    return variances
