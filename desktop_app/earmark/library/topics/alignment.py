"""Alignment between tags and topics, as average normalized mutual information."""

import numpy as np
from scipy.special import entr

from earmark.model.arrays import Floats

_BATCH_CELL_COUNT = 2_000_000


def compute_average_nmi(mixtures: Floats, tag_probabilities: Floats) -> Floats:
    """Return avgNMI for each tag: its normalised mutual information with the topic of a token.

    For a track with mixture theta and a tag with probability b_z in topic z, p = theta . b,
    MI = h(p) - theta . h(b) and NMI = 2 MI / (h(p) + H(theta)). Tracks are averaged.
    """
    conditional_entropy = _compute_binary_entropy(tag_probabilities)
    total = np.zeros(tag_probabilities.shape[1])
    batch_size = max(1, _BATCH_CELL_COUNT // len(total))
    for start in range(0, len(mixtures), batch_size):
        theta = mixtures[start : start + batch_size]
        marginal_entropy = _compute_binary_entropy(theta @ tag_probabilities)
        entropy_sum = marginal_entropy + entr(theta).sum(axis=1, keepdims=True)
        information = marginal_entropy - theta @ conditional_entropy
        total += (2 * information / np.maximum(entropy_sum, 1e-300)).sum(axis=0)
    return total / len(mixtures)


def _compute_binary_entropy(probability: Floats) -> Floats:
    probability = np.clip(probability, 0, 1)
    entropy: Floats = entr(probability) + entr(1 - probability)
    return entropy
