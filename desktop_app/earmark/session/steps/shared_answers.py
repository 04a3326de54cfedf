"""The answers that a step with `share_model` takes from the session's earlier steps."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from earmark.learning.names import AnswerKind
from earmark.session.steps.logic import StepContext
from earmark.session.trial import Answer
from earmark.study.steps.base.adaptive import LearningStep


class SharedResponse(NamedTuple):
    stimuli: tuple[str, ...]
    value: Any
    kind: AnswerKind


def iter_shared_responses(
    step: LearningStep, context: StepContext, question: str
) -> Iterator[SharedResponse]:
    """Yield the responses so far to `question`, from other steps with the same stimuli."""
    sources = step.find_model_sharing_steps(context.study)
    for answer in (a for a in context.shared_state.answers if a.trial.step_index in sources):
        trial = answer.trial
        # A subject may hear other programmes in that step than in this one.
        has_known_stimuli = all(stimulus in context.resources.by_id for stimulus in trial.stimuli)
        for part in answer.split_by_question() if trial.is_scored and has_known_stimuli else ():
            if part.trial.question == question and not trial.is_null_pair:
                yield _convert_response(part, sources[trial.step_index])


def _convert_response(answer: Answer, source: LearningStep) -> SharedResponse:
    """A learner has one category count, so a category becomes its midpoint on a slider."""
    options, stimuli = source.get_answer_options(), answer.trial.stimuli
    count = options.get("categories")
    match options["answer"]:
        case "category":
            return SharedResponse(stimuli, [(i + 0.5) / count for i in answer.value], "rating")
        case "graded":
            return SharedResponse(stimuli, (answer.value + 0.5) / count, "degree")
        case kind:
            return SharedResponse(stimuli, answer.value, kind)
