"""Selection of three or more stimuli for one comparison, by the value of the whole set."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from earmark.learning.selectors.shortlist import Shortlist, pick_maximum
from earmark.model.arrays import Floats, Ints
from earmark.model.likelihoods.discrete import PAIR_NOISE, compute_relative_information

_BEAM_WIDTH = 4
_MAX_EXCHANGE_COUNT = 8

type SensitivityFunction = Callable[[Shortlist], Floats]


class SetObjective(NamedTuple):
    """One question's terms. A change -S G S in the covariance S is worth tr(G `sensitivity`)."""

    shortlist: Shortlist
    sensitivity: Floats

    def compute_values(self, sets: Ints) -> Floats:
        """Return the value of a response to each row of `sets`, which are shortlist indices."""
        cells = sets[:, :, None], sets[:, None]
        gains = estimate_set_gains(
            self.shortlist.mean[sets],
            self.shortlist.covariance[cells],
            self.shortlist.context.model.kind,
        )
        values: Floats = (gains * self.sensitivity[cells]).sum(axis=(1, 2))
        return values


def estimate_set_gains(mean: Floats, covariance: Floats, kind: str) -> Floats:
    """Return G (sets, size, size): a response is expected to reduce a covariance S by S G S.

    A response reveals the signs of differences between the percepts, score + N(0, 1). Each sign is
    replaced by a measurement of that difference with equal information. The signs share percepts,
    so size(size - 1)/2 of them are worth less than as many separate trials.
    """
    identity = np.eye(mean.shape[1])
    variances = np.diagonal(covariance, axis1=1, axis2=2)
    totals = variances[:, :, None] + variances[:, None] - 2 * covariance + PAIR_NOISE**2
    differences = mean[:, :, None] - mean[:, None]
    efficiency = 2 / np.pi * compute_relative_information(differences, totals)
    precisions = efficiency / (1 - efficiency) / totals * (1 - identity)
    if kind == "best_worst":
        # Only the pairs that include the best or the worst stimulus are revealed.
        odds = np.exp(np.clip(2 * differences / np.sqrt(totals), -50, 50))
        p_extreme = 1 / odds.sum(axis=1) + 1 / odds.sum(axis=2)
        precisions *= np.minimum(p_extreme[:, :, None] + p_extreme[:, None], 1)
    laplacian = precisions.sum(axis=2)[:, :, None] * identity - precisions
    return np.linalg.solve(identity + laplacian @ (covariance + identity), laplacian)


def select_set(shortlist: Shortlist, compute_sensitivity: SensitivityFunction) -> Floats:
    """Return the set worth most to all questions, by beam search and then single exchanges."""
    objectives = [SetObjective(part, compute_sensitivity(part)) for part in shortlist.questions]
    rng, size = shortlist.context.rng, shortlist.context.trial_size

    def extend_sets(sets: Ints, kept_count: int) -> Ints:
        """Return the best `kept_count` distinct sets that add one stimulus to a row of `sets`."""
        rows, added = shortlist.allowed_pairs[sets].all(axis=1).nonzero()
        extended = np.unique(np.sort(np.column_stack([sets[rows], added])), axis=0)
        values = sum(objective.compute_values(extended) for objective in objectives)
        # The jitter breaks ties, such as those of the first trial.
        return extended[np.argsort(-values * (1 + 1e-6 * rng.random(len(extended))))[:kept_count]]

    pair_values = sum(
        part.compute_quadratic_form(sensitivity)
        * part.context.likelihood.estimate_gain(part.t_mean, part.t_variance)
        for part, sensitivity in objectives
    )
    best_pair = pick_maximum(np.where(shortlist.allowed_pairs, pair_values, -np.inf), rng)
    beam = np.array([divmod(best_pair, len(shortlist.points))])
    while beam.shape[1] < size:
        beam = extend_sets(beam, _BEAM_WIDTH)
    best: Ints = beam[0]
    for _ in range(_MAX_EXCHANGE_COUNT // size):
        subsets = np.array([np.delete(best, index) for index in range(size)])
        best = extend_sets(subsets, 1)[0]
    return shortlist.points[best]
