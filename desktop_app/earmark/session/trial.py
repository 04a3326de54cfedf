"""The data that passes between the session runner and the booth."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from earmark.sound.files import Audio

Role = Literal["test", "repeat", "probe", "check", "practice", "form"]
"""A form is a page with no listening trial, such as consent. Practice is excluded from results."""

MAX_COMMENT_LENGTH = 1000  # characters


@dataclass(frozen=True, kw_only=True)
class Trial:
    """One presentation of stimuli. Every field is JSON-serializable. Never passed to the booth."""

    stimuli: tuple[Any, ...] = ()  # stimulus IDs or processor settings, in pad order
    question: str = ""
    programme: str = ""
    role: Role = "test"
    detail: Mapping[str, Any] = field(default_factory=dict)
    step_index: int = 0  # index in the study file; set by the runner
    number: int = 0  # from 1, unique within a session; set by the runner

    @property
    def is_scored(self) -> bool:
        """Whether its answer is included in the results."""
        return self.role not in ("practice", "form")

    @property
    def is_null_pair(self) -> bool:
        """Whether it compares a stimulus with itself, as a check that says nothing about scores."""
        return self.role == "check" and len(self.stimuli) == 2 == self.stimuli.count(
            self.stimuli[0]
        )

    @property
    def joint_questions(self) -> list[str]:
        """The questions that are asked together, in display order; empty if there is only one."""
        return list(self.detail.get("questions", ()))

    def split_by_question(self) -> list[Trial]:
        """Return the trial that each question would have had in a block of its own."""
        common = {k: v for k, v in self.detail.items() if k not in ("questions", "by_question")}
        details = self.detail.get("by_question", {})
        return [
            replace(self, question=question, detail=common | details.get(question, {}))
            for question in self.joint_questions
        ] or [self]


def join_question_names(questions: Iterable[str]) -> str:
    """Return the `Trial.question` of a trial that asks all of `questions`, in any order."""
    return " + ".join(sorted(questions))


@dataclass(frozen=True, kw_only=True)
class PlaybackMetrics:
    """Playback measurements of one trial. Each tuple has one entry per pad."""

    response_time: float = 0.0  # seconds from showing the trial to confirming the answer
    play_counts: tuple[int, ...] = ()
    played_seconds: tuple[float, ...] = ()
    dropout_count: int = 0


@dataclass(frozen=True)
class Answer[R = Any]:
    """A confirmed response of type `R` to `trial`, at wall-clock `time` (ISO 8601)."""

    trial: Trial
    value: R
    metrics: PlaybackMetrics
    time: str
    comment: str = ""

    def split_by_question(self) -> list[Answer]:
        """Return an answer for each question. A joint trial's value has one response for each."""
        if not self.trial.joint_questions:
            return [self]
        values: Any = self.value
        return [
            replace(self, trial=trial, value=value)
            for trial, value in zip(self.trial.split_by_question(), values, strict=True)
        ]


@dataclass(frozen=True, kw_only=True)
class Sound:
    """The audio of one pad, loaded only when there is an output device."""

    key: Hashable  # sounds with equal keys and gains share one clip
    load: Callable[[int], Audio]  # takes the device's sample rate in Hz
    gain_db: float = 0.0
    skip_cache: bool = False  # unlikely to recur, so freed once no page uses it


@dataclass(frozen=True, kw_only=True)
class PlaybackOptions:
    """The playback options of a page."""

    listen_at_least: float = 0.0  # seconds of each stimulus
    requires_reference: bool = False  # `listen_at_least` also applies to the open reference
    keep_position: bool = False  # switching pads keeps the playback position
    loop: bool = False
    waveform: bool = False  # show the reference's (else the first pad's), with a loop region
    reference: bool = False  # the last clip is an open reference
    has_variants: bool = False  # the clips are the positions of a slider, played by one pad
    fixed_order: bool = False  # the pads play automatically, in sequence
    autoplay: bool = False  # the pads play once in sequence, and can also be played freely
    autoplay_seconds: float | None = None  # of each pad; None plays all of it
    gap: float = 0.0  # seconds between pads in a sequence
    replays: int | None = None  # maximum replays of each pad, or of the fixed sequence


@dataclass(frozen=True, kw_only=True)
class Page:
    """Everything that the booth receives about a trial; it must not identify any stimulus."""

    kind: str  # the view in `earmark.ui.steps`
    wording: str = ""
    wordings: tuple[str, ...] = ()  # of questions asked together; `wording` then has one per line
    playback: PlaybackOptions = PlaybackOptions()
    options: Mapping[str, Any] = field(default_factory=dict)  # specific to the step kind
    is_practice: bool = False
    # The runner sets the remaining fields.
    trial_number: int = 0
    is_form: bool = False  # not a listening trial, so not counted in the progress
    completed_count: int = 0
    total_count: int = 0
    question_index: int = 0  # index of the question among those so far; selects its colour
    is_new_question: bool = False  # the question has changed, and the subject must acknowledge that
    is_rerandomized: bool = False  # it replaces a trial whose feedback the subject has seen
    follows_practice: bool = False  # the first scored trial after practice trials
    needs_confirmation: bool = True  # if False, the key or click that answers also submits
    has_comment_box: bool = False
    can_undo: bool = False  # the subject may undo the previous answer
    can_pause: bool = False
    volume_db: float = 0.0
