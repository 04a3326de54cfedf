"""A user-defined Python function as a processor."""

from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, PrivateAttr, StringConstraints, model_validator

from earmark.errors import EarmarkError
from earmark.sound.checksums import compute_checksum
from earmark.sound.files import MAX_CHANNELS, MAX_SAMPLES, Audio, compute_sample_peak
from earmark.sound.processors.base import (
    MAX_CATEGORIES,
    Categories,
    Processor,
    Range,
    Setting,
    format_setting,
)
from earmark.storage.name_matching import resolve_path
lazy from earmark.sound.function_host import FunctionCall, call_function, describe_invalid_result

_CategoryNames = Annotated[
    tuple[Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)], ...],
    Field(min_length=1, max_length=MAX_CATEGORIES),
]


class PythonFunction(Processor):
    """Calls `function(samples, rate, **setting)`, with samples of shape (frames, channels)."""

    kind: Literal["python"] = "python"
    file: Path
    function: str = "process"
    ranges: dict[str, Range] = Field({}, max_length=10)
    # Empty values are not serialised, so that a processor equals its entry in earlier logs.
    choices: dict[str, _CategoryNames] = Field(
        {},
        max_length=10,
        description="Categorical parameters, each with its values: `mode: [omni, beam]`.",
        exclude_if=lambda value: not value,
    )
    data_files: tuple[Path, ...] = Field(
        (),
        description="Files that the function reads, to be checked and logged by checksum.",
        exclude_if=lambda value: not value,
    )
    _directory: Path | None = PrivateAttr(None)

    @model_validator(mode="after")
    def _validate_choices(self) -> Self:
        for name, values in self.choices.items():
            if name in self.ranges:
                raise ValueError(f"{name!r} is in both ranges and choices. Delete one of them.")
            if len(set(values)) < len(values):
                raise ValueError(f"the choices of {name!r} repeat a value. List each one once.")
        return self

    @property
    def can_reshape(self) -> bool:
        return True

    def list_files(self) -> list[Path]:
        return [self.file, *self.data_files]

    def list_code_files(self) -> list[Path]:
        return [self.file]

    def resolve_paths(self, directory: Path) -> Self:
        data_files = tuple(resolve_path(directory, path) for path in self.data_files)
        resolved = self.model_copy(update={"file": directory / self.file, "data_files": data_files})
        resolved._directory = directory
        return resolved

    def validate_rate(self, rate: int) -> None:
        for path in self.list_files():
            compute_checksum(path)  # raises if it cannot be read

    def _get_ranges(self) -> dict[str, Range]:
        return self.ranges | {
            name: Categories.from_names(values) for name, values in self.choices.items()
        }

    def _transform_audio(self, audio: Audio, setting: Setting, seed: int) -> Audio:
        call = FunctionCall(
            file=self.file.absolute(),
            checksum=compute_checksum(self.file),
            function=self.function,
            directory=(self._directory or self.file.parent).absolute(),
            samples=audio.samples,
            rate=audio.rate,
            arguments=self.label_setting(setting),
            arguments_text=format_setting(self.label_setting(setting)),
        )
        result = call_function(call)
        with np.errstate(over="ignore"):
            samples = (result[:, None] if result.ndim == 1 else result).astype(np.float32, "C")
        is_valid_shape = samples.ndim == 2 and samples.shape[1] <= MAX_CHANNELS
        if not (is_valid_shape and 0 < samples.size <= MAX_SAMPLES):
            raise EarmarkError(describe_invalid_result(call, f"the shape {result.shape}"))
        if not np.isfinite(compute_sample_peak(samples)):
            raise EarmarkError(describe_invalid_result(call, "NaN or infinite samples"))
        return Audio(samples, audio.rate)
