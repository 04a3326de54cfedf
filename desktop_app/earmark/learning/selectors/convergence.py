"""The convergence of a ranking, and trials that test whether the stimuli differ at all."""

import math

import numpy as np
from scipy.special import expit

from earmark.learning.selectors.context import SelectionContext
from earmark.learning.selectors.shortlist import MAX_SHORTLIST_SIZE, Shortlist, find_allowed_pairs
from earmark.model.arrays import Floats, cdf, compute_difference_variances
from earmark.model.hyperparameters import SCALE_UNCERTAINTY

_SCALE_PENALTY = 1 / 3
_NO_DIFFERENCE_ODDS = 9.0
"""The prior odds that all scores are equal. 0.8 takes a Bayes factor of 13.5, and 0.9 of 36."""

MIN_TEST_ANSWERS = 30
_MIN_TEST_PROBABILITY, _TEST_TRIAL_RATE = 0.8, 0.5


def compute_order_probability(context: SelectionContext) -> float:
    """Return P(a random pair from one programme is in the right order), given that they differ."""
    points = context.candidates
    if len(points) > MAX_SHORTLIST_SIZE:
        points = points[context.rng.choice(len(points), MAX_SHORTLIST_SIZE, replace=False)]
    mean, covariance = context.posterior.predict_joint(points)
    pairs = np.triu(find_allowed_pairs(context, points))
    z = abs(mean[:, None] - mean)[pairs] / compute_difference_variances(covariance)[pairs] ** 0.5
    # Stopping at the first high value would select for overestimates of the spread.
    z /= 1 + _SCALE_PENALTY * SCALE_UNCERTAINTY.get_value(context.posterior.hyperparameters)
    return float(cdf(z).mean()) if len(z) else 1.0


def compute_evidence_limit(context: SelectionContext) -> float:
    """Return the highest convergence that the evidence allows: equal scores have no right order."""
    p_difference = expit(context.get_log_bayes_factor() - math.log(_NO_DIFFERENCE_ODDS))
    return float(1 + p_difference) / 2


def is_difference_test_due(context: SelectionContext) -> bool:
    """Return whether to present clearly different stimuli, because only the evidence is lacking.

    The most informative comparisons are near chance, so among many items they look like guesses.
    """
    if not context.tests_difference or len(context.history) < MIN_TEST_ANSWERS:
        return False
    probability = compute_order_probability(context)
    return (
        probability >= _MIN_TEST_PROBABILITY
        and context.rng.random() < _TEST_TRIAL_RATE
        and probability > compute_evidence_limit(context)
    )


def compute_predictability(shortlist: Shortlist) -> Floats:
    """Return each pair's |z|, with a random factor so that the tests use different pairs."""
    z: Floats = abs(shortlist.t_mean) / np.sqrt(2 + shortlist.t_variance)
    return z * shortlist.context.rng.uniform(0.6, 1, z.shape)
