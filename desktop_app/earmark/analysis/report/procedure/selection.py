"""How a step's trials were selected, and when they stopped."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from earmark.analysis.wording import format_count, format_list
from earmark.study.steps.base.adaptive import AdaptiveStep, LearningStep
from earmark.study.steps.base.reference import ReferenceStep
from earmark.study.steps.rate import Rate
from earmark.study.stimuli.features import NO_FEATURES, is_table_name
from earmark.study.yaml.document import normalize_key
lazy from earmark.session.log.events import StartEvent
lazy from earmark.session.log.record import SessionRecord, StepRecord
lazy from earmark.session.trial import Trial

type _Steps = Sequence[StepRecord[Any]]  # of one step, in each session that has answers to it

_ROLES = {
    "probe": "drawn at random",
    "repeat": "repeats of an earlier trial",
    "check": "easy checks of attention",
    "null": "comparisons of a stimulus with itself",
}
_GOALS = {"best": ", to find their best stimulus", "group": ", to estimate the group's scores"}


def list_trials(step: StepRecord[Any]) -> list[Trial]:
    """Return each trial once, although one that asks several questions has several answers."""
    return list({answer.trial.number: answer.trial for answer in step.answers}.values())


def describe_selection(records: Sequence[SessionRecord], steps: _Steps) -> Iterator[str]:
    step = steps[0].step
    if isinstance(step, ReferenceStep) or (isinstance(step, Rate) and step.is_complete):
        noun = "stimulus was rated" if isinstance(step, Rate) else "condition was tested"
        times = {1: "once", 2: "twice"}.get(step.rounds, f"{step.rounds} times")
        is_consecutive = step.kind == "abx" and step.rounds > 1
        times += " in succession" * is_consecutive + " per programme" * isinstance(
            step, ReferenceStep
        )
        yield f"Each {noun} {times}, in random order."
    elif isinstance(step, AdaptiveStep):
        roles = Counter("null" if t.is_null_pair else t.role for s in steps for t in list_trials(s))
        shares = [
            f"{roles[role] / roles.total():.0%} were {text}"
            for role, text in _ROLES.items()
            if roles[role]
        ]
        if shares:
            yield f"Of the trials, {format_list(shares)}."
        yield from _describe_selector(records, steps, "the others" if shares else "the trials")
        if step.stop_at:
            yield _describe_stopping(records, steps)


def _describe_selector(
    records: Sequence[SessionRecord], steps: _Steps, trials: str
) -> Iterator[str]:
    step = steps[0].step
    selector = step.get_learner_options()["selector"]
    if getattr(step, "trial_list", None):
        yield f"{trials.capitalize()} were fixed in advance by a list."
    elif selector == "all_pairs":
        unit = "stimuli" if isinstance(step, Rate) else "pairs"
        yield f"{trials.capitalize()} cycled through all {unit} in random order."
    elif selector == "random":
        yield f"{trials.capitalize()} were drawn at random."
    elif selector == "embedding":
        yield f"An embedding of each subject's answers so far selected {trials}."
    else:
        goal = step.goal if isinstance(step, LearningStep) else ""
        sources = format_list(_iter_model_sources(records, steps))
        rule = f" (acquisition function: {selector})" if selector else _GOALS.get(goal, "")
        yield (
            f"A Gaussian-process model of each subject (Jensen, 2012) selected {trials} from "
            f"{sources}{rule}."
        )


def _iter_model_sources(records: Sequence[SessionRecord], steps: _Steps) -> Iterator[str]:
    step, index = steps[0].step, steps[0].index
    yield "their answers so far" + " (in earlier parts too)" * getattr(step, "share_model", False)
    if (
        isinstance(step, LearningStep)
        and step.model.kernel != "independent"
        and _uses_features(records[0], index)
    ):
        yield "features of the stimuli"
    if any(
        isinstance(event, StartEvent)
        and event.step_index == index
        and event.name.startswith("panel")
        and event.value
        for record in records
        for event in record.events
    ):
        covariates = format_list(getattr(step, "panel_covariates", ()))
        yield "earlier subjects' answers" + f" (weighted by {covariates})" * bool(covariates)


def _uses_features(record: SessionRecord, index: int) -> bool:
    """Audio features do not describe the conditions that a processor makes of one file."""
    features = record.study.features
    is_processed = len({s.processing for s in record.header.stimuli[index] if s.processing}) > 1
    return is_table_name(features) or not (is_processed or normalize_key(features) in NO_FEATURES)


def _describe_stopping(records: Sequence[SessionRecord], steps: _Steps) -> str:
    step = steps[0].step
    lengths = [
        len(s.get_answers(question))
        for record, s in zip(records, steps, strict=True)
        for question in list(step.questions)[: step.block_count]
        if record.ending == "finished"
    ]
    return (
        f"A block ended when the model's convergence index reached {step.stop_at:g}, or after "
        f"{format_count(step.trials, 'trial')}; {sum(n < step.trials for n in lengths)} of "
        f"{format_count(len(lengths), 'block')} in finished sessions ended early."
    )
