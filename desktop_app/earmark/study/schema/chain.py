"""The keys of the playback chain: processor conditions, background and headphone filter."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from earmark.storage.name_matching import resolve_path
from earmark.study.schema.base import FileModel, FilePath, SchemaModel, Shorthand, Text
from earmark.study.schema.processor import ProcessorField
from earmark.study.yaml.document import normalize_key

UNPROCESSED = "unprocessed"
MAX_CONDITIONS = 200


class Background(SchemaModel):
    """A sound that loops throughout a step, whichever stimulus is playing."""

    file: FilePath
    """An audio file, relative to the study."""
    snr_db: float = Field(ge=-40, le=80)
    """The loudness of the step's stimuli over that of the background, by ITU-R BS.1770."""


StepBackground = Annotated[
    Background | None, Field(description="This step's background, instead of the study's.")
]


class HeadphoneFiles(FileModel):
    """Impulse responses or Equalizer APO files. Plain text is shorthand for `file: TEXT`."""

    file: FilePath | None = None
    """The filter for both ears. It may have a channel for each."""
    left: FilePath | None = None
    """The filter for the left ear, instead of `file`."""
    right: FilePath | None = None
    """The filter for the right ear, instead of `file`."""

    @model_validator(mode="after")
    def _require_used_file(self) -> Self:
        if not 1 <= len(self.names) <= 2:
            raise ValueError("give either one `file` for both ears, or `left` and `right`.")
        return self

    @property
    def names(self) -> list[str]:
        return [name for name in (self.file, self.left, self.right) if name]

    def resolve_paths(self, directory: Path) -> tuple[Path | None, Path | None]:
        """Return the (left, right) paths."""
        left, right = (
            resolve_path(directory, name) if name else None
            for name in (self.left or self.file, self.right or self.file)
        )
        return left, right


def _parse_condition(data: Any) -> Any:
    if data is None or (isinstance(data, str) and normalize_key(data) in ("", UNPROCESSED)):
        return {}
    if not isinstance(data, dict):
        raise ValueError("write a setting such as {cutoff_hz: 3500}, or `unprocessed`.")
    return {
        name: str(value) if isinstance(value, int | float) else value
        for name, value in data.items()
    }


FixedProcessor = Annotated[
    ProcessorField | None,
    Field(
        description="A processor, or a list of them in series, for every stimulus. Each value of "
        "a parameter gives a condition. A step's processor replaces the study's."
    ),
]
Conditions = Annotated[
    dict[
        Text,
        Annotated[
            dict[Text, Text], Shorthand(_parse_condition, schema={"enum": [UNPROCESSED, None]})
        ],
    ],
    Field(
        max_length=MAX_CONDITIONS,
        description="Named settings of the processor, each a condition of every file. A "
        "processor is bypassed in a condition that gives none of its parameters.",
    ),
]


class ConditionsMixin:
    """Adds an optional `processor` to a step whose stimuli are fixed before the session."""

    processor: FixedProcessor = None
    conditions: Conditions = {}  # noqa: RUF012 - pydantic copies the default
