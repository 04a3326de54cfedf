"""Tests for patterns in the sequence of sides that a subject chose."""

from functools import lru_cache

import numpy as np

from earmark.analysis.sequences.entropy import match_by_search
from earmark.model.arrays import Bools, Floats, cdf

_PERMUTATION_COUNT = 399
_MAX_LAG = 8
_MAX_CHOICES = 100
_ONE_SIDED_PROPORTION = 0.85
_ALPHA = 0.0025  # of each of two statistics
_ONE_SIDED_ALPHA = 0.0005


def is_one_sided(chose_second: Bools) -> bool:
    proportion = max(chose_second.mean(), 1 - chose_second.mean())
    return bool(
        proportion >= _ONE_SIDED_PROPORTION
        and cdf((1 - 2 * proportion) * np.sqrt(len(chose_second))) < _ONE_SIDED_ALPHA
    )


def has_pattern(chose_second: Bools) -> bool:
    """Run a permutation test for serial structure in the latest choices.

    The entropy rate detects any exact pattern, and autocovariance a noisy periodic one. The null
    distribution comes from permutations because the entropy estimate is biased on short sequences.
    """
    chose_second = chose_second[-_MAX_CHOICES:]
    minority_count = int(min(chose_second.sum(), (~chose_second).sum()))
    p_values = (
        _sample_null_statistics(len(chose_second), minority_count)
        >= _compute_statistics(chose_second[None])
    ).mean(axis=0)
    return bool(p_values.min() < _ALPHA)


@lru_cache(maxsize=512)
def _sample_null_statistics(length: int, minority_count: int) -> Floats:
    choices = np.tile(np.arange(length) < minority_count, (_PERMUTATION_COUNT, 1))
    return _compute_statistics(np.random.default_rng(0).permuted(choices, axis=1))


def _compute_statistics(choices: Bools) -> Floats:
    """Return each row's summed match lengths and its largest absolute autocovariance."""
    texts = ((row + np.uint8(48)).tobytes().decode() for row in choices)
    matches = [sum(match_by_search(text)) for text in texts]
    centred = choices - choices.mean(axis=1, keepdims=True)
    autocovariances = [
        (centred[:, lag:] * centred[:, :-lag]).sum(axis=1) for lag in range(1, _MAX_LAG + 1)
    ]
    return np.column_stack([matches, np.abs(autocovariances).max(axis=0).round(9)])
