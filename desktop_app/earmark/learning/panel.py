"""The panel for `Items`: summarise each subject's scores and pool the summaries."""

from collections.abc import Sequence

import numpy as np

from earmark.errors import EarmarkError
from earmark.learning.covariates import Covariates, build_design_matrix
from earmark.learning.scores import compute_centred_variance
from earmark.learning.spaces.base import SPREAD, Summary
from earmark.model.arrays import Floats, Ints
from earmark.model.posterior import FittedPosterior, Posterior

_PSEUDO_COUNT = 4
_ERROR_FACTOR_COUNT = 10
_COVARIATE_VARIANCE = 0.1
"""The prior variance of a covariate's effect on a score; small, since many have no effect."""
_DISAGREEMENT = 0.8
"""The residuals' SD under the goal "group", where a subject hears too few items to estimate it."""


def summarize_items(ids: Sequence[object], points: Floats, posterior: Posterior) -> Summary:
    """Divide the posterior by the prior, which leaves a score and a precision for each item."""
    mean = posterior.predict_mean(points)
    variance = compute_centred_variance(posterior, points, points)
    mean -= mean.mean()
    prior = SPREAD.get_value(posterior.hyperparameters) ** 2 * (1 - 1 / len(ids))
    precision = np.maximum(1 / np.maximum(variance, 1e-9) - 1 / max(prior, 1e-9), 0)
    observed = precision * prior > 1e-3
    score = mean[observed] / variance[observed] / precision[observed]
    return {
        "ids": [str(item) for item, kept in zip(ids, observed, strict=True) if kept],
        "score": score.tolist(),
        "precision": precision[observed].tolist(),
    }


def summarize_sites(ids: Sequence[object], fit: FittedPosterior) -> Summary:
    """Return the responses' Gaussian approximation exp(shiftᵀf - fᵀWf / 2), with W sparse.

    Unlike a score for each item, it records which items were compared. `ids` name `fit.points`.
    """
    gaussian = fit.approximation.gaussian
    offset_count = len(gaussian.shift) - len(ids)
    precision = gaussian.multiply_precision(np.eye(len(gaussian.shift)))[offset_count:]
    # The offsets, such as side bias, are fixed at their estimates.
    shift = (
        gaussian.shift[offset_count:] - precision[:, :offset_count] @ gaussian.mean[:offset_count]
    )
    precision = precision[:, offset_count:].round(6)
    rows, columns = precision.nonzero()
    return {
        "ids": list(map(str, ids)),
        "shift": shift.round(6).tolist(),
        "rows": rows.tolist(),
        "columns": columns.tolist(),
        "precision": precision[rows, columns].tolist(),
    }


def _pool_sites(all_sites: Sequence[Summary]) -> Summary:
    """Pool `summarize_sites` results, integrating out each subject's residual."""
    ids = sorted({item for sites in all_sites for item in sites["ids"]})
    index_of = {item: index for index, item in enumerate(ids)}
    total_precision, total_shift = np.zeros((len(ids), len(ids))), np.zeros(len(ids))
    for sites in all_sites:
        indices = [index_of[item] for item in sites["ids"]]
        precision = np.zeros((len(indices), len(indices)))
        precision[sites["rows"], sites["columns"]] = sites["precision"]
        attenuation = np.linalg.inv(np.eye(len(indices)) + _DISAGREEMENT**2 * precision)
        total_precision[np.ix_(indices, indices)] += attenuation @ precision
        total_shift[indices] += attenuation @ sites["shift"]
    eigenvalues, eigenvectors = np.linalg.eigh(total_precision)
    projected_shift = total_shift @ eigenvectors
    shared = prior_variance = SPREAD.start**2 - _DISAGREEMENT**2
    for _ in range(100):
        variances = 1 / (1 / shared + np.maximum(eigenvalues, 0))
        squares = np.sum((variances * projected_shift) ** 2 + variances)
        shared = (squares + _PSEUDO_COUNT * prior_variance) / (len(ids) + _PSEUDO_COUNT)
    # Comparisons leave the common level unknown, and that is no error of any one item.
    centred = eigenvectors - eigenvectors.mean(axis=0)
    mean, variance = centred @ (variances * projected_shift), centred**2 @ variances
    panel = _format_panel(len(all_sites), ids, mean, variance, shared, _DISAGREEMENT**2)
    # Close comparisons correlate the errors of neighbours. The leading components record that.
    count = min(_ERROR_FACTOR_COUNT, len(ids) - 1)
    factors = centred[:, :count] * np.sqrt(np.maximum(variances[:count] - variances[count], 0))
    return panel | {"error_factors": factors.round(4).tolist()}


def pool(
    summaries: Sequence[Summary],
    *,
    covariates: Sequence[Covariates] | None = None,
    new_covariates: Covariates | None = None,
) -> Summary:
    """Pool subjects' `Learner.summary()` dicts into a JSON-serialisable `Learner(panel=...)`.

    The result has the count of `subjects`, the sorted `ids`, the `mean` and `sd` of each id's
    shared score, the SD of the shared scores (`spread`) and that of subjects' residuals
    (`disagreement`), all in score units. It contains no covariate.

    Args:
        summaries: One for each earlier subject.
        covariates: For each summary, a dict such as `{"group": "expert", "age": 31}`.
        new_covariates: Those of the new subject. The shared scores are then those predicted for
            such a subject. Summaries of `goal="group"` aim at the whole panel, and ignore them.
    """
    if covariates is None:
        covariates = [{}] * len(summaries)
    if len(covariates) != len(summaries):
        raise EarmarkError(
            f"Got {len(covariates)} covariates for {len(summaries)} summaries. Pass a dict for "
            "each."
        )
    try:
        if summaries and all("sites" in summary for summary in summaries):
            return _pool_sites([summary["sites"] for summary in summaries])
        ids = sorted({item for summary in summaries for item in summary["ids"]})
        row_of = {item: index for index, item in enumerate(ids)}
        nonempty = [index for index, summary in enumerate(summaries) if summary["ids"]]
        score, precision = np.zeros((2, len(ids), len(nonempty)))
        for column, summary in enumerate(summaries[index] for index in nonempty):
            rows = [row_of[item] for item in summary["ids"]]
            score[rows, column], precision[rows, column] = summary["score"], summary["precision"]
    except (IndexError, KeyError, TypeError, ValueError) as error:
        raise EarmarkError("summaries must be dicts from Learner.summary().") from error
    design, terms = build_design_matrix([*(covariates[i] for i in nonempty), new_covariates or {}])
    return _format_panel(len(nonempty), ids, *_predict_scores(score, precision, design, terms))


def _predict_scores(
    score: Floats, precision: Floats, design: Floats, terms: Ints
) -> tuple[Floats, Floats, float, float]:
    """Fit score = design @ effects + residual + measurement error, by expectation maximisation.

    `score` and `precision` have shape (items, subjects), and the last row of `design` is the new
    subject's. Each item has its own effects, with one variance for all columns of a term. Returns
    the prediction's mean, variance and prior variance, and the residual variance.
    """
    design, new_row = design[:-1], design[-1]
    # One subject cannot separate the variances; pseudo-observations regularise them.
    residual = prior_residual = SPREAD.start**2 / 2
    variances = prior_variances = np.r_[prior_residual, np.full(terms[-1], _COVARIATE_VARIANCE)]
    pseudo_counts = np.r_[_PSEUDO_COUNT, np.ones(terms[-1])]
    for _ in range(100):
        weight = precision / (1 + residual * precision)
        covariance = np.linalg.inv(
            np.diag(1 / variances[terms]) + (design.T * weight[:, None]) @ design
        )
        effects = np.matvec(covariance, (weight * score) @ design)
        shrinkage = residual * weight
        errors = (score - effects @ design.T) ** 2 + np.vecdot(design @ covariance, design)
        squares = shrinkage**2 * errors + residual * (1 - shrinkage)
        residual = (squares.sum() + _PSEUDO_COUNT * prior_residual) / (squares.size + _PSEUDO_COUNT)
        effect_squares = (effects**2 + covariance.diagonal(axis1=1, axis2=2)).sum(axis=0)
        variances = (np.bincount(terms, effect_squares) + pseudo_counts * prior_variances) / (
            len(score) * np.bincount(terms) + pseudo_counts
        )
    shared = float(new_row**2 @ variances[terms])
    return effects @ new_row, covariance @ new_row @ new_row, shared, residual


def _format_panel(
    subject_count: int,
    ids: list[str],
    mean: Floats,
    variance: Floats,
    shared_variance: float,
    residual_variance: float,
) -> Summary:
    return {
        "subjects": subject_count,
        "ids": ids,
        "mean": mean.round(4).tolist(),
        "sd": np.sqrt(variance).round(4).tolist(),
        "spread": round(float(np.sqrt(shared_variance)), 4),
        "disagreement": round(float(np.sqrt(residual_variance)), 4),
    }
