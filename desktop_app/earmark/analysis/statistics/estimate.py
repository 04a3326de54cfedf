"""Score estimates with their covariance, and pairwise difference tests."""

from dataclasses import asdict, dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import fdtri, stdtr, stdtrit

from earmark.analysis.data.answers import UNBOUNDED
from earmark.model.arrays import Floats, Ints, compute_difference_variances

NORMAL_DOF = 1e6
"""Degrees of freedom at which Student's t distribution is effectively normal."""

_SHARE_SHRINKAGE = 0.25  # without it, false positives reach 9% with four programmes
SIGNIFICANCE_LEVEL = 0.05
MAX_TESTED_ITEMS = 100
"""Above this count, the pairs of items are not tested."""


@dataclass(frozen=True)
class IntervalTest:
    low: float
    high: float
    p: float
    p_holm: float


@dataclass(frozen=True)
class Difference:
    """`p_holm` is adjusted over all pairs; `low` and `high` are simultaneous 95% CI bounds.

    They hold for the tested programmes, and `across_programmes` with programmes as a sample too.
    """

    better: str
    worse: str
    difference: float
    low: float
    high: float
    p: float
    p_holm: float
    across_programmes: IntervalTest | None = None


@dataclass(frozen=True, eq=False)
class ProgrammeVariance:
    """What sampling the programmes adds to each pair's difference, each of shape (items, items)."""

    between: Floats  # the variance of the mean, from the variation between programmes alone
    excess: Floats  # the part of it that the variance between subjects does not already contain
    degrees_of_freedom: Floats

    def scale_by(self, factor: float) -> ProgrammeVariance:
        return replace(self, between=factor**2 * self.between, excess=factor**2 * self.excess)


class SamplingError(NamedTuple):
    """The standard errors of several pairs' differences, and their degrees of freedom."""

    standard_error: Floats
    degrees_of_freedom: Floats


@dataclass(frozen=True, eq=False)
class Estimate:
    """Scores of shape (items,), with t-distributed errors whose scale matrix is `covariance`."""

    items: tuple[str, ...]
    mean: Floats
    covariance: Floats
    degrees_of_freedom: Floats
    components: Ints | None = None  # each item's connected component, if there are several
    bounds: tuple[float, float] = UNBOUNDED  # scale limits, to which intervals are clipped
    programme_variance: ProgrammeVariance | None = None

    @property
    def standard_error(self) -> Floats:
        dof = np.maximum(self.degrees_of_freedom, 3)
        sd: Floats = np.sqrt(self.covariance.diagonal() * dof / (dof - 2))
        return sd

    @property
    def margin(self) -> Floats:
        """Half-width of each 95% CI."""
        margin: Floats = stdtrit(self.degrees_of_freedom, 0.975) * np.sqrt(
            self.covariance.diagonal()
        )
        return margin

    @property
    def region_radius(self) -> Floats:
        """Semi-axis of each item's joint 95% confidence ellipse with an independent estimate."""
        squared_radius = 2 * fdtri(2, self.degrees_of_freedom, 0.95)
        radius: Floats = np.sqrt(squared_radius * self.covariance.diagonal())
        return radius

    @property
    def interval(self) -> Floats:
        """Lower and upper 95% CI bounds, shape (2, items)."""
        interval: Floats = np.clip([self.mean - self.margin, self.mean + self.margin], *self.bounds)
        return interval

    def scale_by(self, factor: float) -> Estimate:
        return replace(
            self,
            mean=factor * self.mean,
            covariance=factor**2 * self.covariance,
            programme_variance=self.programme_variance and self.programme_variance.scale_by(factor),
        )

    def rank_items(self) -> list[int]:
        order: list[int] = np.argsort(-self.mean, kind="stable").tolist()
        return order

    def tabulate_scores(self) -> dict[str, tuple[float, float, float, float]]:
        """Return each item's mean, SE and 95% CI bounds, by descending mean."""
        mean, se = self.mean.tolist(), self.standard_error.tolist()
        low, high = self.interval.tolist()
        return {self.items[i]: (mean[i], se[i], low[i], high[i]) for i in self.rank_items()}

    def list_pairs(self) -> tuple[Ints, Ints]:
        """Return the indices of the better and the worse item of every connected pair."""
        order = np.array(self.rank_items(), np.intp)
        better, worse = order[np.array(np.triu_indices(len(order), 1))]
        if self.components is None:
            return better, worse
        connected = self.components[better] == self.components[worse]
        return better[connected], worse[connected]

    def compute_sampling_errors(
        self, first: Ints, second: Ints
    ) -> tuple[SamplingError, SamplingError]:
        """Return the errors of differences on the tested programmes, and across programmes.

        The latter is a quasi-F test (Clark, 1973), and NaN for a pair with under two programmes.
        """
        variance = compute_difference_variances(self.covariance)[first, second]
        dof = np.minimum(self.degrees_of_freedom[first], self.degrees_of_freedom[second])
        within = SamplingError(np.sqrt(variance), dof)
        if (programmes := self.programme_variance) is None or not len(first):
            return within, SamplingError(np.nan * dof, np.nan * dof)
        programme_dof = programmes.degrees_of_freedom[first, second]
        programme_dof = np.where(programme_dof >= 1, programme_dof, np.nan)
        between = programmes.between[first, second]
        total = np.maximum(variance + programmes.excess[first, second], between)
        # A pair whose programmes agree by chance would get both a small error and many degrees of
        # freedom, so a small share of variance between programmes is shrunk to the mean pair's.
        share = between / total
        share += _SHARE_SHRINKAGE * np.maximum(between.mean() / total.mean() - share, 0)
        total_dof = 1 / (share**2 / programme_dof + (variance / total) ** 2 / dof)
        total_dof = np.clip(total_dof, np.minimum(programme_dof, dof), dof)
        return within, SamplingError(np.sqrt(total), total_dof)

    def compute_differences(self) -> list[Difference]:
        """Test every connected pair, with Holm-adjusted p-values and Bonferroni intervals."""
        better, worse = self.list_pairs()
        difference = self.mean[better] - self.mean[worse]
        span = self.bounds[1] - self.bounds[0]

        def run_t_tests(error: SamplingError) -> list[IntervalTest | None]:
            standard_error, dof = error
            p = 2 * stdtr(dof, -difference / standard_error)
            test_count = max(np.isfinite(p).sum(), 1)
            margin = stdtrit(dof, 1 - SIGNIFICANCE_LEVEL / 2 / test_count) * standard_error
            low, high = np.clip([difference - margin, difference + margin], -span, span)
            return collect_tests(low, high, p)

        within, across = map(run_t_tests, self.compute_sampling_errors(better, worse))
        return [
            Difference(
                self.items[i], self.items[j], value, **asdict(test), across_programmes=general
            )
            for i, j, value, test, general in zip(
                better, worse, difference.tolist(), within, across, strict=True
            )
            if test
        ]


def collect_tests(low: Floats, high: Floats, p: Floats) -> list[IntervalTest | None]:
    """Apply Holm's correction to one family of tests. A test whose `p` is NaN becomes None."""
    is_tested, p_holm = np.isfinite(p), p.copy()
    p_holm[is_tested] = adjust_holm(p[is_tested])
    rows = np.column_stack([low, high, p, p_holm]).tolist()
    return [IntervalTest(*row) if ok else None for row, ok in zip(rows, is_tested, strict=True)]


def adjust_holm(p: Floats) -> Floats:
    order = np.argsort(p)
    adjusted = np.empty_like(p)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1)


def centre_covariance(covariance: Floats) -> Floats:
    """Return the covariance of x - mean(x), given the covariance of x."""
    row_means = covariance.mean(axis=1)
    result: Floats = covariance - row_means[:, None]
    result -= row_means - row_means.mean()
    return result
