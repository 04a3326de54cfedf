"""Typed log events, and their serialized form in log format 1.

The keys are written out here, so renaming an attribute cannot change the format. `SessionLog` adds
the `time` and `clock` keys to every event. The first line of a log is a `SessionHeader`.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from earmark.session.log.jsonl import JsonObject
from earmark.session.trial import Answer, PlaybackMetrics, Trial

type Ending = Literal["finished", "stopped", "declined"]


@dataclass(frozen=True)
class StartEvent:
    """An initial value of a step, such as its panel prior, that a resumed session must reuse."""

    step_index: int
    name: str
    value: Any

    def to_json(self) -> JsonObject:
        return {"event": "start", "step": self.step_index, "name": self.name, "value": self.value}


@dataclass(frozen=True)
class TrialEvent:
    """A trial was selected. `model_state` is the result of `StepLogic.get_state`."""

    trial: Trial
    model_state: Any = None

    def to_json(self) -> JsonObject:
        trial = self.trial
        return {
            "event": "trial",
            "stimuli": trial.stimuli,
            "question": trial.question,
            "programme": trial.programme,
            "role": trial.role,
            "detail": trial.detail,
            "step": trial.step_index,
            "number": trial.number,
            "model": self.model_state,
        }


@dataclass(frozen=True)
class AnswerEvent:
    """An answer was confirmed. If `is_personal`, its value is in a `PersonalEvent` instead."""

    answer: Answer
    is_personal: bool = False

    def to_json(self) -> JsonObject:
        trial, metrics = self.answer.trial, self.answer.metrics
        return {
            "event": "form" if trial.role == "form" else "answer",
            "trial": trial.number,
            "stimuli": trial.stimuli,
            **({"personal": True} if self.is_personal else {"value": self.answer.value}),
            "response_time": metrics.response_time,
            "plays": metrics.play_counts,
            "heard": metrics.played_seconds,
            "dropouts": metrics.dropout_count,
            **({"comment": self.answer.comment} if self.answer.comment else {}),
        }


@dataclass(frozen=True)
class PersonalEvent:
    """An answer's value that could identify the subject. Only the personal file holds these."""

    trial_number: int
    value: Any

    def to_json(self) -> JsonObject:
        return {"event": "personal", "trial": self.trial_number, "value": self.value}


@dataclass(frozen=True)
class UndoEvent:
    """The answer to `trial_number` was undone."""

    trial_number: int

    def to_json(self) -> JsonObject:
        return {"event": "take_back", "trial": self.trial_number}


@dataclass(frozen=True)
class BreakEvent:
    """The subject ended an inserted break after `seconds`."""

    seconds: float

    def to_json(self) -> JsonObject:
        return {"event": "break", "seconds": self.seconds}


@dataclass(frozen=True)
class ResumeEvent:
    """The session resumed on `equipment`. `versions` is None after a pause in the same process."""

    trial_number: int | None
    equipment: Mapping[str, Any]
    versions: Mapping[str, str] | None = None

    def to_json(self) -> JsonObject:
        fields = {"event": "resume", "trial": self.trial_number, "equipment": dict(self.equipment)}
        return fields | ({"versions": self.versions} if self.versions else {})


@dataclass(frozen=True)
class EndEvent:
    """The session ended. `summaries` is keyed by step index, as a string."""

    ending: Ending
    summaries: Mapping[str, Any]

    def to_json(self) -> JsonObject:
        return {"event": "end", "how": self.ending, "summaries": self.summaries}


@dataclass(frozen=True)
class ActivityEvent:
    """An event that changes no session state, such as `shown`, `play`, `pause` or `fault`."""

    name: str
    trial_number: int | None
    fields: Mapping[str, Any]

    def to_json(self) -> JsonObject:
        return {"event": self.name, "trial": self.trial_number, **self.fields}


type StateEvent = (
    StartEvent | TrialEvent | AnswerEvent | UndoEvent | BreakEvent | ResumeEvent | EndEvent
)
"""The events from which a session's state is rebuilt."""

type Event = StateEvent | PersonalEvent | ActivityEvent


def parse_event(
    fields: JsonObject, trials: Mapping[int, Trial], personal_values: Mapping[int, Any]
) -> StateEvent | None:
    """Return the state event in a decoded log line, or None for any other event.

    `trials` and `personal_values` are keyed by trial number. Raise KeyError or TypeError if a
    field is missing or malformed, or if an answer refers to an unknown trial.
    """
    match fields["event"]:
        case "trial":
            return TrialEvent(parse_trial(fields), fields.get("model"))
        case "answer" | "form":
            number, is_personal = fields["trial"], bool(fields.get("personal"))
            value = personal_values.get(number) if is_personal else fields["value"]
            metrics = PlaybackMetrics(
                response_time=fields["response_time"],
                play_counts=tuple(fields["plays"]),
                played_seconds=tuple(fields["heard"]),
                dropout_count=fields["dropouts"],
            )
            comment = fields.get("comment", "")
            answer = Answer(trials[number], value, metrics, fields["time"], comment)
            return AnswerEvent(answer, is_personal)
        case "start":
            return StartEvent(fields["step"], fields["name"], fields["value"])
        case "take_back":
            return UndoEvent(fields["trial"])
        case "break":
            return BreakEvent(fields["seconds"])
        case "resume":
            equipment = dict(fields["equipment"])
            return ResumeEvent(fields.get("trial"), equipment, fields.get("versions"))
        case "end":
            return EndEvent(fields["how"], dict(fields["summaries"]))
    return None


def parse_trial(fields: JsonObject) -> Trial:
    return Trial(
        stimuli=tuple(fields["stimuli"]),
        question=fields["question"],
        programme=fields["programme"],
        role=fields["role"],
        detail=fields["detail"],
        step_index=fields["step"],
        number=fields["number"],
    )
