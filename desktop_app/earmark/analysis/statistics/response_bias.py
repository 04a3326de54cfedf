"""Response bias and consistency: side bias, agreement on repeats and circular triads."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr

from earmark.analysis.data.answers import Pairs, Question
from earmark.analysis.data.columns import group_rows
from earmark.analysis.settings import Link
from earmark.analysis.statistics.estimate import NORMAL_DOF
from earmark.model.blocks import ContrastBlock
from earmark.model.families import GROUP_CHOICE_FAMILIES
from earmark.model.group.pooled import compute_subject_gradients, fit_pooled
from earmark.model.group.terms import LikelihoodTerm, sum_by_index


@dataclass(frozen=True)
class SideBias:
    """The score offset of the first (a, left) position, and the p-value for a zero offset."""

    mean: float
    standard_error: float
    p: float


@dataclass(frozen=True)
class Consistency:
    """Under guessing, half of the repeats agree and a quarter of the triads are circular."""

    repeat_count: int  # pairs of answers to the same pair
    agreement: float | None
    triad_count: int  # sets of three items that were all compared
    circular_count: int


def has_presented_sides(question: Question) -> bool:
    """Return whether a and b are the presented sides, not winner and loser or a fixed order."""
    pairs, item_count = question.pairs, len(question.items)
    if not ((pairs.second_preference < 0.5).any() and (pairs.second_preference > 0.5).any()):
        return question.is_adaptive and bool((pairs.second_preference != 0.5).any())
    shown = np.zeros((item_count, item_count), bool)
    shown[pairs.first, pairs.second] = True
    return question.is_adaptive or bool((shown & shown.T).any())


def estimate_side_bias(question: Question, *, link: Link, flat: bool) -> SideBias:
    """Fit the pooled model with one extra coefficient for the side."""
    pairs = question.pairs.select_rows(question.pairs.second_preference != 0.5)
    item_count = len(question.items)
    index = np.array([pairs.first, pairs.second, np.full(len(pairs), item_count)]).T
    signs, y = np.array([-1.0, 1.0, -1.0]), np.sign(pairs.second_preference - 0.5)
    terms = [
        LikelihoodTerm(
            ContrastBlock(GROUP_CHOICE_FAMILIES[link], index, signs, y, pairs.count), pairs.subject
        )
    ]
    solution = fit_pooled(terms, item_count + 1, flat=flat)
    mean = solution.mean[item_count]
    variance = solution.covariance[item_count, item_count]
    dof = NORMAL_DOF
    if (subject_count := len(np.unique(pairs.subject))) > 1:
        gradients = compute_subject_gradients(terms, solution, int(pairs.subject.max()) + 1)
        influence = gradients.gradient @ solution.covariance[item_count]
        variance = max(variance, influence @ influence * subject_count / (subject_count - 1))
        dof = subject_count - 1
    standard_error = float(np.sqrt(variance))
    return SideBias(float(mean), standard_error, float(2 * stdtr(dof, -abs(mean) / standard_error)))


def compute_consistency(pairs: Pairs) -> Consistency:
    """Return the consistency of one subject's `pairs`, within programmes and ignoring ties."""
    pairs = pairs.select_rows(pairs.second_preference != 0.5)
    agreement_count = repeats = triads = circular = 0.0
    for rows in group_rows(pairs.programme):
        items, (first, second) = np.unique_inverse([pairs.first[rows], pairs.second[rows]])
        item_count, chose_second = len(items), pairs.second_preference[rows] > 0.5
        cells = np.where(chose_second, second * item_count + first, first * item_count + second)
        wins = sum_by_index(cells, pairs.count[rows], item_count * item_count).reshape(
            item_count, item_count
        )
        agreement_count += (wins * (wins - 1)).sum() / 2
        repeats += ((wins + wins.T) * (wins + wins.T - 1)).sum() / 4
        beats = (wins > wins.T).astype(np.float32)
        two_step_paths = beats @ beats
        cycles = float((two_step_paths * beats.T).sum(dtype=float)) / 3
        circular += cycles
        triads += cycles + float((two_step_paths * beats).sum(dtype=float))
    agreement = float(agreement_count / repeats) if repeats >= 1 else None
    return Consistency(round(repeats), agreement, round(triads), round(circular))
