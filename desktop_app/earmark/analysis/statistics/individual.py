"""Individual subjects' scores, and scores predicted from item features."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from earmark import Items
from earmark.analysis.data.answers import Question
from earmark.analysis.data.columns import group_rows
from earmark.analysis.statistics.likelihood_terms import build_terms
from earmark.analysis.statistics.scaling import ScoreFit
from earmark.analysis.wording import format_list
from earmark.errors import EarmarkError
from earmark.learning.individual import WeightedResponse, fit_individual_scores
from earmark.learning.scores import Scores
from earmark.learning.spaces.items import shrink_feature_variances
from earmark.model.arrays import Floats
from earmark.model.blocks import ContrastBlock, LikelihoodFamily
from earmark.model.gaussian_process import GaussianProcess
from earmark.model.group.pooled import fit_pooled
from earmark.model.group.terms import renumber_codes, sum_by_index
from earmark.model.hyperparameters import optimize_hyperparameters
from earmark.model.inference.ep import infer_exactly
from earmark.model.likelihoods.base import Likelihood
from earmark.model.likelihoods.continuous import Normal
from earmark.storage.tables.features import FeatureTable

MIN_FIT_SECONDS = 4e-4
"""The cost of one subject's results, however few their answers."""

_VARIANCE_FLOOR = 0.01  # stabilises the ratio of two score variances near zero
_SIGNAL_TO_NOISE = 3.0  # of mean ratings; the prior's per-item term absorbs any further noise


@dataclass(frozen=True)
class Score:
    mean: float
    standard_error: float | None


def estimate_subject_scores(question: Question, *, sided: bool) -> dict[str, Score]:
    """Return the scores of the items in one subject's `question`, from those answers alone.

    `sided` means that first and second are the presented sides, so side bias can be learned.
    """
    if question.is_rated:
        return _average_ratings(question)
    scores = _fit_comparisons(Items(question.items), question, sided=sided)
    return {
        question.items[i]: Score(float(scores.mean[i]), float(scores.sd[i]))
        for i in question.get_item_codes()
    }


def _average_ratings(question: Question) -> dict[str, Score]:
    values, (codes, rows) = question.ratings.value, renumber_codes(question.ratings.item)
    counts = np.bincount(rows)
    means = sum_by_index(rows, values, 0) / counts
    squares = sum_by_index(rows, (values - means[rows]) ** 2, 0)
    errors = np.sqrt(squares / np.maximum(counts * (counts - 1), 1))
    columns = (array.tolist() for array in (codes, counts, means, errors))
    return {
        question.items[code]: Score(mean, error if count > 1 else None)
        for code, count, mean, error in zip(*columns, strict=True)
    }


def estimate_fit_seconds(question: Question) -> float:
    """Return the approximate run time of `estimate_subject_scores`."""
    if question.is_rated:
        return MIN_FIT_SECONDS + 2e-5 * question.answer_count
    graded_count = int(question.pairs.is_graded.sum())
    return (
        0.012
        + 2e-5 * question.answer_count
        + 2e-4 * graded_count
        + 1.5e-8 * len(question.get_item_codes()) ** 3
    )


def select_feature_rows(features: FeatureTable, items: Sequence[str]) -> dict[str, Floats]:
    features = features.match_item_names(items)
    if missing := [item for item in items if item not in features.rows]:
        raise EarmarkError(
            f"{features.path}: there is no row for {format_list(map(repr, missing), 4)}. "
            "Add a row for every item in the answers, with its id in the column `item`."
        )
    rows = [features.rows[item] for item in items]
    return {name: table[rows] for name, table in features.groups.items()}


def predict_scores(question: Question, group: ScoreFit, features: FeatureTable) -> dict[str, Score]:
    """Return scores of all items in `features`, in the probit or rating unit of `group`."""
    features = features.match_item_names(question.items)
    ids = list(dict.fromkeys([*question.items, *features.rows]))
    space, observed_count = Items(ids, select_feature_rows(features, ids)), len(question.items)
    if question.is_rated:
        mean, sd = _regress_ratings(space, group.estimate.mean)
    else:
        scores = _fit_comparisons(space, question, sided=False)
        correction = _compute_pooling_correction(question, group)
        mean = correction * (scores.mean - scores.mean[:observed_count].mean())
        sd = correction * scores.sd
    return {item: Score(float(mean[i]), float(sd[i])) for i, item in enumerate(ids)}


def _compute_pooling_correction(question: Question, group: ScoreFit) -> float:
    """Return the SD ratio of `group` scores to pooled scores, which adaptive trials shrink."""
    if group.method != "hierarchical":
        return 1.0
    pooled = fit_pooled(build_terms(question), len(question.items)).mean
    return float(
        np.sqrt((group.estimate.mean.var() + _VARIANCE_FLOOR) / (pooled.var() + _VARIANCE_FLOOR))
    )


def _regress_ratings(space: Items, means: Floats) -> tuple[Floats, Floats]:
    """Regress the items' mean ratings on their features, in the ratings' own unit."""
    centre, rating_sd = means.mean(), float(means.std()) or 1.0
    family: LikelihoodFamily[Likelihood] = LikelihoodFamily(partial(Normal, 1.0))
    index = np.arange(len(means))[:, None]
    y = 0.5 + _SIGNAL_TO_NOISE * (means - centre) / rating_sd
    block = ContrastBlock(family, index, np.ones(1), y, np.ones(len(y)))
    process = GaussianProcess(
        space.make_prior(None, None), space.table[: len(y)], [block], infer_exactly
    )
    posterior = process.fit_posterior(
        shrink_feature_variances(process, optimize_hyperparameters(process))
    )
    unit = rating_sd / _SIGNAL_TO_NOISE
    return (
        centre + unit * posterior.predict_mean(space.table),
        unit * posterior.predict_variance(space.table) ** 0.5,
    )


def _fit_comparisons(space: Items, question: Question, *, sided: bool) -> Scores:
    """Fit with the default likelihood and inference, since a table names no study."""
    responses = _iter_responses(question, sided)
    return fit_individual_scores(space, responses, categories=question.category_count or None)


def _iter_responses(question: Question, sided: bool) -> Iterator[WeightedResponse]:
    """Yield aggregated responses.

    Unless `sided`, sides are balanced so that no side bias is learned.
    """
    pairs, rankings, categories = question.pairs, question.rankings, question.category_count
    rows = np.column_stack([pairs.first, pairs.second, pairs.second_preference, pairs.is_graded])
    if not sided:
        swapped = np.column_stack(
            [pairs.second, pairs.first, 1 - pairs.second_preference, pairs.is_graded]
        )
        rows = np.where((pairs.first > pairs.second)[:, None], swapped, rows)
    answers, answer_indices = np.unique(rows, axis=0, return_inverse=True)
    counts = sum_by_index(answer_indices, pairs.count, 0)
    # Swap the sides of every second whole answer, among those with the same winning side.
    swapped_counts = np.zeros_like(counts)
    for indices in () if sided else group_rows(np.sign(answers[:, 2] - 0.5).astype(np.intp)):
        swapped_counts[indices] = np.diff(np.cumsum(np.floor(counts[indices])) // 2, prepend=0)
    for (first, second, preference, graded), count, swapped_count in zip(
        answers.tolist(), counts.tolist(), swapped_counts.tolist(), strict=True
    ):
        a, b = question.items[int(first)], question.items[int(second)]
        for trial, y, weight in (
            ((a, b), preference, count - swapped_count),
            ((b, a), 1 - preference, swapped_count),
        ):
            if weight and graded and categories:
                yield WeightedResponse(trial, int(y * categories), answer="graded", weight=weight)
            elif weight and graded:
                yield WeightedResponse(trial, y, answer="degree", weight=weight)
            elif weight:
                yield WeightedResponse(trial, None if y == 0.5 else int(y), weight=weight)
    for order, rank_count, has_worst in zip(
        rankings.order.tolist(), rankings.rank_counts.tolist(), rankings.has_worst, strict=True
    ):
        ranked = [question.items[item] for item in order if item >= 0]
        if has_worst:
            yield WeightedResponse(ranked, (0, len(ranked) - 1), answer="best_worst")
        else:
            yield WeightedResponse(ranked, list(range(rank_count)), answer="ranking")
