"""Bit-depth reduction."""

from typing import Annotated, Literal

import numpy as np
from pydantic import AfterValidator

from earmark.sound.files import Audio
from earmark.sound.processors.base import Processor, Range, Setting


class Quantiser(Processor):
    """Rounds to steps of 2 ** (1 - bits), without dither. `bits` may be fractional."""

    kind: Literal["quantiser"] = "quantiser"
    bits: Annotated[Range, AfterValidator(lambda bounds: bounds.validate_limits(1, 24))] = Range(
        low=4, high=16
    )

    def _transform_audio(self, audio: Audio, setting: Setting, seed: int) -> Audio:
        steps = np.float32(2 ** (setting["bits"] - 1))
        return Audio(np.divide(np.rint(audio.samples * steps), steps, dtype=np.float32), audio.rate)
