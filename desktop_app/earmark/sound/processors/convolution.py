"""Convolution with an impulse response from a file."""

from functools import lru_cache
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, field_validator

from earmark.errors import EarmarkError
from earmark.sound.checksums import compute_checksum
from earmark.sound.convolution import ImpulseResponse, read_impulse_response
from earmark.sound.files import Audio
from earmark.sound.processors.base import MAX_CATEGORIES, Categories, Processor, Range, Setting
from earmark.storage.name_matching import resolve_path


class Convolution(Processor):
    """Convolution with an impulse response, including its tail. Mono audio and a two-channel
    response give binaural audio."""

    kind: Literal["convolution"] = "convolution"
    file: Annotated[
        tuple[Path, ...],
        BeforeValidator(lambda value: [value] if isinstance(value, str | Path) else value),
    ] = Field(
        json_schema_extra={"shorthand": {"type": "string"}},
        min_length=1,
        max_length=MAX_CATEGORIES,
        description="The impulse response. Several files are the values of a parameter `response`.",
    )

    @field_validator("file")
    @classmethod
    def _require_distinct_names(cls, paths: tuple[Path, ...]) -> tuple[Path, ...]:
        if len({path.stem for path in paths}) < len(paths):
            raise ValueError("two of these files have the same name. Rename or remove one.")
        return paths

    @property
    def can_reshape(self) -> bool:
        return True

    def list_files(self) -> list[Path]:
        return list(self.file)

    def resolve_paths(self, directory: Path) -> Self:
        paths = tuple(resolve_path(directory, path) for path in self.file)
        return self.model_copy(update={"file": paths})

    def validate_rate(self, rate: int) -> None:
        for path in self.file:
            _load_response(path, compute_checksum(path), rate)

    def _get_ranges(self) -> dict[str, Range]:
        return {"response": Categories.from_names([path.stem for path in self.file])}

    def _transform_audio(self, audio: Audio, setting: Setting, seed: int) -> Audio:
        path = self.file[round(setting["response"])]
        response = _load_response(path, compute_checksum(path), audio.rate)
        input_count, response_count = audio.channel_count, response.channel_count
        if 1 in (input_count, response_count) or input_count == response_count:
            return Audio(response.convolve_samples(audio.samples), audio.rate)
        if response_count != 2 * input_count:
            raise EarmarkError(
                f"{path}: it has {response_count} channels and the audio has {input_count}. Use "
                f"a response with 1, {input_count} or {2 * input_count} channels, or mono audio."
            )
        # Each input channel is a source with a response for the left ear and one for the right.
        paths = response.convolve_samples(np.repeat(audio.samples, 2, axis=1))
        return Audio(paths.reshape(-1, input_count, 2).sum(axis=1), audio.rate)


@lru_cache(maxsize=MAX_CATEGORIES)
def _load_response(path: Path, checksum: str, rate: int) -> ImpulseResponse:
    return read_impulse_response(path).resample_taps(rate)
