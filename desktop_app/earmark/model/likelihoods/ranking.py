"""Likelihoods of responses to a set: rankings, best of N, and best-worst."""

from dataclasses import dataclass
from itertools import permutations

import numpy as np

from earmark.model.arrays import Floats
from earmark.model.likelihoods.base import LogDensityDerivatives
from earmark.model.likelihoods.discrete import LOGIT_SLOPE


@dataclass(frozen=True)
class PlackettLuce:
    """The first `rank_count` stimuli are chosen in turn, each by a softmax over the remainder.

    `rank_count=1` is best of N (Bradley-Terry-Luce). A choice is random with probability `lapse`.
    """

    rank_count: int
    slope: float = LOGIT_SLOPE
    lapse: float = 0.0

    def remove_lapses(self) -> PlackettLuce:
        return PlackettLuce(self.rank_count, self.slope)

    def compute_derivatives(self, scores: Floats) -> LogDensityDerivatives:
        """Differentiate in `scores` (rows, stimuli), best first; the curvature is a matrix per row.

        With lapses the curvature omits a negative term, so that it stays positive semidefinite.
        """
        count, size = scores.shape
        log_density, gradient = np.zeros(count), np.zeros((count, size))
        curvature = np.zeros((count, size, size))
        for rank in range(self.rank_count):
            logits = self.slope * scores[:, rank:]
            logits = logits - logits.max(axis=1, keepdims=True)
            softmax = np.exp(np.maximum(logits, -600))
            softmax /= softmax.sum(axis=1, keepdims=True)
            attentive = (1 - self.lapse) * softmax[:, 0]
            probability = attentive + self.lapse / (size - rank)
            responsibility = (attentive / probability)[:, None]
            identity = np.eye(size - rank)
            log_density += np.log(probability)
            gradient[:, rank:] += responsibility * (identity[0] - softmax)
            curvature[:, rank:, rank:] += (responsibility * softmax)[:, :, None] * (
                identity - softmax[:, None]
            )
        return LogDensityDerivatives(log_density, self.slope * gradient, self.slope**2 * curvature)


@dataclass(frozen=True)
class MaxDiff:
    """Best-worst scaling (Marley and Louviere, 2005): a softmax over the pairs' differences.

    A response is random with probability `lapse`.
    """

    lapse: float = 0.0

    def remove_lapses(self) -> MaxDiff:
        return MaxDiff()

    def compute_derivatives(self, scores: Floats) -> LogDensityDerivatives:
        """Differentiate in `scores` (rows, stimuli): the best is first and the worst is last."""
        size = scores.shape[1]
        others = [p for p in permutations(range(size), 2) if p != (0, size - 1)]
        best, worst = np.transpose([(0, size - 1), *others])
        contrasts = np.eye(size)[best] - np.eye(size)[worst]
        # A fit to simulated Thurstonian listeners, for 2 to 8 stimuli, so the unit is the same.
        contrasts *= 1.82 * (1 - 1 / size) ** 1.6
        logits = scores @ contrasts.T
        softmax = np.exp(np.maximum(logits - logits.max(axis=1, keepdims=True), -600))
        softmax /= softmax.sum(axis=1, keepdims=True)
        attentive = (1 - self.lapse) * softmax[:, 0]
        probability = attentive + self.lapse / len(contrasts)
        responsibility = (attentive / probability)[:, None]
        deviations = contrasts - (softmax @ contrasts)[:, None]
        curvature = (deviations * (responsibility * softmax)[:, :, None]).mT @ deviations
        return LogDensityDerivatives(
            np.log(probability), responsibility * deviations[:, 0], curvature
        )


type SetLikelihood = PlackettLuce | MaxDiff
