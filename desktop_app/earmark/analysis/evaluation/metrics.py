"""Prediction and ranking metrics, and paired tests between two models."""

import numpy as np
from scipy.special import bdtr

from earmark.model.arrays import Floats


def compute_errors(answer_probability: Floats) -> Floats:
    """Return 1 for each mispredicted answer, 0 for a correct one and 0.5 at probability 0.5."""
    errors: Floats = (1 - np.sign(np.round(answer_probability - 0.5, 9))) / 2
    return errors


def run_mcnemar_test(first_errors: Floats, second_errors: Floats) -> float:
    """Return the exact two-sided p-value of McNemar's test on the discordant cases."""
    difference = first_errors - second_errors
    only_first, only_second = int(np.sum(difference < 0)), int(np.sum(difference > 0))
    return min(1.0, 2 * float(bdtr(min(only_first, only_second), only_first + only_second, 0.5)))


def run_sign_test(log_factors: Floats) -> float:
    """Return the one-sided p-value for an excess of positive `log_factors`."""
    return float(bdtr(int(np.sum(log_factors < 0)), int(np.sum(log_factors != 0)), 0.5))


def compute_precision_at_k(k: int, scores: Floats, relevance: Floats) -> float:
    """Return the proportion of relevant items among the `k` highest `scores`."""
    return float(np.mean(relevance[np.argsort(-scores, kind="stable")[:k]] > 0))


def compute_ndcg_at_k(k: int, scores: Floats, relevance: Floats) -> float:
    def compute_dcg(order: Floats) -> float:
        top = relevance[np.argsort(-order, kind="stable")[:k]]
        return float(np.sum((2**top - 1) / np.log2(np.arange(len(top)) + 2)))

    ideal = compute_dcg(relevance)
    return compute_dcg(scores) / ideal if ideal else 0.0
