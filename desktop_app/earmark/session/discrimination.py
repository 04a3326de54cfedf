"""Discrimination statistics (binomial test, d′) for tasks with a guess rate of one half."""

import math
from dataclasses import dataclass
from typing import Literal

lazy from scipy.special import bdtrc, betaincinv, ndtr

DiscriminationTask = Literal["abx", "two_interval"]

GUESS_RATE = 0.5
_MAX_D_PRIME = 20.0


def compute_proportion_correct(d_prime: float, form: DiscriminationTask) -> float:
    """Return the expected proportion correct of an unbiased listener.

    ABX uses the independent-observations model. With an open reference, the listener chooses the
    nearer signal, as in the duo-trio test.
    """
    first = ndtr(d_prime / math.sqrt(2))
    second = ndtr(d_prime / (2 if form == "abx" else math.sqrt(6)))
    return float(first * second + (1 - first) * (1 - second))


@dataclass(frozen=True)
class DiscriminationCounts:
    correct_count: int
    trial_count: int
    form: DiscriminationTask = "abx"

    @property
    def p_value(self) -> float:
        """The exact one-sided binomial probability of at least this many correct by guessing."""
        return (
            float(bdtrc(self.correct_count - 1, self.trial_count, GUESS_RATE))
            if self.correct_count
            else 1.0
        )

    @property
    def confidence_interval(self) -> tuple[float, float]:
        """The exact (Clopper-Pearson) 95% confidence interval of the proportion correct."""
        correct, incorrect = self.correct_count, self.trial_count - self.correct_count
        return (
            float(betaincinv(correct, incorrect + 1, 0.025)) if correct else 0.0,
            float(betaincinv(correct + 1, incorrect, 0.975)) if incorrect else 1.0,
        )

    @property
    def d_prime(self) -> float:
        """0 at or below chance. A perfect score counts as half an error, to keep d′ finite."""
        if self.correct_count <= GUESS_RATE * self.trial_count:
            return 0.0
        proportion = min(self.correct_count, self.trial_count - 0.5) / self.trial_count
        low, high = 0.0, _MAX_D_PRIME
        while high - low > 1e-9:  # scipy.optimize would take half a second to import
            middle = (low + high) / 2
            low, high = (
                (middle, high)
                if compute_proportion_correct(middle, self.form) < proportion
                else (low, middle)
            )
        return low
