"""The group model's ANOVA table and variance components, for ratings and comparisons alike."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy import linalg, sparse
from scipy.special import fdtrc

from earmark.analysis.data.answers import Question
from earmark.analysis.statistics.design import (
    CELL_EFFECT,
    Cells,
    build_design,
    encode_term,
    iter_factor_terms,
    list_random_effects,
)
from earmark.analysis.statistics.estimate import Estimate
from earmark.analysis.statistics.predictors import Covariate, Factor, Predictors
from earmark.model.arrays import Bools, Floats
from earmark.model.group.mixed import Evidence, MixedDesign
from earmark.model.group.moments import estimate_variances_by_moments
from earmark.model.group.reml import MIN_VARIANCE, RemlFit, RemlProblem, fit_reml

# Above these limits a fit takes more than a few seconds or a few hundred megabytes.
_MAX_OPERATIONS = 1.2e10
_MAX_ARRAY_ENTRIES = 1.6e7
_MAX_FIXED_COEFFICIENTS = 1_000
_FIXED_VARIANCE = 1e5  # effectively a flat prior
_INITIAL_VARIANCE = 0.1
_MIN_RESIDUAL_VARIANCE = 1e-4


@dataclass(frozen=True, eq=False)
class Observations:
    """Gaussian evidence on `cells`: standardised ratings, or the EP sites of comparisons.

    A value x of the model is `offset + scale * x` in the unit of the scores.
    """

    cells: Cells
    evidence: Evidence
    scale: float = 1.0
    offset: float = 0.0
    min_residual_variance: float | None = None  # None for comparisons, whose noise is the unit
    initial_variances: Mapping[str, float] = field(default_factory=dict)

    def select_cells(self, mask: Bools) -> Observations:
        if mask.all():
            return self
        precision, shift = self.evidence
        evidence = Evidence(precision[mask][:, mask], shift[mask])
        return replace(self, cells=self.cells.select_rows(mask), evidence=evidence)


@dataclass(frozen=True)
class AnovaRow:
    effect: str
    f: float
    numerator_dof: int
    denominator_dof: float
    p: float

    @property
    def partial_eta_squared(self) -> float:
        return self.f * self.numerator_dof / (self.f * self.numerator_dof + self.denominator_dof)


@dataclass(frozen=True)
class VarianceComponent:
    """A random effect's standard deviation, with its approximate 95% CI."""

    name: str
    sd: float
    low: float
    high: float

    def scale_by(self, factor: float) -> VarianceComponent:
        return VarianceComponent(self.name, factor * self.sd, factor * self.low, factor * self.high)


@dataclass(frozen=True, eq=False)
class MixedModelFit:
    reml: RemlFit
    anova: list[AnovaRow]
    variance_components: list[VarianceComponent]
    slopes: dict[str, Estimate]  # by covariate: each item's change for one unit of it


def observe_ratings(question: Question) -> Observations:
    ratings = question.ratings
    offset, scale = float(ratings.value.mean()), float(ratings.value.std()) or 1.0
    values = (ratings.value - offset) / scale
    rounding_variance = np.diff(np.unique(values)).min(initial=1) ** 2 / 12
    return Observations(
        Cells(ratings.subject, ratings.programme, ratings.item, len(question.items), True),
        Evidence(sparse.eye_array(len(values), format="csr"), values),
        scale,
        offset,
        max(float(rounding_variance), _MIN_RESIDUAL_VARIANCE),
    )


def fit_mixed_model(
    question: Question,
    observations: Observations,
    predictors: Predictors = Predictors(),  # noqa: B008 - frozen
    *,
    block_choices: Sequence[str] = ("subject",),
) -> MixedModelFit | None:
    """Return None above the size limits, or if the observations leave no degrees of freedom.

    The fit uses the cheapest of `block_choices`, which does not change its results.
    """
    has_values = np.array([predictors.has_values(name) for name in question.subjects])
    observations = observations.select_cells(has_values[observations.cells.subject])
    cells = observations.cells
    if not len(cells.item):
        return None
    subjects = [question.subjects[code] for code in np.unique(cells.subject)]
    columns = [_encode_predictor(p, question, subjects) for p in predictors.between_subjects]
    subject_columns = [column for matrix in columns for column in matrix]
    fixed_count = 1 + len(subject_columns)
    coefficient_count = fixed_count * cells.item_count
    residual_dof = question.answer_count - coefficient_count + (not cells.is_rated)
    if residual_dof < 1 or coefficient_count > _MAX_FIXED_COEFFICIENTS:
        return None
    if subject_columns and fixed_count >= len(subjects):
        return None
    design = _select_design(
        cells, question.items, predictors.condition_factors, subject_columns, block_choices
    )
    if design is None:
        return None
    names, reml = _fit_variances(observations, design, fixed_count)
    sds = np.sqrt(
        [reml.variances * (reml.variances > MIN_VARIANCE), *reml.compute_variance_intervals()]
    )
    components = [
        VarianceComponent(name, *row).scale_by(observations.scale)
        for name, row in zip(names, sds.T.tolist(), strict=True)
    ]
    anova, slopes = [], {}
    selectors = np.split(np.eye(fixed_count), np.cumsum([1, *map(len, columns)])[:-1])
    for predictor, selector in zip((None, *predictors.between_subjects), selectors, strict=True):
        for term, contrasts in _iter_contrasts(question, predictors.condition_factors):
            name = ":".join(filter(None, [term, predictor.name if predictor else ""]))
            if name and (
                statistic := reml.test_contrasts(np.kron(selector, contrasts).astype(float))
            ):
                f, numerator_dof = statistic.f, statistic.numerator_dof
                dof = min(statistic.denominator_dof, residual_dof)
                anova.append(
                    AnovaRow(name, f, numerator_dof, dof, float(fdtrc(numerator_dof, dof, f)))
                )
        if isinstance(predictor, Covariate):
            slope = _estimate_slopes(question, reml, selector, len(subjects) - fixed_count)
            sd = float(np.std([predictor.values[name] for name in subjects])) or 1.0
            slopes[predictor.name] = slope.scale_by(observations.scale / sd)
    return MixedModelFit(reml, anova, components, slopes)


def _fit_variances(
    observations: Observations, design: MixedDesign, fixed_count: int
) -> tuple[list[str], RemlFit]:
    """Return the names of the variances, and the fit."""
    names = [effect.name for effect in design.effects[fixed_count:]]
    names += ["residual"] * observations.cells.is_rated
    problem = RemlProblem(
        design,
        observations.evidence,
        fixed_count,
        _FIXED_VARIANCE,
        observations.min_residual_variance,
    )
    if observations.cells.is_rated:
        levels = [effect.levels for effect in design.effects[fixed_count - 1 :]]
        initial = estimate_variances_by_moments(observations.evidence.shift, levels)[1:]
    else:
        initial = np.array(
            [observations.initial_variances.get(n, _INITIAL_VARIANCE) for n in names]
        )
    return names, fit_reml(problem, initial)


def _select_design(
    cells: Cells,
    items: Sequence[str],
    factors: Sequence[Factor],
    subject_columns: Sequence[Floats],
    block_choices: Sequence[str],
) -> MixedDesign | None:
    """Return the full design, or else one without the three-way interaction, if it is too large."""
    effects = list_random_effects(cells, items, factors)
    reduced = [effect for effect in effects if effect.name != CELL_EFFECT]
    for random_effects in (effects, reduced)[: 1 + (len(reduced) < len(effects))]:
        designs = (
            build_design(cells, random_effects, block_by=name, subject_columns=subject_columns)
            for name in block_choices
        )
        affordable = [
            design
            for design in designs
            if design.estimate_operation_count() <= _MAX_OPERATIONS
            and design.count_array_entries() <= _MAX_ARRAY_ENTRIES
        ]
        if affordable:
            return min(affordable, key=MixedDesign.estimate_operation_count)
    return None


def _encode_predictor(
    predictor: Factor | Covariate, question: Question, subjects: Sequence[str]
) -> Floats:
    """Return sum-to-zero contrasts or a standardised covariate, shape (columns, all subjects)."""
    if isinstance(predictor, Covariate):
        present = [predictor.values[name] for name in subjects]
        values = np.array([[predictor.values.get(name, 0.0) for name in question.subjects]])
        standardised: Floats = (values - np.mean(present)) / (np.std(present) or 1.0)
        return standardised
    levels = sorted({predictor.levels[name] for name in subjects})
    indicators = np.equal.outer(levels, [predictor.levels.get(n, "") for n in question.subjects])
    contrasts: Floats = linalg.helmert(len(levels)) @ indicators
    return contrasts


def _iter_contrasts(question: Question, factors: Sequence[Factor]) -> Iterator[tuple[str, Floats]]:
    """Yield each within-subject term's name and contrasts of the items; "" is the mean rating."""
    items = question.items
    if question.is_rated:
        yield "", np.full((1, len(items)), len(items) ** -0.5)
    if len(items) > 1:
        yield "condition", linalg.helmert(len(items))
    if not factors:
        return
    is_crossed = np.array([item in factors[0].levels for item in items])
    indicators = {
        tuple(factor.name for factor in term): np.eye(len(items))[encode_term(term, items)]
        * is_crossed[:, None]
        for term in ((), *iter_factor_terms(factors))
    }
    for names, columns in list(indicators.items())[1:]:
        # Adjust for each term that does not contain this one, so that crossing may be incomplete.
        others = linalg.orth(np.hstack([c for n, c in indicators.items() if not {*names} <= {*n}]))
        _, singular_values, basis = np.linalg.svd((columns - others @ (others.T @ columns)).T)
        if len(contrasts := basis[singular_values > 1e-8]):
            yield ":".join(names), contrasts


def _estimate_slopes(question: Question, reml: RemlFit, selector: Floats, dof: int) -> Estimate:
    item_count = len(question.items)
    rows = np.kron(selector, np.eye(item_count) - (not question.is_rated) / item_count)
    size, posterior = rows.shape[1], reml.posterior
    covariance = rows @ posterior.global_covariance[:size, :size] @ rows.T
    mean = rows @ posterior.global_mean[:size]
    return Estimate(question.items, mean, covariance, np.full(item_count, float(dof)))
