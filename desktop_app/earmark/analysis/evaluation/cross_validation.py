"""Cross-validation of one model on one subject's answers."""

from dataclasses import dataclass

import numpy as np

from earmark import Items
from earmark.analysis.evaluation.metrics import (
    compute_errors,
    compute_ndcg_at_k,
    compute_precision_at_k,
)
from earmark.analysis.evaluation.models import GaussianProcessModel, Model, Prediction, Samples
from earmark.analysis.statistics.agreement import compute_kendall_tau
from earmark.model.arrays import Floats, Ints

TRAINING_PROPORTIONS = (0.1, 0.2, 0.4, 0.7, 1.0)
"""The proportions of the training set at which a learning curve is evaluated."""

MIN_SAMPLES = 10
TOP_K = 3
_AMPLE_SAMPLE_COUNT = 120  # for the few hyperparameters of a model without features
_MAX_RANKED_ITEMS = 200  # ranking metrics use only this many items


@dataclass(frozen=True, kw_only=True)
class CrossValidationSettings:
    folds: int = 10
    curve_folds: int = 10  # number of folds used for training proportions below 1
    repeats: int = 1  # random subsets of each size in each fold


@dataclass(frozen=True, eq=False)
class Losses:
    """Negative log likelihood and error of each test answer: 0/1 for pairs, else absolute."""

    log_loss: Floats
    error: Floats

    @classmethod
    def from_prediction(cls, prediction: Prediction, test: Samples) -> Losses:
        if test.is_paired:
            error = compute_errors(np.exp(prediction.log_likelihood))
        else:
            error = np.abs(test.y - prediction.expected)
        return cls(-prediction.log_likelihood, error)

    @classmethod
    def concatenate_all(cls, parts: list[Losses]) -> Losses:
        return cls(
            np.concatenate([p.log_loss for p in parts]), np.concatenate([p.error for p in parts])
        )


@dataclass(frozen=True, eq=False)
class LearningCurvePoint:
    """Results at one training size. `agreement` is tau, precision and nDCG against the full fit."""

    answer_count: float
    losses: Losses
    agreement: Floats


def compute_learning_curve(
    model: Model, space: Items, samples: Samples, settings: CrossValidationSettings, seed: int
) -> list[LearningCurvePoint]:
    """Return a point for each training proportion. Equal seeds give all models the same splits."""
    rng = np.random.default_rng(seed)
    fold_count = min(settings.folds, len(samples))
    fold = rng.permutation(len(samples)) % fold_count
    halves = _fit_halves(model, space, samples, fold % 2)
    full_scores = halves[0].fit_and_predict(space, samples, samples.select_rows(fold == 0)).scores
    points = []
    for proportion in TRAINING_PROPORTIONS:
        sizes, losses, agreements = [], [], []
        test_folds = (
            range(fold_count)
            if proportion == 1
            else [*range(fold_count)[: settings.curve_folds]] * settings.repeats
        )
        for k in test_folds:
            train_indices = rng.permutation(np.flatnonzero(fold != k))
            sizes.append(max(round(proportion * len(train_indices)), 2))
            test = samples.select_rows(fold == k)
            train = samples.select_rows(train_indices[: sizes[-1]])
            fold_model = halves[k % 2] if len(train) >= _AMPLE_SAMPLE_COUNT else model
            prediction = fold_model.fit_and_predict(space, train, test)
            losses.append(Losses.from_prediction(prediction, test))
            agreements.append(_compute_ranking_metrics(prediction.scores, full_scores))
        points.append(
            LearningCurvePoint(
                float(np.mean(sizes)), Losses.concatenate_all(losses), np.mean(agreements, 0)
            )
        )
    return points


def _fit_halves(model: Model, space: Items, samples: Samples, half: Ints) -> list[Model]:
    """Return the model for testing on each half, with hyperparameters from the other if ample."""
    if (
        isinstance(model, GaussianProcessModel)
        and model.kernel == "independent"
        and len(samples) >= 2 * _AMPLE_SAMPLE_COUNT
    ):
        return [model.fix_hyperparameters(space, samples.select_rows(half != h)) for h in (0, 1)]
    return [model, model]


def _compute_ranking_metrics(scores: Floats, full_scores: Floats) -> list[float]:
    scores, full_scores = scores[:_MAX_RANKED_ITEMS], full_scores[:_MAX_RANKED_ITEMS]
    k = min(TOP_K, len(full_scores) // 2)
    relevance = np.zeros(len(full_scores))
    relevance[np.argsort(-full_scores)[:k]] = np.arange(k, 0, -1)
    tau = float(compute_kendall_tau(np.array([scores, full_scores]), min_pairs=1)[0, 1])
    return [
        tau,
        compute_precision_at_k(k, scores, relevance),
        compute_ndcg_at_k(k, scores, relevance),
    ]


def validate_on_held_out_items(
    model: Model, space: Items, samples: Samples, settings: CrossValidationSettings, seed: int
) -> Losses:
    """Hold out each fold of items with all their answers, and return the losses on those."""
    fold = np.random.default_rng(seed).permutation(len(space)) % settings.folds
    losses = [Losses(np.zeros(0), np.zeros(0))]
    for k in range(settings.folds):
        involved = (fold[samples.items] == k).any(axis=1)
        # Test an answer with two held-out items once; duplicates would bias McNemar's test.
        test = samples.select_rows(involved & (fold[samples.items].min(axis=1) == k))
        if len(test) and not involved.all():
            prediction = model.fit_and_predict(space, samples.select_rows(~involved), test)
            losses.append(Losses.from_prediction(prediction, test))
    return Losses.concatenate_all(losses)
