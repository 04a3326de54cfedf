"""Scores of one subject from their responses alone, shared by the export and the analysis."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from earmark import Items, Learner
from earmark.learning.names import AnswerKind
from earmark.learning.scores import Scores

_HYPERPARAMETER_ITEM_COUNT = 100


class WeightedResponse(NamedTuple):
    """The arguments of one `Learner.tell`. `answer=None` means the fit's default answer kind."""

    trial: Sequence[str]
    value: Any
    answer: AnswerKind | None = None
    weight: float = 1.0


class ResponseSet(NamedTuple):
    """One subject's responses to the items `ids`, such as those of one programme."""

    ids: Sequence[str]
    responses: Sequence[WeightedResponse]


def fit_individual_scores(
    items: Items, responses: Iterable[WeightedResponse], **options: Any
) -> Scores:
    """Return the posterior scores of `items`, with no panel prior. `options` are `Learner`'s."""
    return _create_learner(items, responses, options).scores()


def fit_scores_on_one_scale(sets: Sequence[ResponseSet], **options: Any) -> list[Scores]:
    """Return the scores of each of `sets`, under hyperparameters that they share.

    One page of ratings says little about the subject's noise, so these are fitted once, to evenly
    spaced sets whose items count as independent. Each set then costs a tenth of a full fit.
    """
    learners = [_create_learner(Items(ids), responses, options) for ids, responses in sets]
    if len(sets) > 1:
        stride = math.ceil(sum(len(ids) for ids, _ in sets) / _HYPERPARAMETER_ITEM_COUNT)
        sample_ids: list[str] = []
        sample_responses: list[WeightedResponse] = []
        for index, sample in enumerate(sets[::stride]):
            sample_ids += [f"{index}/{name}" for name in sample.ids]
            sample_responses += [
                response._replace(trial=[f"{index}/{name}" for name in response.trial])
                for response in sample.responses
            ]
        source = _create_learner(Items(sample_ids), sample_responses, options)
        for learner in learners:
            learner.copy_hyperparameters(source)
    return [learner.scores() for learner in learners]


def _create_learner(
    items: Items, responses: Iterable[WeightedResponse], options: Mapping[str, Any]
) -> Learner:
    learner = Learner(items, **options)
    for response in responses:
        learner.tell(response.trial, response.value, answer=response.answer, weight=response.weight)
    return learner
