"""Additive white noise."""

from typing import Annotated, Literal

import numpy as np
from pydantic import AfterValidator, Field

from earmark.sound.decibels import convert_from_db
from earmark.sound.files import Audio
from earmark.sound.processors.base import Processor, Range, Setting

# Truncation gives every seed the same peak, so the headroom measured with one seed holds for all.
_MAX_STANDARD_DEVIATIONS = 4


class Noise(Processor):
    """Gaussian white noise, independent between channels and between trials."""

    kind: Literal["noise"] = "noise"
    noise_db: Annotated[Range, AfterValidator(lambda bounds: bounds.validate_limits(-140, 20))] = (
        Field(Range(low=-70, high=-10), description="Relative to the excerpt's RMS.")
    )

    @property
    def is_stochastic(self) -> bool:
        return True

    def _transform_audio(self, audio: Audio, setting: Setting, seed: int) -> Audio:
        noise = np.random.default_rng(seed).standard_normal(audio.samples.shape, np.float32)
        noise.clip(-_MAX_STANDARD_DEVIATIONS, _MAX_STANDARD_DEVIATIONS, out=noise)
        noise *= np.sqrt(np.square(audio.samples).mean()) * convert_from_db(setting["noise_db"])
        noise += audio.samples
        return Audio(noise, audio.rate)
