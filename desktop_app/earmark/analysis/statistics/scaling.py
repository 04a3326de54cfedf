"""Group scores from comparisons, with intervals that include between-subject variance."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from earmark.analysis.data.answers import Question
from earmark.analysis.settings import Link
from earmark.analysis.statistics.connectivity import check_connectivity
from earmark.analysis.statistics.design import (
    CELL_EFFECT,
    PROGRAMME_EFFECT,
    Cells,
    build_design,
    list_random_effects,
)
from earmark.analysis.statistics.estimate import NORMAL_DOF, Estimate, centre_covariance
from earmark.analysis.statistics.likelihood_terms import build_terms
from earmark.analysis.statistics.marginal_means import blend_with_sandwich, estimate_marginal_means
from earmark.analysis.statistics.mixed_model import Observations
from earmark.model.group.hierarchical import fit_hierarchical
from earmark.model.group.mixed import MixedDesign
from earmark.model.group.pooled import GroupPosterior, compute_subject_gradients, fit_pooled
from earmark.model.group.terms import LikelihoodTerm

_POOLED_MODEL_WEIGHT = 0.25  # of the model-based covariance against the sandwich, in subjects
_DIVERGED_VARIANCE = 100.0  # marks a score with no finite MLE, as when all answers are ties
# Above these limits the hierarchical fit takes more than a few seconds or a few hundred megabytes.
_MAX_ITEMS_TIMES_ANSWERS = 2e8
_MAX_ROWS = 200_000
_MAX_OPERATIONS = 4e9
_MAX_ARRAY_ENTRIES = 2.4e7


@dataclass(frozen=True, eq=False)
class ScoreFit:
    """Mean ratings, or marginal scores: P(a random subject prefers a) = Phi((a - b) / sqrt(2))."""

    estimate: Estimate
    method: str  # hierarchical, pooled, maximum likelihood, mean rating or marginal mean rating
    parameters: dict[str, float] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    observations: Observations | None = None  # None if the subjects' answers were pooled
    marginal_factor: float = 1.0  # from the unit of `observations.scale` to that of `estimate`

    @property
    def is_maximum_likelihood(self) -> bool:
        return self.method == "maximum likelihood"


def fit_group_scores(question: Question, *, link: Link = "probit", flat: bool = False) -> ScoreFit:
    """With `flat`, pool all answers and use no prior: the standard maximum-likelihood fit."""
    item_count = len(question.items)
    pooled_terms = build_terms(question, link=link)
    notes, components = check_connectivity(question, pooled_terms)
    mle = fit_pooled(pooled_terms, item_count, flat=True) if flat and not notes else None
    if flat and not (mle and centre_covariance(mle.covariance).max() < _DIVERGED_VARIANCE):
        mle = None
        notes.append("No maximum-likelihood scores exist, so the default prior was used.")
    if mle or not (fit := _try_hierarchical_fit(question, link)):
        solution = mle or fit_pooled(pooled_terms, item_count)
        estimate = _estimate_pooled_scores(question, solution, link)
        fit = ScoreFit(estimate, "maximum likelihood" if mle else "pooled", solution.parameters)
    return replace(fit, estimate=replace(fit.estimate, components=components), notes=notes)


def _estimate_pooled_scores(question: Question, solution: GroupPosterior, link: Link) -> Estimate:
    estimate = Estimate(
        question.items,
        solution.mean - solution.mean.mean(),
        centre_covariance(solution.covariance),
        np.full(len(question.items), NORMAL_DOF),
    )
    if len(question.get_subject_codes()) == 1:
        return estimate
    terms = build_terms(question, (question.pairs.subject, question.rankings.subject), link)
    gradients = compute_subject_gradients(terms, solution, len(question.subjects))
    return blend_with_sandwich(
        estimate,
        gradients.gradient,
        gradients.information,
        solution.covariance - solution.covariance.mean(axis=0),
        solution.prior_variance,
        _POOLED_MODEL_WEIGHT,
    )


def _try_hierarchical_fit(question: Question, link: Link) -> ScoreFit | None:
    """Return None above the size limits."""
    if len(question.items) * len(question.pairs) > _MAX_ITEMS_TIMES_ANSWERS:
        return None
    terms, cells = _build_cell_terms(question, link)
    if sum(len(term.owner) for term in terms) > _MAX_ROWS or not (design := _select_design(cells)):
        return None
    fit = fit_hierarchical(terms, design, is_thurstonian=link == "probit")
    variances = {
        effect.name: float(variance)
        for effect, variance in zip(design.effects[1:], fit.posterior.variances[1:], strict=True)
    }
    # Marginalise over subjects and the tested programmes, whose variance adds to the noise.
    programme_variance = variances.get(PROGRAMME_EFFECT, 0) / len(question.get_programme_codes())
    marginal_factor = 1 / math.sqrt(1 + sum(variances.values()) - programme_variance)
    estimate = estimate_marginal_means(question.items, cells, fit.posterior)
    # The marginal scores depend on the unit less, the more of their noise is between subjects.
    estimate = _add_scale_variance(estimate, fit.log_scale_variance * marginal_factor**4)
    return ScoreFit(
        estimate.scale_by(marginal_factor),
        "hierarchical" if design.block_count > 1 else "pooled",
        fit.parameters,
        observations=Observations(cells, fit.evidence, initial_variances=variances),
        marginal_factor=marginal_factor,
    )


def _add_scale_variance(estimate: Estimate, log_scale_variance: float) -> Estimate:
    """Widen the covariance along the scores, so that their log scale has at least that variance."""
    mean = estimate.mean
    if not (log_scale_variance and mean.any()):
        return estimate
    model_variance = float(mean @ estimate.covariance @ mean / (mean @ mean) ** 2)
    excess = max(log_scale_variance - model_variance, 0)
    return replace(estimate, covariance=estimate.covariance + excess * np.outer(mean, mean))


def _build_cell_terms(question: Question, link: Link) -> tuple[list[LikelihoodTerm], Cells]:
    """Return terms that index cells instead of items, and whose owners are subjects."""
    item_count, programme_count = len(question.items), len(question.programmes)
    pair_units, ranking_units = (
        rows.subject * programme_count + rows.programme
        for rows in (question.pairs, question.rankings)
    )
    terms = build_terms(question, (pair_units, ranking_units), link, has_gains=True)
    keys = [term.owner[:, None] * item_count + term.block.index for term in terms]
    distinct = np.unique(np.concatenate([key.ravel() for key in keys]))
    subject, programme, item = np.unravel_index(
        distinct, (len(question.subjects), programme_count, item_count)
    )
    cell_terms = [
        replace(
            term,
            block=replace(term.block, index=np.searchsorted(distinct, key)),
            owner=term.owner // programme_count,
        )
        for term, key in zip(terms, keys, strict=True)
    ]
    return cell_terms, Cells(subject, programme, item, item_count, is_rated=False)


def _select_design(cells: Cells) -> MixedDesign | None:
    """Return the fullest design within the size limits. One subject's programmes are pooled."""
    effects = list_random_effects(cells) if np.ptp(cells.subject) else []
    for omitted in ((), (CELL_EFFECT,), (CELL_EFFECT, PROGRAMME_EFFECT)):
        design = build_design(cells, [effect for effect in effects if effect.name not in omitted])
        entry_count = max(design.block_count * design.width, design.index.size) * design.width
        if (
            design.estimate_operation_count() <= _MAX_OPERATIONS
            and entry_count <= _MAX_ARRAY_ENTRIES
        ):
            return design
    return None
