"""Several processors in series."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field

from earmark.sound.files import Audio
from earmark.sound.processors.base import Processor, Range, Setting
from earmark.sound.processors.compressor import Compressor
from earmark.sound.processors.convolution import Convolution
from earmark.sound.processors.equaliser import Equaliser
from earmark.sound.processors.gain import Gain
from earmark.sound.processors.low_pass import LowPass
from earmark.sound.processors.noise import Noise
from earmark.sound.processors.python_function import PythonFunction
from earmark.sound.processors.quantiser import Quantiser

MAX_STAGES = 8

StageProcessor = (
    Compressor | Convolution | Equaliser | Gain | LowPass | Noise | PythonFunction | Quantiser
)


class Series(Processor):
    """Several processors, applied in order. A list of processors is shorthand for this."""

    kind: Literal["series"] = "series"
    processors: tuple[Annotated[StageProcessor, Field(discriminator="kind")], ...] = Field(
        min_length=1, max_length=MAX_STAGES
    )

    @property
    def stages(self) -> tuple[Processor, ...]:
        return self.processors

    @property
    def is_stochastic(self) -> bool:
        return any(stage.is_stochastic for stage in self.stages)

    @property
    def can_reshape(self) -> bool:
        return any(stage.can_reshape for stage in self.stages)

    def list_files(self) -> list[Path]:
        return [path for stage in self.stages for path in stage.list_files()]

    def list_code_files(self) -> list[Path]:
        return [path for stage in self.stages for path in stage.list_code_files()]

    def resolve_paths(self, directory: Path) -> Self:
        stages = tuple(stage.resolve_paths(directory) for stage in self.stages)
        return self.model_copy(update={"processors": stages})

    def validate_rate(self, rate: int) -> None:
        for stage in self.stages:
            stage.validate_rate(rate)

    def apply_setting(self, audio: Audio, setting: Setting, seed: int = 0) -> Audio:
        for index, (stage, stage_setting) in enumerate(self._split_setting(setting)):
            audio = stage.apply_setting(audio, stage_setting, seed + index)
        return audio

    def describe_setting(self, setting: Setting) -> str:
        texts = (stage.describe_setting(values) for stage, values in self._split_setting(setting))
        return " → ".join(filter(None, texts))

    def _split_setting(self, setting: Setting) -> list[tuple[Processor, Setting]]:
        return [
            (stage, {name: setting[key] for key, name in names.items() if key in setting})
            for stage, names in self._name_parameters()
        ]

    def _get_ranges(self) -> dict[str, Range]:
        return {
            key: stage.parameters[name]
            for stage, names in self._name_parameters()
            for key, name in names.items()
        }

    def _transform_audio(self, audio: Audio, setting: Setting, seed: int) -> Audio:
        return self.apply_setting(audio, setting, seed)

    def _name_parameters(self) -> list[tuple[Processor, dict[str, str]]]:
        """Return each stage with its parameter names, keyed by their names in the series.

        A name that two stages share is prefixed with the stage's number, as in `2.gain_db`.
        """
        counts = Counter(name for stage in self.stages for name in stage.parameters)
        return [
            (stage, {f"{number}.{n}" if counts[n] > 1 else n: n for n in stage.parameters})
            for number, stage in enumerate(self.stages, 1)
        ]
