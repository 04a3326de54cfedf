"""A low-pass filter."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field
lazy from scipy.signal import butter

from earmark.sound.files import Audio
from earmark.sound.filters import SosFilter
from earmark.sound.processors.base import Processor, Range, Setting, validate_below_nyquist

Cutoff = Annotated[
    Range, AfterValidator(lambda bounds: bounds.validate_limits(20, 96_000).apply_log_default())
]


class LowPass(Processor):
    """A Butterworth filter, 3 dB down at the cutoff."""

    kind: Literal["low_pass"] = "low_pass"
    cutoff_hz: Cutoff = Range(low=2000, high=20_000, log=True)
    order: int = Field(8, ge=1, le=16)

    def validate_rate(self, rate: int) -> None:
        validate_below_nyquist("The highest cutoff", self.cutoff_hz.high, rate)

    def _transform_audio(self, audio: Audio, setting: Setting, seed: int) -> Audio:
        sections = butter(self.order, setting["cutoff_hz"], fs=audio.rate, output="sos")
        return SosFilter(sections).filter_audio(audio)
