"""A session log, parsed. Export, analysis and resuming all read sessions through this module."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from earmark.errors import EarmarkError
from earmark.session.log.events import (
    AnswerEvent,
    EndEvent,
    Ending,
    ResumeEvent,
    StartEvent,
    StateEvent,
    TrialEvent,
    UndoEvent,
    parse_event,
)
from earmark.session.log.header import SessionHeader, parse_header, parse_logged_study
from earmark.session.log.jsonl import iter_decoded_lines
from earmark.session.log.labels import StepLabels, StimulusLabel
from earmark.session.trial import Answer, Trial
from earmark.sound.processors import Processor
from earmark.study.definition import Study
from earmark.study.steps.base.step import Step
from earmark.study.stimuli.sources import Stimulus


def get_personal_path(log_path: Path) -> Path:
    """Return the path of the file that holds a session's personally identifying answers."""
    return log_path.with_suffix(".personal")


def read_personal_values(paths: Iterable[Path]) -> dict[Any, Any]:
    """Return the values in one session's personal files, by trial number, in logged order."""
    lines = (fields for path in paths if path.exists() for fields in iter_decoded_lines(path))
    return {fields.get("trial"): fields.get("value") for fields in lines}


@dataclass(frozen=True, kw_only=True)
class StepRecord[S: Step]:
    """The logged data of one step of one session."""

    index: int
    step: S
    stimuli: Mapping[str, Stimulus]  # by stimulus ID
    answers: Sequence[Answer]  # one per question of each trial; no practice or undone answers
    summary: Any  # from `StepLogic.build_summary`; None if the session has not ended
    processor: Processor | None = None  # that the step's audio passed through
    rate: int | None = None  # of the device, at which settings were rendered; None if simulated

    def get_answers(self, question: str) -> list[Answer]:
        return [answer for answer in self.answers if answer.trial.question == question]

    def get_stimulus_names(self, trial: Trial) -> list[str]:
        return [self.stimuli[stimulus_id].name for stimulus_id in trial.stimuli]


@dataclass(frozen=True, kw_only=True)
class SessionRecord:
    """The logged data of one session. Integer keys are trial numbers."""

    path: Path
    header: SessionHeader
    study: Study
    events: Sequence[StateEvent]  # trial events carry no model state here, to save memory
    model_states: Mapping[int, Any]  # of the last trial of each question
    trials: Mapping[int, Trial]
    logged_answers: Mapping[int, Answer]  # includes undone answers
    undone_trial_numbers: frozenset[int]
    equipment: Sequence[Mapping[str, Any]]  # at the start, then at each resume
    elapsed_seconds: float  # for which the session has been open
    end_event: EndEvent | None
    # `load_sessions` sets the remaining fields, which depend on other sessions and on annotations.
    study_version: str = ""
    step_labels: Sequence[StepLabels] = ()  # by step index
    notes: Sequence[str] = ()

    @property
    def ending(self) -> Ending | None:
        return self.end_event.ending if self.end_event else None

    @property
    def answers(self) -> list[Answer]:
        """The answers that were not undone, oldest first."""
        return [
            answer
            for number, answer in self.logged_answers.items()
            if number not in self.undone_trial_numbers
        ]

    def get_step_labels(self, index: int) -> StepLabels:
        return self.step_labels[index] if self.step_labels else StepLabels(number=index + 1)

    def build_step_record(self, index: int) -> StepRecord[Any]:
        programmes = {
            programme
            for event in self.events
            if isinstance(event, StartEvent)
            and (event.step_index, event.name) == (index, "programmes")
            for programme in event.value
        }
        stimuli = {
            logged.id: logged.to_stimulus()
            for logged in self.header.stimuli[index]
            if not programmes or (logged.programme or logged.id) in programmes
        }
        record = StepRecord(
            index=index,
            step=self.study.steps[index],
            processor=self.study.get_processor(self.study.steps[index]),
            rate=self.equipment[-1].get("rate"),
            stimuli=stimuli,
            answers=[
                part
                for answer in self.answers
                if answer.trial.step_index == index and answer.trial.role != "practice"
                for part in answer.split_by_question()
            ],
            summary=self.end_event.summaries.get(str(index)) if self.end_event else None,
        )
        return _relabel_stimuli(record, self.get_step_labels(index).stimuli)


def _relabel_stimuli(
    record: StepRecord[Any], labels: Mapping[str, StimulusLabel]
) -> StepRecord[Any]:
    """Give each stimulus the programme and the name under which it is pooled."""
    stimuli, programmes, step = dict(record.stimuli), {}, record.step
    for stimulus_id, stimulus in record.stimuli.items():
        label = labels.get(stimulus_id)
        if label is None or label == (stimulus.programme, stimulus.name):
            continue
        stimuli[stimulus_id] = replace(
            stimulus,
            id=stimulus.id if stimulus.condition else label.name,
            condition=stimulus.condition and label.name,
            programme=label.programme,
        )
        if label.programme != stimulus.programme:
            programmes[stimulus.programme] = label.programme
        if stimulus.name == record.step.reference:
            step = record.step.model_copy(update={"reference": label.name})
    answers = [
        replace(answer, trial=replace(answer.trial, programme=programmes[answer.trial.programme]))
        if answer.trial.programme in programmes
        else answer
        for answer in record.answers
    ]
    return replace(record, step=step, stimuli=stimuli, answers=answers)


def read_record(path: Path, personal_paths: Sequence[Path] | None = None) -> SessionRecord:
    """Read and parse the log at `path` and `personal_paths`, by default the file next to it."""
    lines = iter_decoded_lines(path)
    header = parse_header(next(lines, None), path)
    if personal_paths is None:
        personal_paths = [get_personal_path(path)]
    personal_values = read_personal_values(personal_paths)
    events: list[StateEvent] = []
    trials: dict[int, Trial] = {}
    answers: dict[int, Answer] = {}
    undone_numbers: set[int] = set()
    last_trial_events: dict[tuple[int, str], TrialEvent] = {}
    equipment: list[Mapping[str, Any]] = [header.equipment]
    end, elapsed_seconds = None, 0.0
    for line_number, fields in enumerate(lines, 2):
        try:
            elapsed_seconds = max(elapsed_seconds, fields.get("clock", 0))
            match event := parse_event(fields, trials, personal_values):
                case None:
                    continue
                case TrialEvent(trial=trial):
                    trials[trial.number] = trial
                    last_trial_events[trial.step_index, trial.question] = event
                    event = TrialEvent(trial)
                case AnswerEvent(answer=answer):
                    answers[answer.trial.number] = answer
                case UndoEvent():
                    undone_numbers.add(answers[event.trial_number].trial.number)
                    end = None
                case ResumeEvent():
                    equipment.append(event.equipment)
                case EndEvent():
                    end = event
        except (KeyError, TypeError) as error:
            raise EarmarkError(
                f"{path}, line {line_number}: this {fields['event']} event has a missing or "
                f"invalid field, or refers to an unknown trial ({error}). Restore the file from a "
                "backup, or delete the line."
            ) from error
        events.append(event)
    return SessionRecord(
        path=path,
        header=header,
        study=parse_logged_study(header, path),
        events=events,
        model_states={last.trial.number: last.model_state for last in last_trial_events.values()},
        trials=trials,
        logged_answers=answers,
        undone_trial_numbers=frozenset(undone_numbers),
        equipment=equipment,
        elapsed_seconds=elapsed_seconds,
        end_event=end,
    )
