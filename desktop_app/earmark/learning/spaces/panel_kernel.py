"""The prior over `Items` for a new subject, given the pooled scores of earlier subjects."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from earmark.errors import EarmarkError
from earmark.learning.spaces.base import SPREAD, Stimulus, Summary
from earmark.model.arrays import Floats
from earmark.model.kernels.base import Kernel
from earmark.model.kernels.combined import BasisKernel, ScaledKernel, SumKernel
from earmark.model.kernels.features import DeltaKernel
from earmark.model.parameters import Hyperparameters, make_lognormal_parameter
from earmark.model.posterior import Posterior

_DEVIATION = make_lognormal_parameter("panel_deviation", 0.45, 1.5, high=3.0)
"""The SD of the weight, with mean 1, on the panel's scores.

Most subjects agree with the panel and benefit from a narrow prior; the SD is fitted, so that it
widens quickly for one who does not.
"""


@dataclass(frozen=True, eq=False)
class _PanelErrorKernel(Kernel):
    """The estimation error of the panel's scores: common `factors`, and an independent rest."""

    variances: Floats  # shape (items,)
    factors: Floats  # shape (items, factors)

    def compute_covariance(self, values: Hyperparameters, a: Floats, b: Floats) -> Floats:
        a_factors, b_factors = (self.factors[points[:, 0].astype(np.intp)] for points in (a, b))
        rest: Floats = np.maximum(
            self.compute_variance(values, b) - np.vecdot(b_factors, b_factors), 0
        )
        common: Floats = a_factors @ b_factors.T
        return common + DeltaKernel(0).compute_covariance(values, a, b) * rest

    def compute_variance(self, values: Hyperparameters, points: Floats) -> Floats:
        return self.variances[points[:, 0].astype(np.intp)]


@dataclass(frozen=True, eq=False)
class PanelKernel(SumKernel):
    """A subject's scores as a multiple of `panel_scores`, plus a term with `subject_kernel`."""

    subject_kernel: Kernel
    panel_scores: Floats
    error_kernel: Kernel

    def compute_panel_slope(self, points: Floats, posterior: Posterior) -> float:
        """Regress the subject's scores on the panel's: 1 is agreement, -1 the opposite."""
        panel = self.panel_scores - self.panel_scores.mean()
        return float(panel @ posterior.predict_mean(points) / max(float(panel @ panel), 1e-12))


def make_panel_kernel(
    ids: Sequence[Stimulus], subject_kernel: Kernel, panel: Summary | None
) -> Kernel | None:
    """Return the prior given `panel`, or None if there is no panel or it has no subjects."""
    if panel is None or not panel["subjects"]:
        return None
    try:
        factors = panel.get("error_factors", [[]] * len(panel["ids"]))
        table = np.column_stack([panel["mean"], panel["sd"], factors]).astype(float)
        estimates = dict(zip(panel["ids"], table, strict=True))
        unobserved = np.pad([0.0, panel["spread"]], (0, table.shape[1] - 2))
        table = np.array([estimates.get(str(i), unobserved) for i in ids])
        subject_kernel = ScaledKernel(
            subject_kernel, make_lognormal_parameter(SPREAD.name, float(panel["disagreement"]), 0.5)
        )
    except (KeyError, TypeError, ValueError) as error:
        raise EarmarkError("panel must be the result of pool(summaries) for Items.") from error
    if estimates.keys().isdisjoint(map(str, ids)):
        raise EarmarkError("panel contains none of these items. Use a panel from the same study.")

    mean, error_kernel = table[:, 0], _PanelErrorKernel(table[:, 1] ** 2, table[:, 2:])

    def compute_basis(points: Floats) -> Floats:
        column: Floats = mean[points[:, 0].astype(np.intp), None]
        return column

    expected = BasisKernel(compute_basis, np.ones(1), np.zeros(1))
    deviation = ScaledKernel(BasisKernel(compute_basis, np.zeros(1), np.ones(1)), _DEVIATION)
    return PanelKernel(
        (expected, deviation, error_kernel, subject_kernel), subject_kernel, mean, error_kernel
    )
