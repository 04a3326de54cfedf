"""The acquisition function for the goal "group": order the scores that the panel shares."""

import numpy as np

from earmark.learning.selectors.context import SelectionContext
from earmark.learning.selectors.ranking import (
    compute_order_laplacian,
    compute_sensitivity,
    select_by_sensitivity,
)
from earmark.learning.selectors.shortlist import Shortlist
from earmark.learning.spaces.panel_kernel import PanelKernel
from earmark.model.arrays import Floats


def select_for_group(context: SelectionContext) -> Floats:
    return select_by_sensitivity(context, _compute_group_sensitivity)


def _compute_group_sensitivity(shortlist: Shortlist) -> Floats:
    """As `compute_sensitivity`, for the shared scores g instead of this subject's scores f.

    Responses depend on g only through f, and under the prior g is a linear regression on f.
    """
    prior, values = shortlist.context.prior, shortlist.context.posterior.hyperparameters
    if not isinstance(prior, PanelKernel):  # for the first subject, f is the best estimate of g
        return compute_sensitivity(shortlist)
    points = shortlist.points
    error_covariance = prior.error_kernel.compute_covariance(values, points, points)
    slopes = np.linalg.solve(prior.compute_covariance(values, points, points), error_covariance).T
    panel_scores = prior.panel_scores[points[:, 0].astype(np.intp)]
    cross_covariance = slopes @ shortlist.covariance
    laplacian = compute_order_laplacian(
        panel_scores + slopes @ (shortlist.mean - panel_scores),
        error_covariance - slopes @ error_covariance + cross_covariance @ slopes.T,
        shortlist.allowed_pairs,
    )
    sensitivity: Floats = cross_covariance.T @ laplacian @ cross_covariance
    return sensitivity
