"""The mixed model of comparisons, by expectation propagation (EP).

Each answer is a likelihood on the scores of a few cells, and the scores follow a linear mixed
model. Pooling the subjects instead is biased for adaptive trials: they select pairs that each
subject finds close, so pooled scores shrink together.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from earmark.model.arrays import Floats
from earmark.model.group.acceleration import AndersonAccelerator
from earmark.model.group.hyperparameters import PRIOR_SCORE_SD, update_variance
from earmark.model.group.mixed import Evidence, MixedDesign, MixedPosterior
from earmark.model.group.sites import SliderSites, TermSites, create_sites
from earmark.model.group.terms import LikelihoodTerm, sum_by_index

_PRIOR_EFFECT_SD = 0.3
_MAX_RELAXATION = 4.0
_MAX_WIDENING = 1.5  # of the scores' prior variance, which bounds unanimous differences
_MAX_SWEEPS = 200
_WARM_UP_SWEEPS = 2  # the sites must roughly fit before the variances are updated
_STEP_SIZE = 0.8
_TOLERANCE = 3e-3


@dataclass(frozen=True, eq=False)
class HierarchicalFit:
    posterior: MixedPosterior
    evidence: Evidence  # the product of the EP sites
    parameters: dict[str, float]  # of the likelihoods
    log_scale_variance: float  # the uncertainty of the unit, if sliders' gains were learned


def fit_hierarchical(
    terms: Sequence[LikelihoodTerm], design: MixedDesign, *, is_thurstonian: bool
) -> HierarchicalFit:
    """The blocks of `terms` index the cells of `design`, whose first effect is the group's.

    If `is_thurstonian`, responses to sets follow Thurstone's model in place of their likelihood.
    """
    all_sites = [create_sites(term, is_thurstonian=is_thurstonian) for term in terms]
    sliders = next((sites for sites in all_sites if isinstance(sites, SliderSites)), None)
    log_sds = np.log([PRIOR_SCORE_SD] + [2 * _PRIOR_EFFECT_SD] * len(design.effects[1:]))
    arrays = [log_sds, *(array for sites in all_sites for array in sites.list_state())]
    boundaries = np.cumsum([array.size for array in arrays])[:-1]
    accelerator, previous_summary = AndersonAccelerator(), np.array(np.inf)
    for sweep in range(_MAX_SWEEPS):
        evidence = _multiply_sites(all_sites, len(design.blocks))
        posterior = MixedPosterior(design, design.project_evidence(evidence), np.exp(2 * log_sds))
        summary = np.append(posterior.global_mean, np.exp(log_sds))
        change = np.abs(summary - previous_summary).max()
        if sweep > 2 * _WARM_UP_SWEEPS and change < _TOLERANCE * math.hypot(
            1, *np.exp(log_sds[1:])
        ):
            break
        previous_summary, state = summary, np.concatenate(arrays, axis=None)
        for sites in all_sites:
            cells = sites.term.block.index
            covariances = posterior.compute_cell_covariances(cells)
            sites.update_sites(posterior.cell_mean[cells], covariances, _STEP_SIZE)
        if sweep < _WARM_UP_SWEEPS:
            continue
        log_sds[:] = np.log(_update_variances(posterior)) / 2
        if sliders:
            factor = sliders.rescale_gains()
            log_sds += math.log(factor)
            for sites in all_sites:
                sites.rescale_sites(factor)
        state = accelerator.extrapolate_state(state, np.concatenate(arrays, axis=None))
        for array, values in zip(arrays, np.split(state, boundaries), strict=True):
            array.flat = values
    if len(log_sds) > 1:
        variances = np.append(_find_unbiased_variance(posterior), posterior.variances[1:])
        posterior = MixedPosterior(design, design.project_evidence(evidence), variances)
    parameters = {k: v for sites in all_sites for k, v in sites.get_parameters().items()}
    return HierarchicalFit(
        posterior, evidence, parameters, sliders.log_scale_variance if sliders else 0
    )


def _find_unbiased_variance(posterior: MixedPosterior) -> float:
    """Return the prior variance of the group's scores that makes their slope on the truth 1.

    With the sites fixed, the learned variance shrinks the scores, and a flat prior expands them. So
    solve E[estimate · truth] = E[truth · truth] under `posterior`.
    """
    variance, count = posterior.variances[0], posterior.design.effects[0].level_count
    eigenvalues, eigenvectors = np.linalg.eigh(posterior.global_covariance[:count, :count])
    squares = (posterior.global_mean[:count] @ eigenvectors) ** 2
    is_identified = eigenvalues < 0.999 * variance  # the common level is not
    maximum = _MAX_WIDENING * max(variance, PRIOR_SCORE_SD**2 * (1 + posterior.variances[1:].sum()))
    candidates = np.geomspace(variance, maximum, 50)
    products = 1 / (1 - np.outer(1 / variance - 1 / candidates, eigenvalues)) @ squares
    return float(np.interp(squares.sum() + eigenvalues[is_identified].sum(), products, candidates))


def _update_variances(posterior: MixedPosterior) -> Floats:
    squares, dofs = posterior.compute_sums_of_squares(), posterior.compute_effective_dof()
    variances = posterior.variances.copy()
    for index, effect in enumerate(posterior.design.effects[1:], 1):
        ratio = update_variance(squares[index], dofs[index], _PRIOR_EFFECT_SD) / variances[index]
        # The fixed-point update is slow for an effect whose coefficients are weakly determined.
        rate = dofs[index] ** 2 / effect.level_count + _PRIOR_EFFECT_SD**2 / variances[index]
        relaxation = np.clip((dofs[index] + 1) / rate / 2, 1, _MAX_RELAXATION)
        variances[index] *= ratio**relaxation
    variances[0] = update_variance(squares[0], dofs[0], PRIOR_SCORE_SD)
    return variances


def _multiply_sites(all_sites: Sequence[TermSites], cell_count: int) -> Evidence:
    rows, columns, entries = [], [], []
    shift = np.zeros(cell_count)
    for sites in all_sites:
        block, factors = sites.term.block, sites.compute_factors()
        width = block.index.shape[1]
        rows.append(np.repeat(block.index, width, axis=1).ravel())
        columns.append(np.tile(block.index, width).ravel())
        entries.append((block.count[:, None, None] * factors.precision).ravel())
        shift += sum_by_index(block.index, block.count[:, None] * factors.shift, cell_count)
    positions = np.concatenate(rows), np.concatenate(columns)
    shape = cell_count, cell_count
    return Evidence(sparse.csr_array((np.concatenate(entries), positions), shape), shift)
