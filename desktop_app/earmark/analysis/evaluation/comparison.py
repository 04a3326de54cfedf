"""Comparison of models on one question, each fitted to one subject at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from earmark import Items
from earmark.analysis.data.answers import Question
from earmark.analysis.data.dataset import Dataset
from earmark.analysis.evaluation.cross_validation import (
    MIN_SAMPLES,
    CrossValidationSettings,
    LearningCurvePoint,
    Losses,
    compute_learning_curve,
    validate_on_held_out_items,
)
from earmark.analysis.evaluation.metrics import run_mcnemar_test, run_sign_test
from earmark.analysis.evaluation.mixtures import find_mixtures
from earmark.analysis.evaluation.models import (
    GaussianProcessModel,
    Model,
    Samples,
    ThurstoneModel,
    list_models,
    split_samples_by_subject,
)
from earmark.analysis.parallel import run_in_parallel
from earmark.analysis.statistics.estimate import adjust_holm
from earmark.analysis.statistics.individual import select_feature_rows
from earmark.errors import EarmarkError
from earmark.model.arrays import Floats
from earmark.progress import Progress, ignore_progress
from earmark.storage.tables.features import FeatureTable

_TOTAL_CURVE_FOLDS = 40
_MAX_REPORT_SUBJECTS = 12
_MAX_REPORT_ITEMS = 200


@dataclass(frozen=True, kw_only=True)
class CurvePoint:
    """Means over subjects. Tau, precision and nDCG compare with the same model on all answers."""

    answer_count: float
    error: float
    subject_errors: list[float]  # shape (subjects,)
    log_loss: float
    tau: float
    precision: float
    ndcg: float
    p: float | None  # McNemar's, against the best model at this size


@dataclass(frozen=True, kw_only=True)
class ModelResult:
    """For ratings, errors are absolute, on a scale of 0 to 1. Tests are against the best model."""

    name: str
    error: float
    squared_error: float | None
    log_loss: float
    p: float | None = None  # McNemar's for pairs, or a sign test on log loss; adjusted by Holm
    held_out_item_error: float | None = None
    bayes_factor: float | None = None  # the summed leave-one-out log factor against the default
    bayes_p: float | None = None
    bayes_factors: list[float]
    curve: list[CurvePoint]


@dataclass(frozen=True, kw_only=True)
class Comparison:
    question: str
    is_rated: bool
    subject_count: int
    answer_count: int
    baselines: dict[str, float]  # errors of predictions that ignore the stimuli
    models: list[ModelResult]  # by ascending log loss


@dataclass(frozen=True)
class _Evaluation:
    curve: list[LearningCurvePoint]
    held_out_items: Losses | None
    loo_log_likelihood: Floats | None


def compare_models(
    dataset: Dataset,
    features: FeatureTable | None = None,
    settings: CrossValidationSettings | None = None,
    progress: Progress = ignore_progress,
) -> list[Comparison]:
    settings = settings or CrossValidationSettings()
    plans, jobs = [], []
    for question in map(Question.convert_rankings_to_pairs, dataset.questions):
        if len(question.items) > 1 and (subjects := _get_subject_samples(question)):
            space = Items(
                question.items,
                features and select_feature_rows(features, question.items),
                mixtures=find_mixtures(dataset, question.items, features),
            )
            models = list_models(question, space)
            question_settings = replace(
                settings, curve_folds=-(-_TOTAL_CURVE_FOLDS // len(subjects))
            )
            plans.append((question, subjects, models))
            jobs += [
                (model, space, samples, question_settings, seed)
                for model in models
                for seed, samples in enumerate(subjects)
            ]
    if not plans:
        raise EarmarkError(
            f"{dataset.source}: no subject has {MIN_SAMPLES} pairs or ratings of several items "
            "for one question, so none can be held out. "
            "Add answers, or analyse the table without its subject column."
        )
    runs = iter(run_in_parallel(_evaluate_model, jobs, progress))
    return [
        _summarise_runs(question, subjects, {m: [next(runs) for _ in subjects] for m in models})
        for question, subjects, models in plans
    ]


def compute_report_curve(question: Question) -> Comparison | None:
    """Return the learning curve of `ThurstoneModel` on a sample of the subjects."""
    subjects = [] if question.is_rated else _get_subject_samples(question)
    if not subjects or len(question.items) > _MAX_REPORT_ITEMS:
        return None
    subjects = subjects[:: -(-len(subjects) // _MAX_REPORT_SUBJECTS)]
    space, settings = Items(question.items), CrossValidationSettings(folds=5, curve_folds=3)
    runs = [
        _Evaluation(
            compute_learning_curve(ThurstoneModel(), space, samples, settings, seed), None, None
        )
        for seed, samples in enumerate(subjects)
    ]
    return _summarise_runs(question, subjects, {ThurstoneModel(): runs})


def _get_subject_samples(question: Question) -> list[Samples]:
    return [
        samples for samples in split_samples_by_subject(question) if len(samples) >= MIN_SAMPLES
    ]


def _evaluate_model(
    model: Model, space: Items, samples: Samples, settings: CrossValidationSettings, seed: int
) -> _Evaluation:
    return _Evaluation(
        compute_learning_curve(model, space, samples, settings, seed),
        validate_on_held_out_items(model, space, samples, settings, seed)
        if space.groups or space.mixtures
        else None,
        model.compute_loo_log_likelihood(space, samples)
        if isinstance(model, GaussianProcessModel)
        else None,
    )


def _summarise_runs(
    question: Question, subjects: Sequence[Samples], runs: dict[Model, list[_Evaluation]]
) -> Comparison:
    def compute_log_loss(model: Model) -> float:
        return float(np.mean([run.curve[-1].losses.log_loss.mean() for run in runs[model]]))

    default, ranked = next(iter(runs)), sorted(runs, key=compute_log_loss)
    losses = {model: _collect_losses(runs[model], -1) for model in ranked}
    best = losses[ranked[0]]
    p = [
        min(2 * run_sign_test(losses[model].log_loss - best.log_loss), 1)
        if question.is_rated
        else run_mcnemar_test(losses[model].error, best.error)
        for model in ranked[1:]
    ]
    results = []
    for model, p_holm in zip(ranked, [None, *adjust_holm(np.array(p)).tolist()], strict=True):
        curve = _average_curves(runs[model], None if question.is_rated else runs[ranked[0]])
        factors = _compute_bayes_factors(model, default, runs)
        item_errors = [
            run.held_out_items.error for run in runs[model] if run.held_out_items is not None
        ]
        mean_item_errors = [errors.mean() for errors in item_errors if len(errors)]
        results.append(
            ModelResult(
                name=model.name,
                error=curve[-1].error,
                squared_error=float(np.mean(losses[model].error ** 2))
                if question.is_rated
                else None,
                log_loss=compute_log_loss(model),
                p=p_holm,
                held_out_item_error=float(np.mean(mean_item_errors)) if mean_item_errors else None,
                bayes_factor=float(factors.sum()) if len(factors) else None,
                bayes_p=run_sign_test(factors) if len(factors) else None,
                bayes_factors=factors.tolist(),
                curve=curve,
            )
        )
    return Comparison(
        question=question.name,
        is_rated=question.is_rated,
        subject_count=len(subjects),
        answer_count=sum(map(len, subjects)),
        baselines=_compute_baselines(subjects),
        models=results,
    )


def _collect_losses(runs: list[_Evaluation], size_index: int) -> Losses:
    return Losses.concatenate_all([run.curve[size_index].losses for run in runs])


def _average_curves(runs: list[_Evaluation], best: list[_Evaluation] | None) -> list[CurvePoint]:
    curve = []
    for size_index, points in enumerate(zip(*(run.curve for run in runs), strict=True)):
        errors = [float(point.losses.error.mean()) for point in points]
        tau, precision, ndcg = np.mean([point.agreement for point in points], axis=0).tolist()
        p = None
        if best and best is not runs:
            best_errors = _collect_losses(best, size_index).error
            p = run_mcnemar_test(_collect_losses(runs, size_index).error, best_errors)
        curve.append(
            CurvePoint(
                answer_count=float(np.mean([point.answer_count for point in points])),
                error=float(np.mean(errors)),
                subject_errors=errors,
                log_loss=float(np.mean([point.losses.log_loss.mean() for point in points])),
                tau=tau,
                precision=precision,
                ndcg=ndcg,
                p=p,
            )
        )
    return curve


def _compute_bayes_factors(
    model: Model, default: Model, runs: dict[Model, list[_Evaluation]]
) -> Floats:
    """Return LOO log Bayes factors; empty across answer kinds, whose likelihoods do not compare."""
    if not (isinstance(model, GaussianProcessModel) and isinstance(default, GaussianProcessModel)):
        return np.zeros(0)
    if model == default or model.answer != default.answer:
        return np.zeros(0)
    model_loo, default_loo = (
        np.concatenate([loo for run in runs[m] if (loo := run.loo_log_likelihood) is not None])
        for m in (model, default)
    )
    factors: Floats = model_loo - default_loo
    return factors


def _compute_baselines(subjects: Sequence[Samples]) -> dict[str, float]:
    if not subjects[0].is_paired:
        errors = [np.abs(samples.y - samples.y.mean()).mean() for samples in subjects]
        return {"the subject's mean": float(np.mean(errors))}
    second_rate = float(np.mean([np.mean(samples.y > 0.5) for samples in subjects]))
    return {"a coin": 0.5, "always the first": second_rate, "always the second": 1 - second_rate}
