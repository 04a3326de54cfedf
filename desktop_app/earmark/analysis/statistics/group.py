"""The group model of one question, whatever its source and its kind of answer."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from earmark.analysis.data.answers import Question
from earmark.analysis.settings import FitSettings, Unit
from earmark.analysis.statistics.design import SUBJECT_EFFECT
from earmark.analysis.statistics.equivalence import Equivalence, run_equivalence_tests
from earmark.analysis.statistics.estimate import MAX_TESTED_ITEMS, Difference, Estimate
from earmark.analysis.statistics.individual import estimate_fit_seconds, estimate_subject_scores
from earmark.analysis.statistics.marginal_means import (
    estimate_marginal_means,
    estimate_programme_variance,
)
from earmark.analysis.statistics.mixed_model import (
    AnovaRow,
    MixedModelFit,
    VarianceComponent,
    fit_mixed_model,
    observe_ratings,
)
from earmark.analysis.statistics.predictors import Factor, Predictors
from earmark.analysis.statistics.ratings import estimate_mean_ratings, has_unequal_repeats
from earmark.analysis.statistics.response_bias import has_presented_sides
from earmark.analysis.statistics.scaling import ScoreFit, fit_group_scores
from earmark.model.likelihoods.discrete import LOGIT_SLOPE, PAIR_NOISE

UNITS: dict[Unit, tuple[float, str]] = {
    "probit": (1.0, "probit units: a is chosen over b with probability Φ((a\xa0−\xa0b)/√2)"),
    "jod": (1.4826 / PAIR_NOISE, "JOD: a lead of 1 is chosen 75% of the time"),
    "logit": (LOGIT_SLOPE, "logits: a − b is the log of the odds that a is chosen over b"),
}
_MAX_SESSION_FIT_SECONDS = 2.0


@dataclass(frozen=True)
class SubjectGroup:
    subject_count: int
    estimate: Estimate


@dataclass(frozen=True, kw_only=True, eq=False)
class GroupFit(ScoreFit):
    """The scores with their tests. All values are in the unit of the settings."""

    predictors: Predictors
    anova: list[AnovaRow] = field(default_factory=list)
    variance_components: list[VarianceComponent] = field(default_factory=list)
    # Of comparisons. `sd` is 0 unless its interval excludes 0.
    subject_spread: VarianceComponent | None = None
    rating_sd: float | None = None  # the root of the summed variance components, for Cohen's d
    groups: dict[str, dict[str, SubjectGroup]] = field(default_factory=dict)  # by factor and level
    slopes: dict[str, Estimate] = field(default_factory=dict)  # by covariate
    margin: float | None = None  # of the equivalence tests
    equivalences: list[Equivalence] = field(default_factory=list)

    @cached_property
    def differences(self) -> list[Difference]:
        """The test of each pair; empty above `MAX_TESTED_ITEMS`."""
        is_tested = len(self.estimate.items) <= MAX_TESTED_ITEMS
        return self.estimate.compute_differences() if is_tested else []


def get_unit_factor(question: Question, settings: FitSettings) -> float:
    return 1.0 if question.is_rated else UNITS[settings.unit][0]


def fit_scores(question: Question, settings: FitSettings) -> ScoreFit:
    """Return the scores in the unit of `settings`, without the tests of `fit_group`."""
    if question.is_rated:
        return _fit_ratings(question)
    fit = fit_group_scores(question, link=settings.likelihood, flat=settings.prior == "flat")
    estimate = fit.estimate
    is_default = (settings.likelihood, settings.prior) == ("probit", "learned")
    if is_default and _is_one_session(question):
        # Match the single subject's exported scores, which model side bias and lapses.
        scores = estimate_subject_scores(question, sided=has_presented_sides(question))
        mean, sd = np.array(
            [(scores[item].mean, scores[item].standard_error) for item in question.items]
        ).T
        error_ratio = sd / estimate.standard_error
        covariance = estimate.covariance * np.outer(error_ratio, error_ratio)
        estimate = replace(estimate, mean=mean, covariance=covariance)
    factor, observations = get_unit_factor(question, settings), fit.observations
    return replace(
        fit,
        estimate=estimate.scale_by(factor),
        observations=observations and replace(observations, scale=factor * observations.scale),
    )


def fit_group(
    question: Question, settings: FitSettings, predictors: Predictors | None = None
) -> GroupFit:
    fit, predictors = fit_scores(question, settings), predictors or Predictors()
    result = GroupFit(**vars(fit), predictors=predictors)
    if observations := fit.observations:
        blocks = ("subject", "programme") if question.is_rated else ("subject",)
        model = fit_mixed_model(question, observations, block_choices=blocks)
        if model:
            result = _add_variance_results(result, model, get_unit_factor(question, settings))
        if predictors.between_subjects or predictors.condition_factors:
            model = fit_mixed_model(question, observations, predictors, block_choices=blocks)
        if model:
            result = replace(
                result,
                anova=model.anova,
                variance_components=model.variance_components,
                slopes={n: s.scale_by(fit.marginal_factor) for n, s in model.slopes.items()},
            )
        else:
            result = replace(result, notes=[*result.notes, *_explain_missing_anova(question)])
    if settings.margin and len(question.items) <= MAX_TESTED_ITEMS:
        equivalences = run_equivalence_tests(question, result.estimate, settings.margin)
        result = replace(result, margin=settings.margin, equivalences=equivalences)
    groups = {
        predictor.name: _fit_subject_groups(question, settings, predictor)
        for predictor in predictors.between_subjects
        if isinstance(predictor, Factor)
    }
    return replace(result, groups=groups)


def _is_one_session(question: Question) -> bool:
    """Return whether one named subject gave all the answers, and few enough to fit quickly."""
    return (
        question.subjects != ("",)
        and len(question.get_subject_codes()) == 1
        and estimate_fit_seconds(question) < _MAX_SESSION_FIT_SECONDS
    )


def _explain_missing_anova(question: Question) -> list[str]:
    """Return a note, unless there are too few answers for anyone to expect the ANOVA."""
    if question.answer_count <= len(question.items):
        return []
    return [
        "There is no ANOVA: the mixed model is above its size limit, or has no fewer "
        "between-subject coefficients than subjects."
    ]


def _fit_ratings(question: Question) -> ScoreFit:
    estimate, observations = estimate_mean_ratings(question), observe_ratings(question)
    if not (
        has_unequal_repeats(question.ratings) and (model := fit_mixed_model(question, observations))
    ):
        return ScoreFit(estimate, "mean rating", observations=observations)
    cells, posterior = observations.cells, model.reml.posterior
    marginal = estimate_marginal_means(question.items, cells, posterior)
    if len(question.items) <= MAX_TESTED_ITEMS:
        programme_variance = estimate_programme_variance(cells, posterior)
        marginal = replace(marginal, programme_variance=programme_variance)
    marginal = marginal.scale_by(observations.scale)
    mean = np.clip(marginal.mean + observations.offset, *estimate.bounds)
    marginal = replace(marginal, mean=mean, bounds=estimate.bounds)
    return ScoreFit(marginal, "marginal mean rating", observations=observations)


def _add_variance_results(fit: GroupFit, model: MixedModelFit, unit_factor: float) -> GroupFit:
    """Add the results that come from the model without predictors."""
    assert fit.observations
    cells, components = fit.observations.cells, model.variance_components
    if cells.is_rated:
        return replace(fit, rating_sd=math.hypot(*(component.sd for component in components)))
    if cells.item_count <= MAX_TESTED_ITEMS and (
        variance := estimate_programme_variance(cells, model.reml.posterior)
    ):
        variance = variance.scale_by(fit.observations.scale * fit.marginal_factor)
        fit = replace(fit, estimate=replace(fit.estimate, programme_variance=variance))
    if spread := next((c for c in components if c.name == SUBJECT_EFFECT), None):
        # A subject's scores are pooled over programmes, whose effects then count as noise.
        noise = math.hypot(1, *(c.sd / unit_factor for c in components if c is not spread))
        spread = replace(spread, sd=spread.sd * (spread.low > 0)).scale_by(1 / noise)
    return replace(fit, subject_spread=spread)


def _fit_subject_groups(
    question: Question, settings: FitSettings, factor: Factor
) -> dict[str, SubjectGroup]:
    groups = {}
    for level in factor.list_levels():
        mask = np.array([factor.levels.get(subject) == level for subject in question.subjects])
        subset = question.select_subjects(mask)
        if subset.answer_count:
            estimate = fit_scores(subset.drop_unused_items(), settings).estimate
            groups[level] = SubjectGroup(len(subset.get_subject_codes()), estimate)
    return groups
