"""Information-theoretic acquisition functions: BALD, latent entropy and response entropy."""

import numpy as np

from earmark.learning.selectors.context import SelectionContext
from earmark.learning.selectors.shortlist import Shortlist, select_trial_greedily
from earmark.model.arrays import Floats, pdf
from earmark.model.likelihoods.base import Likelihood

_QUADRATURE_CANDIDATE_COUNT = 64
_NODES = np.linspace(-4.5, 4.5, 41)


def select_by_bald(context: SelectionContext) -> Floats:
    """Maximise the mutual information of the response and the scores (Houlsby et al., 2011)."""
    return select_trial_greedily(context, _compute_bald)


def compute_mutual_information(likelihood: Likelihood, mean: Floats, variance: Floats) -> Floats:
    """Return H[y] - E H[y | t] in bits, for t ~ N(mean, variance), by quadrature."""
    y, widths = likelihood.get_outcomes()
    t = mean[:, None] + np.sqrt(variance)[:, None] * _NODES
    conditional = widths * np.exp(likelihood.compute_log_density(y, t[:, :, None])) + 1e-300
    conditional /= conditional.sum(axis=2, keepdims=True)
    weights = pdf(_NODES) / pdf(_NODES).sum()
    marginal = np.einsum("j,ijk->ik", weights, conditional)
    bits: Floats = (conditional * np.log2(conditional / marginal[:, None])).sum(axis=2) @ weights
    return bits


def _compute_bald(shortlist: Shortlist) -> Floats:
    """Rank by relative variance reduction, then evaluate the best candidates by quadrature."""
    likelihood = shortlist.context.likelihood
    mean = shortlist.t_mean
    variance = shortlist.t_variance
    approximate = likelihood.estimate_gain(mean, variance) * variance
    if shortlist.context.paired:
        approximate *= shortlist.allowed_pairs
    jitter = 1 + 1e-7 * shortlist.context.rng.random(approximate.shape)
    best = np.argsort(approximate * jitter, axis=None)[-_QUADRATURE_CANDIDATE_COUNT:]
    values = 1e-6 * approximate
    values.flat[best] += compute_mutual_information(
        likelihood, mean.flat[best], variance.flat[best]
    )
    return values


def select_by_entropy(context: SelectionContext) -> Floats:
    return select_trial_greedily(context, _compute_generalized_variance)


def _compute_generalized_variance(shortlist: Shortlist) -> Floats:
    """Return each score's variance, or the determinant of each pair's covariance."""
    if not shortlist.context.paired:
        return shortlist.t_variance
    variance = shortlist.covariance.diagonal()
    return np.outer(variance, variance) - shortlist.covariance**2


def select_by_response_entropy(context: SelectionContext) -> Floats:
    """Select the least predictable response. This repeatedly selects true ties."""
    return select_trial_greedily(context, _compute_response_uncertainty)


def _compute_response_uncertainty(shortlist: Shortlist) -> Floats:
    """Return a monotonic function of the entropy of a Bernoulli(Phi(z)) response."""
    noise = 2 if shortlist.context.paired else 1
    return pdf(shortlist.t_mean / (noise + shortlist.t_variance) ** 0.5)
