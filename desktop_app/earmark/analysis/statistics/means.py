"""The mean of a normal sample, which may be censored, with its confidence interval."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit
lazy from scipy.optimize import brentq, minimize_scalar

from earmark.model.arrays import Floats, log_cdf

_SEARCH_LIMIT = 10.0  # for values of the order of 1


@dataclass(frozen=True)
class SampleMean:
    """`low` and `high` bound the 95% CI. Each is infinite if the data give no bound."""

    mean: float
    sd: float  # NaN for one value
    low: float
    high: float


def estimate_mean(values: Floats) -> SampleMean:
    """Return the arithmetic mean with Student's interval."""
    mean, count = float(values.mean()), len(values)
    if count == 1:
        return SampleMean(mean, math.nan, -math.inf, math.inf)
    sd = float(values.std(ddof=1))
    margin = float(stdtrit(count - 1, 0.975)) * sd / math.sqrt(count)
    return SampleMean(mean, sd, mean - margin, mean + margin)


def estimate_censored_mean(values: Floats, sides: Floats) -> SampleMean | None:
    """Return the maximum-likelihood (Tobit) mean; None if every value is censored.

    `sides` is 0 for an observed value, 1 if the truth is above the value and -1 if it is below. The
    profile-likelihood interval is calibrated to equal Student's when nothing is censored.
    """
    count, is_observed = len(values), sides == 0
    if not is_observed.any():
        return None
    if is_observed.all():
        return estimate_mean(values)

    def profile_sd(mean: float) -> tuple[float, float]:
        """Return the least deviance at `mean`, and its SD."""

        def compute_deviance(log_sd: float) -> float:
            z = (mean - values) / math.exp(log_sd)
            return float(np.where(is_observed, z**2 + 2 * log_sd, -2 * log_cdf(sides * z)).sum())

        result = minimize_scalar(compute_deviance, bounds=(-7, 5))
        return float(result.fun), math.exp(result.x)

    mean = float(
        minimize_scalar(lambda m: profile_sd(m)[0], bounds=(-_SEARCH_LIMIT, _SEARCH_LIMIT)).x
    )
    deviance, sd = profile_sd(mean)
    critical = deviance + count * math.log1p(stdtrit(count - 1, 0.975) ** 2 / (count - 1))
    low, high = (
        float(brentq(lambda m: profile_sd(m)[0] - critical, mean, limit))
        if profile_sd(limit)[0] > critical
        else limit * math.inf
        for limit in (-2 * _SEARCH_LIMIT, 2 * _SEARCH_LIMIT)
    )
    return SampleMean(mean, sd * math.sqrt(count / (count - 1)), low, high)
