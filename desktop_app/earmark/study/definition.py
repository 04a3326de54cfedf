"""The top-level schema of a study file."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field, SerializeAsAny, ValidationInfo, field_validator

from earmark.errors import EarmarkError
from earmark.sound.levels import TARGET_LUFS
from earmark.sound.processors import Processor
from earmark.study.phrases import Language, Phrases, load_translation
from earmark.study.schema.base import ACCEPT_SCALAR, SchemaModel, Text, suggest_alternative
from earmark.study.schema.chain import (
    Background,
    Conditions,
    ConditionsMixin,
    FixedProcessor,
    HeadphoneFiles,
)
from earmark.study.schema.keys import BoothKeys
from earmark.study.steps import get_step_class, list_step_kinds
from earmark.study.steps.base.step import ListeningStep, Loudness, Step
from earmark.study.steps.level import Level
from earmark.study.stimuli.sources import Source, Sources
from earmark.study.yaml.document import normalize_key, normalize_keys

AudioStep = ListeningStep | Level
"""The steps that have `stimuli` and `loudness`."""


def parse_step(data: Any) -> Step:
    if isinstance(data, Step):
        return data
    kind = normalize_keys(data).get("kind")
    if not isinstance(kind, str):
        raise ValueError("a step needs a kind. Start it with a line such as '- kind: compare'.")
    if normalize_key(kind) not in list_step_kinds():
        raise ValueError(
            f"there is no kind of step called {kind!r}. "
            f"{suggest_alternative(kind, list_step_kinds())}"
        )
    return get_step_class(normalize_key(kind)).model_validate(data)


class Study(SchemaModel):
    """The stimuli, and the sequence of steps in a session."""

    title: Text = Field(max_length=200)
    """The study's name. It is shown to the experimenter and names the session directory."""
    description: str = ""
    """A short description for the experimenter. It is never shown to the subject."""
    stimuli: Sources | None = None
    """A directory, a file pattern or a list of them, relative to the study file."""
    features: Text = "default"
    """Stimulus features for the model's prior: the name of an audio feature set, `none`, or a table
    whose first column is `item`. Features affect trial selection, never the reported scores."""
    loudness: Loudness | None = None
    """`match` normalises each stimulus to `level`, `common` applies one gain to all, and `off`
    applies no gain. The default is `match` for comparisons and `common` for impairment tests."""
    level: float = Field(default=-23.0, ge=-70, le=-14)
    """The target loudness, in LUFS."""
    level_db_spl: float | None = Field(default=None, gt=0, le=110)
    """The level at each ear in dB SPL, instead of `level`. It needs a calibrated output."""
    processor: FixedProcessor = None
    conditions: Conditions = Field(default={})
    background: Background | None = None
    """A sound that loops throughout each step that has stimuli, at a signal-to-noise ratio."""
    headphone_filter: HeadphoneFiles | None = None
    """An impulse response or an Equalizer APO file, applied to everything that is played."""
    routing: list[Annotated[int, Field(ge=1, le=64)]] | None = Field(default=None, min_length=1)
    """The output channel (numbered from 1) for each channel of the audio files."""
    panel: bool = False
    """Whether a new subject's model uses earlier subjects' answers as its prior."""
    language: Language = "en"
    """The language of the booth's built-in text. All but English are model-translated."""
    phrases: dict[Text, str] = Field(default={})
    """Replacement text for any of the booth's phrases, by name: `booth.confirm: Next`."""
    keys: BoothKeys = Field(default={})
    subject_undo: bool = False
    """Whether the subject can undo their last answer, unless they were given feedback on it."""
    subject_pause: bool = False
    """Whether the subject can pause a trial, and continue when they are ready."""
    webmushra_id: Text | None = None
    """The `session_test_id` in an exported `mushra.csv`. By default the title."""
    exclude_conditions: Annotated[list[Text], ACCEPT_SCALAR] = Field(default=[])
    """Conditions, or stimulus ids, whose files are left out of every step."""
    groups: Annotated[list[Text], ACCEPT_SCALAR] = Field(default=[], max_length=50)
    """The names of the groups of subjects. The experimenter assigns each subject to one."""
    break_every_trials: int | None = Field(default=None, ge=1)
    """Insert a break after this many trials without one."""
    break_every_minutes: float | None = Field(default=None, gt=0)
    """Insert a break after this many minutes of trials without one."""
    break_minutes: float = Field(default=1.0, gt=0, le=120)
    """The minimum duration of an inserted break."""
    steps: list[Annotated[SerializeAsAny[Step], BeforeValidator(parse_step)]] = Field(
        min_length=1, max_length=500
    )
    """The steps of a session, in order."""

    @field_validator("phrases")
    @classmethod
    def _require_known_phrases(cls, phrases: dict[str, str]) -> dict[str, str]:
        known = load_translation("en") if phrases else {}
        for name in phrases:
            if normalize_key(name) not in known:
                raise ValueError(
                    f"the booth has no phrase {name!r}. {suggest_alternative(name, known)}"
                )
        return {normalize_key(name): text for name, text in phrases.items()}

    @field_validator("level_db_spl")
    @classmethod
    def _require_single_level(
        cls, level_db_spl: float | None, info: ValidationInfo
    ) -> float | None:
        if level_db_spl and info.data.get("level", TARGET_LUFS) != TARGET_LUFS:
            raise ValueError("`level` and `level_db_spl` both set the level. Delete one of them.")
        return level_db_spl

    @property
    def translate(self) -> Phrases:
        return Phrases(self.language, self.phrases)

    def resolve_group(self, group: str) -> str:
        """Return `group` as the study spells it. A study without `groups` accepts any name."""
        if not self.groups:
            return group.strip()
        for name in self.groups:
            if name.casefold() == group.strip().casefold():
                return name
        cause = f"has no group {group!r}" if group.strip() else "needs the subject's group"
        raise EarmarkError(f"This study {cause}. {suggest_alternative(group, self.groups)}")

    def is_break_due(self, trial_count: int, seconds: float) -> bool:
        """Return whether a break follows `trial_count` trials that took `seconds` in total."""
        max_trials, max_minutes = self.break_every_trials, self.break_every_minutes
        return bool(
            (max_trials and trial_count >= max_trials)
            or (max_minutes and seconds >= 60 * max_minutes)
        )

    def get_sources(self, step: Step) -> list[Source] | None:
        return (step.stimuli or self.stimuli) if isinstance(step, AudioStep) else None

    def get_background(self, step: AudioStep) -> Background | None:
        return step.background or self.background

    def get_fixed_processor(self, step: Step) -> tuple[Processor | None, Conditions]:
        """Return the processor that makes the step's stimuli from its files, and its conditions."""
        if isinstance(step, ConditionsMixin):
            if step.processor:
                return step.processor, step.conditions
            return self.processor, step.conditions or self.conditions
        if isinstance(step, ListeningStep) and not step.uses_processor:
            return self.processor, self.conditions
        return None, {}

    def get_processor(self, step: Step) -> Processor | None:
        """Return the processor that the step's audio passes through."""
        processing = step.get_processing(self) if isinstance(step, ListeningStep) else None
        return processing.processor if processing else self.get_fixed_processor(step)[0]

    def list_processors(self) -> list[Processor]:
        return list(filter(None, map(self.get_processor, self.steps)))

    def get_loudness_mode(self, step: AudioStep) -> Loudness:
        return step.loudness or self.loudness or step.default_loudness
