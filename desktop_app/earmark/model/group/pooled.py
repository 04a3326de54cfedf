"""MAP scores by Newton's method, with all answers pooled as if from one subject.

This is the classical fit, and it scales to a million answers.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse

from earmark.model.arrays import Floats, quantile
from earmark.model.blocks import ContrastBlock
from earmark.model.group.hyperparameters import (
    PRIOR_SCORE_SD,
    update_likelihood_parameters,
    update_variance,
)
from earmark.model.group.terms import GaussianSites, LikelihoodTerm, sum_by_index, sum_sites
from earmark.model.parameters import Hyperparameters

_MAX_ITERATIONS = 100
_FLAT_VARIANCE = 1e6  # only constrains the mean score, which pairs do not identify


@dataclass(frozen=True, eq=False)
class GroupPosterior:
    mean: Floats
    covariance: Floats
    prior_variance: float
    parameters: dict[str, float]  # of the likelihoods


@dataclass(frozen=True, eq=False)
class SubjectGradients:
    """Gradient and diagonal curvature of each subject's log likelihood, shape (subjects, items)."""

    gradient: sparse.csr_array
    information: sparse.csr_array


def fit_pooled(
    terms: Sequence[LikelihoodTerm], item_count: int, *, flat: bool = False
) -> GroupPosterior:
    """With `flat`, return the maximum-likelihood scores, which must exist."""
    parameters: dict[str, float] = {}
    variance = _FLAT_VARIANCE if flat else PRIOR_SCORE_SD**2
    scores = _initialize_scores(terms, item_count)
    log_likelihood, sites = _evaluate_likelihood(terms, parameters, scores)
    for _ in range(_MAX_ITERATIONS):
        precision, gradient = sum_sites(terms, sites, item_count)
        effective_dof = np.sum(precision.diagonal() / (precision.diagonal() + 1 / variance))
        if not flat:
            variance = update_variance(
                float(scores @ scores), effective_dof * (1 - 1 / item_count), PRIOR_SCORE_SD
            )
        precision.flat[:: item_count + 1] += 1 / variance
        gradient -= scores / variance
        factor, _ = linalg.cho_factor(precision.T, lower=True, overwrite_a=True, check_finite=False)
        step = linalg.cho_solve((factor, True), gradient, check_finite=False)
        parameter_change = sum(_update_parameters(term, parameters, scores) for term in terms)
        # Convergence is quadratic, so the final step needs no line search.
        if step @ gradient < (1e-8 if flat else 0.01 * item_count) and parameter_change < (
            1e-5 if flat else 1e-3
        ):
            scores = scores + step
            break
        if parameter_change:
            log_likelihood, _ = _evaluate_likelihood(terms, parameters, scores)
        objective = log_likelihood - scores @ scores / (2 * variance)
        for _ in range(20):
            candidate = scores + step
            log_likelihood, sites = _evaluate_likelihood(terms, parameters, candidate)
            if log_likelihood - candidate @ candidate / (2 * variance) >= objective - 1e-9:
                break
            step /= 2
        scores = candidate
    lower = np.tril(linalg.lapack.dpotri(factor, lower=True, overwrite_c=True)[0])
    return GroupPosterior(scores, lower + np.tril(lower, -1).T, variance, parameters)


def compute_subject_gradients(
    terms: Sequence[LikelihoodTerm], posterior: GroupPosterior, subject_count: int
) -> SubjectGradients:
    """The `owner` of each of `terms` must hold subject indices."""
    shape = subject_count, len(posterior.mean)
    gradient, information = sparse.csr_array(shape), sparse.csr_array(shape)
    for term, site in zip(
        terms, _evaluate_likelihood(terms, posterior.parameters, posterior.mean)[1], strict=True
    ):
        for items, (curvature, item_gradient) in zip(
            term.block.index.T, site.iter_diagonal_terms(term.block), strict=True
        ):
            gradient += sparse.csr_array((item_gradient, (term.owner, items)), shape)
            information += sparse.csr_array((curvature, (term.owner, items)), shape)
    return SubjectGradients(gradient, information)


def _initialize_scores(terms: Sequence[LikelihoodTerm], item_count: int) -> Floats:
    """Return the scores that reproduce each item's win rate against random opponents."""
    net_wins, comparison_counts = np.zeros(item_count), np.ones(item_count)
    for block in (term.block for term in terms):
        if isinstance(block, ContrastBlock) and not block.family.parameters:
            for sign, items in zip((-1, 1), block.index.T, strict=False):
                net_wins += sign * sum_by_index(items, block.count * block.y, item_count)
                comparison_counts += sum_by_index(items, block.count, item_count)
    z = quantile((1 + net_wins / comparison_counts) / 2)
    scores: Floats = z * np.sqrt(2 / max(1 - z.var(), 0.2))
    return scores


def _compute_contrast(block: ContrastBlock, scores: Floats) -> Floats:
    contrast = np.zeros(len(block.index))
    for sign, items in zip(block.signs, block.index.T, strict=True):
        contrast += (sign * scores).take(items)
    return contrast


def _evaluate_likelihood(
    terms: Sequence[LikelihoodTerm], parameters: Hyperparameters, scores: Floats
) -> tuple[float, list[GaussianSites]]:
    """Return the log likelihood, and each row's curvature and gradient."""
    log_likelihood, sites = 0.0, []
    for term in terms:
        block = term.block
        if isinstance(block, ContrastBlock):
            derivatives = block.family.make_likelihood(parameters).compute_derivatives(
                block.y, _compute_contrast(block, scores)
            )
            sites.append(GaussianSites(np.maximum(derivatives.curvature, 0), derivatives.gradient))
        else:
            derivatives = block.compute_derivatives(parameters, scores[block.index])
            sites.append(GaussianSites(derivatives.curvature, derivatives.gradient))
        log_likelihood += float(block.count @ derivatives.log_density)
    return log_likelihood, sites


def _update_parameters(term: LikelihoodTerm, parameters: dict[str, float], scores: Floats) -> float:
    block = term.block
    if not isinstance(block, ContrastBlock) or not block.family.parameters:
        return 0.0
    contrast = _compute_contrast(block, scores)
    return update_likelihood_parameters(
        block, parameters, lambda likelihood: likelihood.compute_log_density(block.y, contrast)
    )
