"""The complete analysis of a dataset, as shown by `earmark fit` and the report."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from earmark.analysis.data.answers import Question
from earmark.analysis.data.dataset import Dataset
from earmark.analysis.evaluation.feature_prediction import FeaturePrediction, evaluate_features
from earmark.analysis.parallel import run_in_parallel
from earmark.analysis.procedures import ProcedureResults, analyse_procedures
from earmark.analysis.screening.flags import ScreeningResult, screen_subjects
from earmark.analysis.settings import FitSettings
from earmark.analysis.statistics.agreement import MAX_SUBJECTS, SubjectAgreement, compute_agreement
from earmark.analysis.statistics.demographics import Demographics, summarise_demographics
from earmark.analysis.statistics.estimate import Estimate
from earmark.analysis.statistics.group import (
    UNITS,
    GroupFit,
    fit_group,
    fit_scores,
    get_unit_factor,
)
from earmark.analysis.statistics.individual import (
    MIN_FIT_SECONDS,
    Score,
    estimate_fit_seconds,
    estimate_subject_scores,
    predict_scores,
)
from earmark.analysis.statistics.predictors import (
    Covariate,
    Factor,
    Predictors,
    read_between_subject_predictors,
    read_condition_factors,
)
from earmark.analysis.statistics.ratings import (
    Distribution,
    describe_ratings,
)
from earmark.analysis.statistics.reliability import Reliability, assess_reliability
from earmark.analysis.statistics.response_bias import (
    Consistency,
    SideBias,
    compute_consistency,
    estimate_side_bias,
    has_presented_sides,
)
from earmark.analysis.wording import format_list
from earmark.errors import EarmarkError
from earmark.model.arrays import Floats
from earmark.progress import Progress, ignore_progress
from earmark.storage.tables.features import FeatureTable

_MAX_SUBJECT_FIT_SECONDS = 9.0
_MAX_PROGRAMMES = 200


@dataclass(frozen=True, kw_only=True)
class SubjectResult:
    answer_count: int
    scores: dict[str, Score]
    programmes: dict[str, dict[str, Score]]
    consistency: Consistency | None
    first_choice_rate: float | None  # proportion of choices; None if the sides are unknown


@dataclass(frozen=True, kw_only=True, eq=False)
class QuestionResult:
    question: Question
    unit: str
    group_fit: GroupFit
    screened: Estimate | None  # excludes flagged subjects; None if none or all are flagged
    programmes: dict[str, Estimate]
    subjects: dict[str, SubjectResult]
    agreement: SubjectAgreement | None
    side_bias: SideBias | None
    reliability: Reliability
    distributions: dict[str, Distribution] = field(default_factory=dict)
    screened_distributions: dict[str, Distribution] = field(default_factory=dict)
    predictions: dict[str, Score] = field(default_factory=dict)
    feature_predictions: list[FeaturePrediction] = field(default_factory=list)

    def get_subject_scores(self) -> Floats:
        return _build_score_matrix(self.subjects, self.question.items)


@dataclass(frozen=True, kw_only=True, eq=False)
class Results:
    dataset: Dataset
    settings: FitSettings
    screening: ScreeningResult
    questions: list[QuestionResult]
    procedures: ProcedureResults
    demographics: list[Demographics]
    notes: list[str]


def analyse_dataset(
    dataset: Dataset,
    settings: FitSettings | None = None,
    features: FeatureTable | None = None,
    progress: Progress = ignore_progress,
) -> Results:
    settings, notes = settings or FitSettings(), list(dataset.notes)
    progress(0, 1)
    screening = screen_subjects(dataset, progress)
    if settings.exclude_flagged and screening.flags:
        dataset = _exclude_flagged(dataset, screening.flagged_subjects)
    between_subjects = read_between_subject_predictors(dataset, settings.groups)
    predictors = _read_predictors(dataset, between_subjects, settings.factors, notes)
    sided = {question: has_presented_sides(question) for question in dataset.questions}
    subjects = _fit_subjects(sided, settings, notes, progress)
    flagged = np.isin(dataset.subjects, screening.flagged_subjects)
    questions = []
    for question in dataset.questions:
        progress(1, 1)
        kept = question.select_subjects(~flagged).drop_unused_items() if flagged.any() else question
        screened = kept if 0 < kept.answer_count < question.answer_count else None
        result = _analyse_question(
            question,
            screened,
            subjects[question],
            sided[question],
            settings,
            predictors[question],
            dataset.visits.get(question.name, ()),
        )
        if features:
            factor = get_unit_factor(question, settings)
            group = replace(
                result.group_fit, estimate=result.group_fit.estimate.scale_by(1 / factor)
            )
            predicted = _scale_scores(predict_scores(question, group, features), factor)
            evaluated = evaluate_features(question.items, result.group_fit.estimate.mean, features)
            result = replace(result, predictions=predicted, feature_predictions=evaluated)
        questions.append(result)
    return Results(
        dataset=dataset,
        settings=settings,
        screening=screening,
        questions=questions,
        procedures=analyse_procedures(dataset),
        demographics=summarise_demographics(dataset, between_subjects),
        notes=notes,
    )


def _exclude_flagged(dataset: Dataset, subjects: Sequence[str]) -> Dataset:
    """Drop the answers of `subjects`, who still count among those who took part."""
    kept = dataset.exclude_subjects(subjects)
    if not kept.list_active_subjects():
        raise EarmarkError("Screening flags every subject, so excluding them leaves no answers.")
    return replace(kept, records=dataset.records, excluded_subjects=dataset.excluded_subjects)


def _read_predictors(
    dataset: Dataset,
    between_subjects: Sequence[Factor | Covariate],
    factor_names: Sequence[str],
    notes: list[str],
) -> dict[Question, Predictors]:
    """Return each question's predictors, and append to `notes` what their tests leave out."""
    predictors = {
        question: Predictors(
            between_subjects, read_condition_factors(dataset, question.items, factor_names)
        )
        for question in dataset.questions
    }
    crossed = {q: p.condition_factors[0] for q, p in predictors.items() if p.condition_factors}
    if factor_names and not crossed:
        raise EarmarkError(
            f"The conditions do not vary in each of the factors {', '.join(factor_names)}. "
            "Name columns that have one value for each condition, or give one "
            "factor for each part of the conditions' names, such as two for opus_32."
        )
    uncrossed = [item for q, f in crossed.items() for item in q.items if item not in f.levels]
    if uncrossed:
        names = format_list(dict.fromkeys(uncrossed))
        notes.append(f"Left out of the tests of {format_list(factor_names)}: {names}.")
    has_values = Predictors(between_subjects).has_values
    if missing := [name for name in dataset.list_active_subjects() if not has_values(name)]:
        names = " or ".join(predictor.name for predictor in between_subjects)
        notes.append(f"Left out of the ANOVA, for a missing {names}: {format_list(missing)}.")
    return predictors


def _fit_subjects(
    sided: dict[Question, bool], settings: FitSettings, notes: list[str], progress: Progress
) -> dict[Question, dict[str, SubjectResult]]:
    def should_fit(question: Question) -> bool:
        needs_agreement = len(question.get_subject_codes()) <= MAX_SUBJECTS
        return question.subjects != ("",) and (needs_agreement or settings.subjects != "needed")

    def is_affordable(seconds: float) -> bool:
        return settings.subjects == "all" or seconds <= _MAX_SUBJECT_FIT_SECONDS

    questions = [*filter(should_fit, sided)]
    seconds = MIN_FIT_SECONDS * sum(len(question.get_subject_codes()) for question in questions)
    subsets = {q: q.split_by_subject() for q in questions} if is_affordable(seconds) else {}
    jobs = [(q, code, subset) for q in subsets for code, subset in subsets[q].items()]
    results: dict[Question, dict[str, SubjectResult]] = {question: {} for question in sided}
    if not is_affordable(max(seconds, sum(estimate_fit_seconds(job[2]) for job in jobs))):
        notes.append("Too many answers to fit each subject by default: see the export's scores.")
        return results
    # Ratings are averaged in less time than they would take to reach another process.
    arguments = [(subset, sided[q], settings) for q, _, subset in jobs if not q.is_rated]
    fitted = iter(run_in_parallel(_fit_subject, arguments, progress))
    for question, code, subset in jobs:
        result = _fit_subject(subset, False, settings) if question.is_rated else next(fitted)
        results[question][question.subjects[code]] = result
    return results


def _analyse_question(
    question: Question,
    screened: Question | None,
    subjects: dict[str, SubjectResult],
    sided: bool,
    settings: FitSettings,
    predictors: Predictors,
    visits: Sequence[Question],
) -> QuestionResult:
    has_programmes = 1 < len(question.get_programme_codes()) <= _MAX_PROGRAMMES
    programmes = question.split_by_programme() if has_programmes else {}
    group, bias = fit_group(question, settings, predictors), None
    if sided:
        bias = estimate_side_bias(
            question, link=settings.likelihood, flat=group.is_maximum_likelihood
        )
    factor = get_unit_factor(question, settings)
    subject_scores = _build_score_matrix(subjects, question.items)
    return QuestionResult(
        question=question,
        unit=question.scale.unit if question.scale else UNITS[settings.unit][1],
        group_fit=group,
        screened=fit_scores(screened, settings).estimate if screened else None,
        programmes={name: fit_scores(q, settings).estimate for name, q in programmes.items()},
        subjects=dict(sorted(subjects.items())),
        agreement=compute_agreement(tuple(subjects), subject_scores),
        reliability=assess_reliability(question, tuple(subjects), subject_scores, visits),
        side_bias=bias
        and replace(bias, mean=factor * bias.mean, standard_error=factor * bias.standard_error),
        distributions=describe_ratings(question),
        screened_distributions=describe_ratings(screened) if screened else {},
    )


def _fit_subject(question: Question, sided: bool, settings: FitSettings) -> SubjectResult:
    factor = get_unit_factor(question, settings)

    def fit_subset(subset: Question) -> dict[str, Score]:
        return _scale_scores(estimate_subject_scores(subset, sided=sided), factor)

    programmes, pairs = {}, question.pairs
    if settings.subjects == "all" and len(question.programmes) > 1:
        programmes = {name: fit_subset(q) for name, q in question.split_by_programme().items()}
    choices = pairs.second_preference[pairs.second_preference != 0.5]
    return SubjectResult(
        answer_count=question.answer_count,
        scores=fit_subset(question),
        programmes=programmes,
        consistency=compute_consistency(pairs) if len(pairs) else None,
        first_choice_rate=float(np.mean(choices < 0.5)) if sided and len(choices) else None,
    )


def _scale_scores(scores: dict[str, Score], factor: float) -> dict[str, Score]:
    if factor == 1:
        return scores
    return {
        item: Score(factor * s.mean, s.standard_error and factor * s.standard_error)
        for item, s in scores.items()
    }


def _build_score_matrix(subjects: dict[str, SubjectResult], items: tuple[str, ...]) -> Floats:
    """Return mean scores, shape (subjects, items), with NaN for items not presented."""
    column = {item: position for position, item in enumerate(items)}
    matrix = np.full((len(subjects), len(items)), np.nan)
    for row, subject in zip(matrix, subjects.values(), strict=True):
        row[[column[item] for item in subject.scores]] = [s.mean for s in subject.scores.values()]
    return matrix
