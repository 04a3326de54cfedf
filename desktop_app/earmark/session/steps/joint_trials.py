"""Applies a step's single-question logic to trials that may ask several questions together."""

from dataclasses import replace
from typing import Any

from earmark.session.steps.logic import StepLogic
from earmark.session.trial import Answer, Page, Trial
lazy from earmark.session.simulation.subject import SimulatedSubject


def build_trial_page(logic: StepLogic[Any, Any], trial: Trial) -> Page:
    first, *others = map(logic.build_page, trial.split_by_question())
    if not others:
        return first
    wordings = tuple(page.wording for page in (first, *others))
    return replace(first, wording="\n".join(wordings), wordings=wordings)


def is_valid_trial_response(logic: StepLogic[Any, Any], trial: Trial, value: Any) -> bool:
    if not trial.joint_questions:
        return logic.is_valid_response(trial, value)
    parts = trial.split_by_question()
    is_complete = type(value) is list and len(value) == len(parts)
    return is_complete and all(map(logic.is_valid_response, parts, value, strict=True))


def simulate_trial_response(
    logic: StepLogic[Any, Any], trial: Trial, subject: SimulatedSubject
) -> Any:
    responses = [logic.simulate_response(part, subject) for part in trial.split_by_question()]
    return responses if trial.joint_questions else responses[0]


def describe_trial_answer(logic: StepLogic[Any, Any], answer: Answer) -> tuple[str, str]:
    """Return short descriptions of the stimuli, and of every response and the comment."""
    descriptions = [logic.describe_answer(part) for part in answer.split_by_question()]
    responses = [response for _, response in descriptions]
    if questions := answer.trial.joint_questions:
        responses = [f"{name}: {text}" for name, text in zip(questions, responses, strict=True)]
    comments = [f"“{answer.comment}”"] if answer.comment else []
    return descriptions[0][0], "; ".join([*responses, *comments])
