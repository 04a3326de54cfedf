"""Rating statistics: means, quartiles, and cluster-robust intervals over subjects."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from earmark.analysis.data.answers import UNBOUNDED, Question, Ratings
from earmark.analysis.data.columns import group_rows
from earmark.analysis.statistics.design import cross_codes
from earmark.analysis.statistics.estimate import MAX_TESTED_ITEMS, Estimate, ProgrammeVariance
from earmark.analysis.statistics.means import estimate_mean
from earmark.model.arrays import Floats, Ints, compute_difference_variances
from earmark.model.group.terms import sum_by_index


@dataclass(frozen=True)
class Distribution:
    """One item's ratings.

    `ci95` is the CI half-width for independent ratings, as many papers give.
    """

    count: int
    sd: float | None
    ci95: float | None
    minimum: float
    q1: float
    median: float
    q3: float
    maximum: float


def estimate_mean_ratings(question: Question) -> Estimate:
    """Return arithmetic means, with a covariance that is cluster-robust by subject.

    An item with a single rater uses the variance of its ratings instead.
    """
    ratings, item_count = question.ratings, len(question.items)
    count = np.bincount(ratings.item, minlength=item_count)
    mean = sum_by_index(ratings.item, ratings.value, item_count) / count
    residuals = (ratings.value - mean[ratings.item]) / count[ratings.item]
    covariance = _compute_sandwich(residuals, ratings.subject, ratings.item)
    rater_counts = np.bincount(np.unique(ratings.subject * item_count + ratings.item) % item_count)
    single_rater = np.flatnonzero(rater_counts == 1)
    covariance[single_rater, single_rater] = sum_by_index(ratings.item, residuals**2, item_count)[
        single_rater
    ]
    sample_sizes = np.where(rater_counts > 1, rater_counts, count).astype(float)
    bessel_factor = np.sqrt(sample_sizes / np.maximum(sample_sizes - 1, 1))
    covariance *= np.outer(bessel_factor, bessel_factor)
    single_rating = np.flatnonzero(count == 1)
    covariance[single_rating, single_rating] = ratings.value.var()
    covariance += np.diag(_compute_variance_deficit(covariance, ratings.value, sample_sizes))
    bounds = question.scale.bounds if question.scale else UNBOUNDED
    dof = np.maximum(sample_sizes - 1, 1)
    programme_variance = None
    if len(question.get_programme_codes()) > 1 and item_count <= MAX_TESTED_ITEMS:
        programme_variance = _estimate_programme_variance(ratings, residuals, covariance)
    return Estimate(question.items, mean, covariance, dof, None, bounds, programme_variance)


def has_unequal_repeats(ratings: Ratings) -> bool:
    """Return whether most subjects rated some stimuli more often than others that they rated.

    Adaptive trials do so depending on the ratings, which biases the arithmetic means.
    """
    stimuli = cross_codes(ratings.subject, ratings.programme, ratings.item)
    repeats = np.bincount(stimuli)[stimuli]
    if not np.ptp(repeats):
        return False
    is_unequal = [np.ptp(repeats[rows]) > 0 for rows in group_rows(ratings.subject)]
    return len(is_unequal) > 1 and bool(np.mean(is_unequal) > 0.5)


def _estimate_programme_variance(
    ratings: Ratings, residuals: Floats, subject_covariance: Floats
) -> ProgrammeVariance:
    """Cluster by subject and by programme (Cameron, Gelbach and Miller, 2011).

    In a complete design, the small-sample factors give a pair's difference exactly the variance
    (MS subject + MS programme - MS residual) / (subjects * programmes).
    """
    count = np.bincount(ratings.item)

    def sum_clusters(clusters: Ints) -> tuple[Floats, Floats]:
        """Return the sandwich estimate, and the part of the variance that centring removes."""
        weights = sparse.csr_array((1 / count[ratings.item], (clusters, ratings.item)))
        return _compute_sandwich(residuals, clusters, ratings.item), weights.power(2).sum(axis=0)

    def compute_pair_variances(sandwich: Floats, leverage: Floats) -> Floats:
        factor = np.maximum(1 - leverage, 1e-3) ** -0.5
        return compute_difference_variances(sandwich * np.outer(factor, factor))

    units = cross_codes(ratings.subject, ratings.programme)
    sandwiches, leverages = zip(
        *map(sum_clusters, (ratings.subject, ratings.programme, units)), strict=True
    )
    total = compute_pair_variances(
        sandwiches[0] + sandwiches[1] - sandwiches[2], leverages[0] + leverages[1] - leverages[2]
    )
    programme_dof = (1 / leverages[1] - 1).round(6)
    programme_dof = np.where(programme_dof > 0, np.maximum(programme_dof, 1), 0)
    return ProgrammeVariance(
        compute_pair_variances(sandwiches[1], leverages[1]),
        np.maximum(total - compute_difference_variances(subject_covariance), 0),
        np.minimum.outer(programme_dof, programme_dof),
    )


def _compute_sandwich(residuals: Floats, clusters: Ints, items: Ints) -> Floats:
    """Return the sum over `clusters` of the outer product of their residuals, summed by item."""
    influence = sparse.csr_array((residuals, (clusters, items)))
    sandwich: Floats = (influence.T @ influence).toarray()
    return sandwich


def _compute_variance_deficit(covariance: Floats, values: Floats, sample_sizes: Floats) -> Floats:
    """Return the variance to add so that each mean and difference has at least rounding error.

    On a coarse scale a few subjects often give an identical difference, whose t would be infinite.
    """
    step = np.diff(np.unique(values)).min(initial=1)
    pair_variances = compute_difference_variances(covariance)
    np.fill_diagonal(pair_variances, 2 * covariance.diagonal())
    deficit: Floats = np.maximum(step**2 / 12 / sample_sizes - pair_variances.min(axis=1) / 2, 0)
    return deficit


def describe_ratings(question: Question) -> dict[str, Distribution]:
    ratings = question.ratings
    return {
        question.items[ratings.item[rows[0]]]: _describe_values(ratings.value[rows])
        for rows in group_rows(ratings.item)
    }


def _describe_values(values: Floats) -> Distribution:
    sample, quartiles = estimate_mean(values), np.percentile(values, [0, 25, 50, 75, 100])
    sd, ci95 = (sample.sd, sample.high - sample.mean) if len(values) > 1 else (None, None)
    return Distribution(len(values), sd, ci95, *quartiles.tolist())
