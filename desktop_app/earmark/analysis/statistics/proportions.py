"""A group's proportion correct, with subjects as the sample.

The trial count is divided by the design effect, the ratio of the variance between subjects to the
binomial variance (Rao and Scott, 1992), and the score test uses Student's t.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from earmark.model.arrays import Floats
from earmark.session.discrimination import GUESS_RATE, DiscriminationCounts


@dataclass(frozen=True)
class GroupProportion:
    """`low` and `high` bound the 95% CI; `p` is one-sided, against the guess rate."""

    total: DiscriminationCounts
    subject_count: int
    low: float
    high: float
    p: float


def estimate_group_proportion(subjects: Sequence[DiscriminationCounts]) -> GroupProportion:
    """`subjects` has one entry per subject. A single subject gets the exact binomial test."""
    correct, trials = np.array([(s.correct_count, s.trial_count) for s in subjects], float).T
    total = DiscriminationCounts(int(correct.sum()), int(trials.sum()), subjects[0].form)
    if len(subjects) == 1:
        return GroupProportion(total, 1, *total.confidence_interval, total.p_value)
    proportion, count = compute_effective_sample(correct, trials)
    margin = float(stdtrit(len(subjects) - 1, 0.975) / np.sqrt(count))
    # Wilson's interval, which inverts the score test.
    centre = float(proportion) + margin**2 / 2
    width = margin * math.sqrt(proportion * (1 - proportion) + margin**2 / 4)
    low, high = np.clip(np.array([centre - width, centre + width]) / (1 + margin**2), 0, 1).tolist()
    p = float(compute_group_p_values(correct, trials))
    return GroupProportion(total, len(subjects), low, high, p)


def compute_effective_sample(correct: Floats, trials: Floats) -> tuple[Floats, Floats]:
    """Return the pooled proportion and the effective trial count; the last axis is subjects."""
    subject_count, total = correct.shape[-1], trials.sum(axis=-1)
    proportion = correct.sum(axis=-1) / total
    sum_of_squares = np.square(correct - proportion[..., None] * trials).sum(axis=-1)
    binomial = np.maximum(total * proportion * (1 - proportion), 1e-9)
    design_effect = sum_of_squares * subject_count / (subject_count - 1) / binomial
    return proportion, total / np.maximum(design_effect, 1)


def compute_group_p_values(correct: Floats, trials: Floats) -> Floats:
    """Return one-sided p-values against the guess rate; the last axis is two or more subjects."""
    proportion, count = compute_effective_sample(correct, trials)
    t = (proportion - GUESS_RATE) * np.sqrt(count / (GUESS_RATE * (1 - GUESS_RATE)))
    p: Floats = stdtr(correct.shape[-1] - 1, -t)
    return p
