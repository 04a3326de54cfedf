"""The conditions' means over the tested programmes, with subjects as the sampling unit."""

import numpy as np
from scipy import sparse

from earmark.analysis.statistics.design import PROGRAMME_EFFECT, SUBJECT_EFFECT, Cells
from earmark.analysis.statistics.estimate import NORMAL_DOF, Estimate, ProgrammeVariance
from earmark.model.arrays import Floats, Ints, compute_difference_variances
from earmark.model.group.mixed import MixedPosterior

_MODEL_WEIGHT = 6.0  # of the model-based covariance against the sandwich estimate, in subjects
_SUBJECT_BATCH_SIZE = 2_000


def estimate_marginal_means(
    items: tuple[str, ...], cells: Cells, posterior: MixedPosterior
) -> Estimate:
    """Add the mean of the programme effects to the fixed ones. Comparisons are centred."""
    design, item_count = posterior.design, len(items)
    functionals = np.eye(item_count, design.global_count)
    for effect, offset in zip(design.effects, design.offsets, strict=True):
        if effect.name.startswith("programme"):
            is_present = np.zeros_like(functionals)
            is_present[cells.item, offset + effect.levels] = 1
            functionals += is_present / np.maximum(is_present.sum(axis=1, keepdims=True), 1)
    if not cells.is_rated:
        functionals -= functionals.mean(axis=0)
    sensitivity = functionals @ posterior.global_covariance
    estimate = Estimate(
        items,
        functionals @ posterior.global_mean,
        sensitivity @ functionals.T,
        np.full(item_count, NORMAL_DOF),
    )
    if design.block_count == 1:
        return estimate
    cell_range = np.arange(len(cells.item))
    gradients = sparse.csr_array((posterior.cell_gradient, (design.blocks, cell_range)))
    information = sparse.csr_array(
        (posterior.precision.diagonal(), (design.blocks, cells.item)),
        (design.block_count, item_count),
    )
    # More answers from one subject cannot reduce the variance between subjects.
    information.data /= 1 + get_effect_variance(posterior, SUBJECT_EFFECT) * information.data
    return blend_with_sandwich(
        estimate,
        gradients @ design.global_loadings,
        information,
        sensitivity,
        posterior.variances[design.global_effects],
        _MODEL_WEIGHT,
    )


def blend_with_sandwich(
    estimate: Estimate,
    gradients: sparse.csr_array,
    information: sparse.csr_array,
    sensitivity: Floats,
    prior_variances: Floats | float,
    model_weight: float,
) -> Estimate:
    """Blend the model-based covariance with the sandwich estimate, clustered by subject.

    The sandwich estimate is valid for any heterogeneity, but noisy for items with few subjects.
    `gradients` has shape (subjects, coefficients), `information` (subjects, items), and
    `sensitivity`, the covariance of the scores with the coefficients, (items, coefficients).
    """
    sandwich = np.zeros_like(estimate.covariance)
    for start in range(0, gradients.shape[0], _SUBJECT_BATCH_SIZE):
        influence = gradients[start : start + _SUBJECT_BATCH_SIZE].toarray() @ sensitivity.T
        sandwich += influence.T @ influence
    sum_of_squares = np.maximum(information.power(2).sum(axis=0), 1e-300)
    effective_subjects = np.maximum(information.sum(axis=0) ** 2 / sum_of_squares, 1)
    dof = effective_subjects - 1 + model_weight
    model_factor, prior_factor, sandwich_factor = np.sqrt(
        np.array([np.full_like(dof, model_weight), effective_subjects - 1, effective_subjects])
        / dof
    )
    covariance = (
        np.outer(model_factor, model_factor) * estimate.covariance
        + np.outer(sandwich_factor, sandwich_factor) * sandwich
        + np.outer(prior_factor, prior_factor) * (sensitivity / prior_variances @ sensitivity.T)
    )
    return Estimate(estimate.items, estimate.mean, covariance, np.maximum(dof, 1))


def get_effect_variance(posterior: MixedPosterior, name: str) -> float:
    """Return the variance of the effect `name`, or 0 if the model does not have it."""
    names = [effect.name for effect in posterior.design.effects]
    return float(posterior.variances[names.index(name)]) if name in names else 0.0


def estimate_programme_variance(
    cells: Cells, posterior: MixedPosterior
) -> ProgrammeVariance | None:
    """Estimate each pair's own variance between programmes, from the model's residuals.

    The model's mean square between programmes is multiplied by the ratio of the pair's squared
    programme residuals to their expectation.
    """
    design, item_count = posterior.design, cells.item_count
    names = [effect.name for effect in design.effects]
    if PROGRAMME_EFFECT not in names:
        return None
    index = names.index(PROGRAMME_EFFECT)
    variance, levels = posterior.variances[index], design.effects[index].levels
    columns: Ints = np.full((cells.programme.max() + 1, item_count), -1)
    columns[cells.programme, cells.item] = design.offsets[index] + levels
    observed, expected, count = np.zeros((3, item_count, item_count))
    for row in columns:
        has_pair = np.outer(row >= 0, row >= 0)
        residuals = posterior.global_mean[row] / variance
        covariance = np.eye(item_count) - posterior.scaled_covariance[np.ix_(row, row)]
        observed += has_pair * np.subtract.outer(residuals, residuals) ** 2
        expected += has_pair * compute_difference_variances(covariance / variance)
        count += has_pair
    expected, programme_count = np.maximum(expected, 1e-12), np.maximum(count, 2)
    # The model's variance of a pair's difference on one programme, with the noise of estimation.
    mean_square = 4 * (programme_count - 1) / expected
    between = mean_square * observed / expected / programme_count
    noise = np.maximum(mean_square - 2 * variance, 0) / programme_count
    return ProgrammeVariance(between, np.maximum(between - noise, 0), count - 1)
