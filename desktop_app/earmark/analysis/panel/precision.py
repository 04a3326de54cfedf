"""The precision of a panel's scores, and the number of subjects that a target precision needs."""

from bisect import bisect_left
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from earmark.analysis.statistics.estimate import Estimate

MIN_SUBJECTS = 3  # with fewer, the variance between subjects is too uncertain to extrapolate
MAX_SUBJECTS = 100_000


@dataclass(frozen=True, eq=False)
class PrecisionCurve:
    """Extrapolates an `estimate` from `subject_count` subjects to larger panels.

    Subjects are independent replicates, so each score's variance is inversely proportional to
    their number, and its degrees of freedom grow in proportion. The programmes are fixed.
    """

    estimate: Estimate
    subject_count: int

    def predict_half_width(self, subject_count: int) -> float:
        """Return the mean half-width of the items' 95% CIs, for `subject_count` subjects."""
        ratio = subject_count / self.subject_count
        dof = (self.estimate.degrees_of_freedom + 1) * ratio - 1
        standard_error = np.sqrt(self.estimate.covariance.diagonal() / ratio)
        return float(np.mean(stdtrit(dof, 0.975) * standard_error))

    def count_required_subjects(self, half_width: float) -> int | None:
        """Return the smallest panel that reaches `half_width`, or None if over `MAX_SUBJECTS`.

        The result is never below the current `subject_count`.
        """
        counts = range(self.subject_count, MAX_SUBJECTS + 1)
        index = bisect_left(counts, True, key=lambda n: self.predict_half_width(n) <= half_width)
        return counts[index] if index < len(counts) else None
