"""Array types, and the standard normal distribution on arrays."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy import special

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Bools = NDArray[np.bool_]

cdf: Callable[[Floats], Floats] = special.ndtr
log_cdf: Callable[[Floats], Floats] = special.log_ndtr
quantile: Callable[[Floats], Floats] = special.ndtri

_LOG_SQRT_TWO_PI = math.log(2 * math.pi) / 2


def log_pdf(z: Floats) -> Floats:
    return -0.5 * z * z - _LOG_SQRT_TWO_PI


def pdf(z: Floats) -> Floats:
    return np.exp(log_pdf(z))


def log_cdf_difference(low: Floats, high: Floats) -> Floats:
    """Return log(Phi(high) - Phi(low)), accurate in both tails."""
    mirrored = low + high > 0
    upper = log_cdf(np.where(mirrored, -low, high))
    lower = log_cdf(np.where(mirrored, -high, low))
    return upper + np.log(np.maximum(-np.expm1(lower - upper), 1e-300))


def compute_difference_variances(covariance: Floats) -> Floats:
    """Return Var(f_i - f_j) for all i and j, shape (n, n), floored at 1e-12."""
    variance = covariance.diagonal()
    return np.maximum(variance[:, None] + variance - 2 * covariance, 1e-12)
