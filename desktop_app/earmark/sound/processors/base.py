"""The base class of processors, and the ranges of their parameters."""

import itertools
import math
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from earmark.errors import EarmarkError
from earmark.sound.checksums import compute_checksum
from earmark.sound.files import Audio

type Setting = Mapping[str, float]

MAX_LEVELS = 10_000
MAX_CATEGORIES = 32


class ProcessorModel(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Range(ProcessorModel):
    """The values that a parameter may take.

    A study may also write `[low, high]`, or a single number to hold the parameter fixed.
    """

    low: float
    high: float
    step: float | None = Field(None, gt=0, description="Leave out for a continuous range.")
    values: tuple[float, ...] | None = Field(None, description="Only these, in place of a step.")
    log: bool | None = Field(None, description="Whether equal ratios sound like equal steps.")

    @model_validator(mode="before")
    @classmethod
    def _expand_shorthand(cls, data: Any) -> Any:
        if isinstance(data, int | float):
            data = {"values": [data]}
        elif isinstance(data, list | tuple):
            if len(data) != 2:
                raise ValueError("write [low, high], or {values: [...]} for a list of values")
            data = {"low": data[0], "high": data[1]}
        if isinstance(data, dict) and data.get("values"):
            try:
                values = sorted({float(value) for value in data["values"]})
            except TypeError, ValueError:
                raise ValueError("values must be a list of numbers, like [1, 2, 4]") from None
            data = {**data, "low": values[0], "high": values[-1], "values": values}
        return data

    @model_validator(mode="after")
    def _validate_bounds(self) -> Self:
        if self.low >= self.high and not self.values:
            raise ValueError(
                f"the range from {self.low:g} to {self.high:g} is empty: put the lower number "
                "first, or write one number to hold the parameter fixed"
            )
        if self.step and self.values:
            raise ValueError("give a step or values, not both")
        if self.step and not 1 <= (self.high - self.low) / self.step <= MAX_LEVELS:
            raise ValueError(
                f"a step of {self.step:g} must fit into the range between 1 and {MAX_LEVELS} times"
            )
        if self.log and self.low <= 0:
            raise ValueError("a logarithmic range must lie above 0")
        return self

    @property
    def levels(self) -> tuple[float, ...] | None:
        """The allowed values in ascending order, or None if the range is continuous."""
        if not self.step:
            return self.values
        count = math.floor((self.high - self.low) / self.step + 1e-9) + 1
        return tuple(round(self.low + index * self.step, 9) for index in range(count))

    def validate_limits(self, low: float, high: float) -> Self:
        """For validators: return this range, or raise if it exceeds `low` to `high`."""
        if self.low < low or self.high > high:
            raise ValueError(f"keep the range between {low:g} and {high:g}")
        return self

    def apply_log_default(self) -> Self:
        """For validators: make the range logarithmic unless the study sets `log: false`."""
        return self.model_copy(update={"log": self.log is not False})


class Categories(Range):
    """The unordered values of a categorical parameter. A setting holds an index into `names`."""

    names: tuple[str, ...]

    @classmethod
    def from_names(cls, names: Sequence[str]) -> Self:
        return cls.model_validate({"values": range(len(names)), "names": names})


class Processor(ProcessorModel):
    kind: str

    @property
    def stages(self) -> tuple[Processor, ...]:
        """The single processors that this one consists of, in order."""
        return (self,)

    @property
    def variable_stage(self) -> Processor:
        """The stage that has all the free parameters, or else this processor."""
        stages = [stage for stage in self.stages if stage.parameters]
        return stages[0] if len(stages) == 1 else self

    @property
    def is_stochastic(self) -> bool:
        """Whether the output depends on `seed`."""
        return False

    @property
    def can_reshape(self) -> bool:
        """Whether the output may differ from the input in length or channel count."""
        return False

    @property
    def parameters(self) -> dict[str, Range]:
        """The ranges of the free parameters, by name."""
        return {
            name: bounds for name, bounds in self._get_ranges().items() if bounds.low < bounds.high
        }

    def list_files(self) -> list[Path]:
        """Return every file that the output depends on."""
        return []

    def list_code_files(self) -> list[Path]:
        """Return the user code that `process_audio` runs. It needs approval first."""
        return []

    def label_setting(self, setting: Setting) -> dict[str, float | str]:
        """Return `setting` with the index of each category replaced by its name."""
        ranges = self._get_ranges()
        return {
            name: span.names[round(value)]
            if isinstance(span := ranges[name], Categories)
            else value
            for name, value in setting.items()
        }

    def resolve_paths(self, directory: Path) -> Self:
        """Return this processor with its paths resolved against the study's `directory`."""
        return self

    def validate_rate(self, rate: int) -> None:
        """Raise if the options are invalid at sampling rate `rate`. Runs no user code."""

    def process_audio(self, audio: Audio, setting: Setting, seed: int = 0) -> Audio:
        """Return audio at the same rate. `setting` has a value for each parameter."""
        self.validate_rate(audio.rate)
        return self._transform_audio(audio, self._complete_setting(setting), seed)

    def apply_setting(self, audio: Audio, setting: Setting, seed: int = 0) -> Audio:
        """Like `process_audio`, but bypass a stage if `setting` omits all its free parameters.

        An empty setting gives the unprocessed sound: the output of the fixed stages alone.
        """
        return self.process_audio(audio, setting, seed) if setting or not self.parameters else audio

    def describe_setting(self, setting: Setting) -> str:
        """Return text that identifies the result of `apply_setting`; '' if that is a bypass."""
        if self.parameters and not setting:
            return ""
        values = self.label_setting(self._complete_setting(setting))
        options = {
            name: str(value)
            for name, value in self
            if name != "kind" and not isinstance(value, Range | dict | Path | tuple)
        }
        checksums = [compute_checksum(path)[:16] for path in self.list_files()]
        return " ".join([f"{self.kind}({format_setting(values | options)})", *checksums])

    def list_extreme_settings(self, limit: int = 32) -> list[dict[str, float]]:
        """Return the centre and the corners of the ranges, or a fixed sample of `limit` corners.

        Each value of a categorical parameter is combined with all of these.
        """
        ranges = self.parameters
        endpoints = [
            (bounds.low, (bounds.levels or [bounds.high])[-1]) for bounds in ranges.values()
        ]
        corners = list(itertools.islice(itertools.product(*endpoints), limit + 1))
        if len(corners) > limit:
            # One run of upper bounds among lower bounds, or the reverse: a peak or a notch.
            runs = np.sort(np.random.default_rng(0).integers(len(endpoints) + 1, size=(limit, 2)))
            corners = [
                tuple(pair[(start <= i < end) == (row % 2)] for i, pair in enumerate(endpoints))
                for row, (start, end) in enumerate(runs.tolist())
            ]
        centre = tuple(_get_midpoint(bounds) for bounds in ranges.values())
        rows = [centre, *corners]
        rows += [
            (*row[:column], float(index), *row[column + 1 :])
            for column, span in enumerate(ranges.values())
            if isinstance(span, Categories)
            for index in range(len(span.names))
            for row in rows
        ]
        return [dict(zip(ranges, row, strict=True)) for row in dict.fromkeys(rows)]

    def _get_ranges(self) -> dict[str, Range]:
        return {name: value for name, value in self if isinstance(value, Range)}

    @abstractmethod
    def _transform_audio(self, audio: Audio, setting: Setting, seed: int) -> Audio:
        """`setting` is in range, and includes the fixed parameters."""

    def _complete_setting(self, setting: Setting) -> dict[str, float]:
        ranges = self._get_ranges()
        if not self.parameters.keys() <= setting.keys() <= ranges.keys():
            raise EarmarkError(
                f"The {self.kind} processor needs values for {', '.join(self.parameters)}, "
                f"and was given {', '.join(setting) or 'none'}."
            )
        values = {name: float(setting.get(name, bounds.low)) for name, bounds in ranges.items()}
        for name, bounds in ranges.items():
            tolerance = 1e-6 * (bounds.high - bounds.low)
            if not bounds.low - tolerance <= values[name] <= bounds.high + tolerance:
                raise EarmarkError(
                    f"The {self.kind} processor's {name} is {values[name]:g}. "
                    f"Keep it between {bounds.low:g} and {bounds.high:g}."
                )
        return values


def format_setting(setting: Mapping[str, float | str]) -> str:
    return ", ".join(
        f"{name}={value}" if isinstance(value, str) else f"{name}={value:g}"
        for name, value in setting.items()
    )


def validate_below_nyquist(description: str, frequency_hz: float, rate: int) -> None:
    if frequency_hz >= rate / 2:
        raise EarmarkError(
            f"{description} at {frequency_hz:g} Hz is not below "
            f"half the sampling rate of {rate} Hz. "
            "Lower it, or use a higher sampling rate."
        )


def _get_midpoint(bounds: Range) -> float:
    if levels := bounds.levels:
        return levels[len(levels) // 2]
    return math.sqrt(bounds.low * bounds.high) if bounds.log else (bounds.low + bounds.high) / 2
