"""Greedy maximisation of an acquisition function over a shortlist of candidates."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from earmark.learning.fitting.answer_model import RESPONSE_FORMATS
from earmark.learning.selectors.context import SelectionContext
from earmark.model.arrays import Bools, Floats, Ints, compute_difference_variances

MAX_SHORTLIST_SIZE = 256
"""The cost of an acquisition function is quadratic or cubic in the number of candidates."""


@dataclass(frozen=True, eq=False)
class Shortlist:
    """Candidates with their joint posterior, and the scalar t on which a response would depend.

    t has shape (n, n) for paired comparisons, and (n,) otherwise.
    """

    context: SelectionContext
    points: Floats
    mean: Floats
    covariance: Floats
    other_questions: tuple[Shortlist, ...] = ()

    @classmethod
    def from_context(cls, context: SelectionContext) -> Shortlist:
        points = get_eligible_points(context)
        if len(points) > max(MAX_SHORTLIST_SIZE, context.trial_size):
            points = points[_sample_rank_window(context, points)]
        other_questions = tuple(
            cls.from_points(other, other.space.encode_stimuli(context.space.decode_points(points)))
            for other in context.other_questions
        )
        return replace(cls.from_points(context, points), other_questions=other_questions)

    @classmethod
    def from_points(cls, context: SelectionContext, points: Floats) -> Shortlist:
        mean, covariance = context.posterior.predict_joint(points)
        if not context.paired:
            # The common level of the scores is confounded with the scale's offset, so remove it.
            covariance = covariance - covariance.mean(axis=0)
            covariance -= covariance.mean(axis=1)[:, None]
        return cls(context, points, mean, covariance)

    @property
    def questions(self) -> tuple[Shortlist, ...]:
        """This shortlist, and that of each other question about the same stimuli."""
        return self, *self.other_questions

    @cached_property
    def allowed_pairs(self) -> Bools:
        """A mask (n, n) of the pairs that may be in one trial."""
        return find_allowed_pairs(self.context, self.points)

    @cached_property
    def t_mean(self) -> Floats:
        if self.context.paired:
            return self.mean[:, None] - self.mean
        offset, _ = self.context.posterior.predict_offset(
            RESPONSE_FORMATS[self.context.model.kind].offset_index
        )
        return self.mean + offset

    @cached_property
    def t_variance(self) -> Floats:
        return self.compute_quadratic_form(self.covariance)

    def compute_quadratic_form(self, matrix: Floats) -> Floats:
        """Return aᵀ matrix a for each t = aᵀ scores."""
        if self.context.paired:
            return compute_difference_variances(matrix)
        return np.maximum(matrix.diagonal(), 1e-12)

    def condition_on(self, index: int) -> Shortlist:
        """Return the shortlist with the covariance expected after a response to point `index`."""
        gain = self.context.likelihood.estimate_gain(self.t_mean, self.t_variance)[index]
        column = self.covariance[index]
        return replace(
            self,
            covariance=self.covariance - gain * np.outer(column, column),
            other_questions=tuple(other.condition_on(index) for other in self.other_questions),
        )

    def sum_acquisition(self, acquisition_function: AcquisitionFunction) -> Floats:
        return sum(map(acquisition_function, self.other_questions), acquisition_function(self))


type AcquisitionFunction = Callable[[Shortlist], Floats]
"""Returns the non-negative utility of each possible query, shaped as `t_mean`."""

type IndexPicker = Callable[[Floats, np.random.Generator], int]


def pick_maximum(acquisition_values: Floats, rng: np.random.Generator) -> int:
    """Return the flat index of the maximum; ties within rounding error are broken at random."""
    maximum = acquisition_values.max()
    tied = np.flatnonzero(acquisition_values >= maximum - 1e-7 * abs(maximum))
    return int(tied[int(rng.random() * len(tied))])


def select_trial_greedily(
    context: SelectionContext,
    acquisition_function: AcquisitionFunction,
    pick_index: IndexPicker = pick_maximum,
) -> Floats:
    """Return the trial's points, adding the one with the highest acquisition value in turn."""
    shortlist = Shortlist.from_context(context)
    values = shortlist.sum_acquisition(acquisition_function)
    if context.paired:
        return shortlist.points[select_comparison(context, shortlist.points, values, pick_index)]
    is_new = ~is_in_last_trial(context, shortlist.points) | (
        len(shortlist.points) == context.trial_size
    )
    chosen = [pick_index(np.where(is_new | ~is_new.any(), values, -np.inf), context.rng)]
    available = shortlist.allowed_pairs[chosen[0]].copy()
    while len(chosen) < context.trial_size:
        shortlist = shortlist.condition_on(chosen[-1])
        values = shortlist.sum_acquisition(acquisition_function)
        chosen.append(pick_index(np.where(available, values, -np.inf), context.rng))
        available[chosen[-1]] = False
    return shortlist.points[chosen]


def select_comparison(
    context: SelectionContext,
    points: Floats,
    acquisition_values: Floats,
    pick_index: IndexPicker = pick_maximum,
) -> list[int]:
    """Return the indices of the best pair, extended greedily to `context.trial_size`."""
    allowed = find_allowed_pairs(context, points)
    repeat = is_in_last_trial(context, points)
    is_new = allowed & ~(repeat[:, None] & repeat)
    first = pick_index(
        np.where(is_new if is_new.any() else allowed, acquisition_values, -np.inf), context.rng
    )
    chosen = list(divmod(first, len(points)))
    while len(chosen) < context.trial_size:
        total = np.where(
            allowed[chosen].all(axis=0), acquisition_values[chosen].sum(axis=0), -np.inf
        )
        chosen.append(pick_index(total, context.rng))
    return chosen


def find_allowed_pairs(context: SelectionContext, points: Floats) -> Bools:
    programme = context.space.get_programme_codes(points)
    same: Bools = programme[:, None] == programme
    np.fill_diagonal(same, False)
    return same


def is_in_last_trial(context: SelectionContext, points: Floats) -> Bools:
    return is_among(points, context.last_trial_points)


def is_among(points: Floats, others: Floats) -> Bools:
    matches: Bools = (points[:, None] == others).all(axis=2).any(axis=1)
    return matches


def get_eligible_points(context: SelectionContext) -> Floats:
    """Return the candidates whose programme has at least `context.trial_size` of them."""
    programme = context.space.get_programme_codes(context.candidates)
    enough = np.bincount(programme)[programme] >= context.trial_size
    return context.candidates if enough.all() else context.candidates[enough]


def _sample_rank_window(context: SelectionContext, points: Floats) -> Ints:
    """Return a random window of the current ranking: close pairs are the most informative."""
    rng, programme = context.rng, context.space.get_programme_codes(points)
    mean = context.posterior.predict_mean(points).round(9)
    order = np.lexsort((rng.random(len(points)), mean, programme))
    length = max(MAX_SHORTLIST_SIZE, 2 * context.trial_size)
    # The window may overhang either end, so that the extremes are included often enough.
    start = int(rng.integers(-length // 2, len(points) - length // 2))
    start = max(min(start, len(points) - length), 0)
    window: Ints = order[start : start + length]
    kept: Ints = window[np.bincount(programme[window])[programme[window]] >= context.trial_size]
    return kept
