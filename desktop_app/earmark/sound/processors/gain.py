"""A level change, for measuring the just-noticeable difference (JND) in level."""

from typing import Annotated, Literal

import numpy as np
from pydantic import AfterValidator

from earmark.sound.decibels import convert_from_db
from earmark.sound.files import Audio
from earmark.sound.processors.base import Processor, Range, Setting


class Gain(Processor):
    kind: Literal["gain"] = "gain"
    gain_db: Annotated[Range, AfterValidator(lambda bounds: bounds.validate_limits(-140, 40))] = (
        Range(low=0.1, high=6, log=True)
    )

    def _transform_audio(self, audio: Audio, setting: Setting, seed: int) -> Audio:
        return Audio(audio.samples * np.float32(convert_from_db(setting["gain_db"])), audio.rate)
