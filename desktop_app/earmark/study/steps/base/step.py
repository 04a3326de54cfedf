"""The base schemas of all steps, and of steps that play stimuli in trials."""

from collections.abc import Iterator, Sequence
from typing import Annotated, ClassVar, Literal, Protocol

from pydantic import Field

from earmark.progress import Progress
from earmark.study.issues import ValidationIssue
from earmark.study.schema.base import ACCEPT_SCALAR, SchemaModel, Text, suggest_alternative
from earmark.study.schema.chain import StepBackground
from earmark.study.stimuli.resources import StepResources
from earmark.study.stimuli.sources import Source, Sources, Stimulus, group_by_programme
lazy from earmark.study.stimuli.processing import Processing

MAX_VISITS = 100

Loudness = Literal["match", "common", "off"]
StepStimuli = Annotated[
    Sources | None, Field(description="This step's stimuli, instead of the study's.")
]
StepLoudness = Annotated[
    Loudness | None, Field(description="This step's loudness mode, instead of the study's.")
]


class StudyContext(Protocol):
    """The parts of the enclosing `Study` that a step may read."""

    @property
    def steps(self) -> Sequence[Step]: ...
    @property
    def stimuli(self) -> Sequence[Source] | None: ...
    @property
    def routing(self) -> Sequence[int] | None: ...
    @property
    def level_db_spl(self) -> float | None: ...
    @property
    def panel(self) -> bool: ...
    @property
    def groups(self) -> Sequence[str]: ...


class Step(SchemaModel):
    """One part of a session. Each kind is a subclass, registered in `earmark.study.steps`."""

    requires_consent: ClassVar[bool] = True  # True if it asks or plays anything

    kind: str
    """The type of step."""
    shuffle: Text | None = None
    """Steps with the same `shuffle` name are presented in random order for each subject."""
    counterbalance: Text | None = None
    """Steps with the same `counterbalance` name are ordered by a Latin square, by subject
    number."""
    stays_with_previous: bool = False
    """Whether this step moves with the previous one when that is shuffled or counterbalanced."""
    visits: Annotated[list[Annotated[int, Field(ge=1, le=MAX_VISITS)]], ACCEPT_SCALAR] = Field(
        default=[]
    )
    """The visits, numbered from 1, that include this step. By default every visit."""
    groups: Annotated[list[Text], ACCEPT_SCALAR] = Field(default=[])
    """The groups of subjects that do this step. By default every group."""

    def applies_to(self, visit: int, group: str) -> bool:
        """Return whether this step is part of `visit` for a subject in `group`."""
        group_keys = [name.casefold() for name in self.groups]
        return (not self.visits or visit in self.visits) and (
            not group_keys or group.casefold() in group_keys
        )

    def list_required_steps(self, study: StudyContext) -> list[int]:
        """Return the indices of the steps whose results this step needs in the same session."""
        return []

    def find_issues(
        self, study: StudyContext, resources: StepResources
    ) -> Iterator[ValidationIssue]:
        """Yield the issues that the schema cannot detect, with key paths relative to this step."""
        if self.shuffle and self.counterbalance:
            message = "a step is shuffled or counterbalanced. Delete one of them."
            yield ValidationIssue(("shuffle",), message)
        if self.stays_with_previous and (self.shuffle or self.counterbalance):
            message = "this step cannot also move by itself. Delete `shuffle` or `counterbalance`."
            yield ValidationIssue(("stays_with_previous",), message)

    def iter_notes(self, study: StudyContext, resources: StepResources) -> Iterator[str]:
        """Yield warnings for the experimenter that do not prevent a session."""
        yield from ()

    def get_index(self, study: StudyContext) -> int:
        return next(index for index, step in enumerate(study.steps) if step is self)

    def list_covariates(self) -> list[str]:
        """Return the names of the subject's attributes that this step collects."""
        return []

    def list_input_files(self) -> list[str]:
        """Return the non-audio files that the step reads, so that they are checksummed."""
        return []

    def count_trials(self, resources: StepResources) -> int:
        """Return the maximum number of listening trials, including practice."""
        return 0

    def estimate_duration(self, resources: StepResources) -> float:
        """Return the step's estimated duration, in seconds."""
        return 30.0


class ListeningStep(Step):
    """A step whose trials present stimuli on playback pads."""

    default_loudness: ClassVar[Loudness] = "match"

    stimuli: StepStimuli = None
    loudness: StepLoudness = None
    background: StepBackground = None
    listen_at_least: float = Field(default=1.0, ge=0, le=3600)
    """The minimum listening time per stimulus before an answer is accepted, in seconds. A shorter
    stimulus must be heard in full."""
    switching: Literal["restart", "continue"] | None = None
    """Whether switching to another stimulus restarts playback or continues at the same position. By
    default it continues if the stimuli have conditions, and otherwise restarts."""
    loop: bool = False
    """Whether a stimulus repeats until it is stopped."""
    waveform: bool = False
    """Whether to show a waveform, on which the subject can set a loop."""
    reference: Text | None = None
    """A condition, or stimulus id, to offer as an open reference."""
    playback: Literal["free", "fixed"] = "free"
    """Whether the subject plays the stimuli freely, or hears them in a fixed sequence."""
    gap: float = Field(default=0.5, ge=0, le=60)
    """The inter-stimulus interval in fixed playback and autoplay, in seconds."""
    replays: int | None = Field(default=None, ge=0)
    """The maximum number of replays of each stimulus, or of the fixed sequence. Unlimited by
    default."""
    programmes_per_subject: int | None = Field(default=None, ge=1)
    """The number of programmes that each subject hears, balanced over subjects. By default all."""
    autoplay: bool = False
    """Whether each trial starts by playing its stimuli in turn. The subject may interrupt them."""
    autoplay_seconds: float | None = Field(default=None, gt=0, le=3600)
    """How much of each stimulus autoplay plays, in seconds. By default all of it."""
    confirm: bool = True
    """Whether an answer must be confirmed. If not, the key or click that gives it submits it."""
    comments: bool = False
    """Whether each trial has a box for an optional comment."""
    pool_wordings: bool = False
    """Whether questions of one name are one question in all steps that set this, whatever their
    wordings, as when each wording names its programme."""

    @property
    def uses_processor(self) -> bool:
        """Whether each file is an excerpt, and each trial processes one."""
        return False

    @property
    def asks_together(self) -> bool:
        """Whether each trial asks more than one question."""
        return False

    def get_programme(self, stimulus: Stimulus) -> str:
        """Return the source material of `stimulus`. A processor's excerpt is its own programme."""
        return stimulus.programme or (stimulus.id if self.uses_processor else "")

    def list_programmes(self, resources: StepResources) -> list[str]:
        return list(dict.fromkeys(filter(None, map(self.get_programme, resources.stimuli))))

    def get_processing(self, study: StudyContext) -> Processing | None:
        """Return how the excerpts are processed, or None if there is no valid processor."""
        return None

    def prepare_resources(
        self, resources: StepResources, study: StudyContext, progress: Progress | None
    ) -> StepResources:
        """Return `resources` with derived stimuli and levels, before the gains are planned."""
        if processing := self.get_processing(study):
            processing = processing.resolve_paths(resources.directory)
            resources = processing.measure_max_levels(resources, progress)
            if study.level_db_spl:  # it states the level of the standard, not of an extreme
                resources = processing.measure_unprocessed_loudness(resources)
        return resources

    def should_keep_position(self, resources: StepResources) -> bool:
        """Return whether switching between stimuli keeps the playback position."""
        if self.switching:
            return self.switching == "continue"
        return self.playback == "free" and self.has_aligned_stimuli(resources)

    def has_aligned_stimuli(self, resources: StepResources) -> bool:
        """Return whether a trial's stimuli are time-aligned versions of one programme."""
        return self.uses_processor or any(stimulus.condition for stimulus in resources.stimuli)

    def find_issues(
        self, study: StudyContext, resources: StepResources
    ) -> Iterator[ValidationIssue]:
        yield from super().find_issues(study, resources)
        if self.loop and self.playback == "fixed":
            message = "a loop would never end in fixed playback. Delete one of them."
            yield ValidationIssue(("loop",), message)
        yield from self._find_autoplay_issues()
        if (self.programmes_per_subject or 0) > (count := len(self.list_programmes(resources))):
            message = (
                f"this step has only {count} programmes. Use a number up to {count}."
                if count
                else "these stimuli have no programmes. Mark them with a pattern such as "
                "audio/{programme}/{condition}, or delete this key."
            )
            yield ValidationIssue(("programmes_per_subject",), message)
        for programme, group in group_by_programme(resources.stimuli).items():
            names = [stimulus.name for stimulus in group]
            if self.reference and not self.uses_processor and self.reference not in names:
                location = f" in programme {programme!r}" if programme else ""
                hint = suggest_alternative(self.reference, names[:30])
                message = f"there is no {self.reference!r}{location}. {hint}"
                yield ValidationIssue(("reference",), message)

    def _find_autoplay_issues(self) -> Iterator[ValidationIssue]:
        if self.autoplay and self.playback == "fixed":
            message = "fixed playback already starts by itself. Delete one of them."
            yield ValidationIssue(("autoplay",), message)
        if self.autoplay_seconds and not self.autoplay:
            message = "this applies only to autoplay. Add `autoplay: true`, or delete it."
            yield ValidationIssue(("autoplay_seconds",), message)
        elif self.autoplay_seconds and self.autoplay_seconds < self.listen_at_least:
            message = f"this is less than `listen_at_least`. Use {self.listen_at_least:g} or more."
            yield ValidationIssue(("autoplay_seconds",), message)

    def iter_notes(self, study: StudyContext, resources: StepResources) -> Iterator[str]:
        """Warn if aligned stimuli differ in duration. A processor's excerpts may differ."""
        if self.uses_processor or not self.should_keep_position(resources):
            return
        for programme, group in group_by_programme(resources.stimuli).items():
            durations = [resources.infos[stimulus.id].seconds for stimulus in group]
            if max(durations) - min(durations) > 0.001:
                location = f" of {programme!r}" if programme else ""
                yield (
                    f"The stimuli{location} last from {min(durations):.3f} to "
                    f"{max(durations):.3f} s, and switching continues at the same position. Check "
                    "that they are aligned."
                )
