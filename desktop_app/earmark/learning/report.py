"""The contents of `Learner.report()`: response parameters, feature relevance and embedding."""

from typing import Any

import numpy as np

from earmark.learning.fitting.answer_model import (
    RESPONSE_FORMATS,
    SIDE_BIAS_INDEX,
    AnswerModel,
)
from earmark.learning.fitting.observations import History, collect_triplets
from earmark.learning.names import AnswerKind
from earmark.learning.selectors.context import SelectionContext
from earmark.learning.spaces.items import Items
from earmark.model.triplets import MAX_EMBEDDED_ITEMS, fit_distance_weights, fit_embedding

_MAX_SAMPLE_SIZE = 256
_SCALE_KINDS: tuple[AnswerKind, ...] = ("rating", "category")
_REPORTED_PARAMETERS = (
    "lapse_rate",
    "slider_gain",
    "slider_exponent",
    "slider_precision",
    "tie_width",
    "rating_precision",
    "rating_noise",
)


def build_report(context: SelectionContext) -> dict[str, Any]:
    """`side_bias` is in score units, and positive if the second stimulus is favoured."""
    posterior, points = context.posterior, context.candidates
    mean, covariance = posterior.predict_joint(points[:: -(-len(points) // _MAX_SAMPLE_SIZE)])
    spread = np.sqrt(max(mean.var() + covariance.diagonal().mean() - covariance.mean(), 0))
    result: dict[str, Any] = {"answers": len(context.history), "spread": float(spread)}
    if context.model.kind in ("choice", "degree", "graded"):
        bias, variance = posterior.predict_offset(SIDE_BIAS_INDEX)
        result |= {"side_bias": bias, "side_bias_sd": max(variance, 0) ** 0.5}
    kinds = {record.observations[0].kind for record in context.history.records}
    if scale_kinds := [kind for kind in _SCALE_KINDS if kind in kinds]:
        offset, _ = posterior.predict_offset(RESPONSE_FORMATS[scale_kinds[0]].offset_index)
        result["neutral_score"] = -offset - float(posterior.predict_mean(points).mean())
    result |= {
        name: posterior.hyperparameters[name]
        for name in _REPORTED_PARAMETERS
        if name in posterior.hyperparameters
    }
    result |= context.space.describe_fit(context.prior, posterior.hyperparameters, posterior)
    if context.model.kind == "odd" and isinstance(context.space, Items):
        result |= _summarize_triplets(context.space, context.history, context.model)
    return result


def _summarize_triplets(items: Items, history: History, model: AnswerModel) -> dict[str, Any]:
    """Return the observed items' 2-D `map`, and each feature's proportion of the distance."""
    keys, triplets, count = collect_triplets(history, model)
    if not keys:
        return {}
    points = items.to_points(keys)
    result: dict[str, Any] = {}
    if len(points) <= MAX_EMBEDDED_ITEMS:
        embedding = fit_embedding(len(points), triplets, count).tolist()
        result["map"] = dict(zip(map(str, items.decode_points(points)), embedding, strict=True))
    if items.groups:
        weights = np.zeros(points.shape[1])
        weights[items.coordinates] = fit_distance_weights(
            points[:, items.coordinates], triplets, count
        )
        proportions = weights / max(weights.sum(), 1e-12)
        result["relevance"] = {
            group.name: dict(zip(group.labels, proportions[group.columns].tolist(), strict=True))
            for group in items.groups
        }
    return result
