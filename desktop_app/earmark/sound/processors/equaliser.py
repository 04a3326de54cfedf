"""The constant-Q graphic equaliser of Jensen (2012), paper I."""

import itertools
import math
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import AfterValidator, Field, model_validator

from earmark.sound.decibels import convert_from_db
from earmark.sound.files import Audio
from earmark.sound.filters import Floats, SosFilter, compute_amplitude_response
from earmark.sound.processors.base import Processor, Range, Setting, validate_below_nyquist

GainRange = Annotated[Range, AfterValidator(lambda bounds: bounds.validate_limits(-30, 30))]


class Equaliser(Processor):
    """One gain in dB for each band. A cut mirrors the boost of the same size."""

    kind: Literal["equaliser"] = "equaliser"
    # Integers, since PipeWire has parsed only integer frequencies in an exported file.
    bands: tuple[Annotated[int, Field(ge=20)], ...] = Field(
        (100, 300, 1000, 3000, 10_000), min_length=1, max_length=10, description="Centres in Hz."
    )
    q: float = Field(0.8, ge=0.2, le=20)
    gain_db: GainRange = Field(Range(low=-12, high=12, step=3), description="For every band.")
    band_gain_db: dict[int, GainRange] = Field(
        {}, description="Other ranges for some bands, by centre."
    )

    @model_validator(mode="after")
    def _validate_bands(self) -> Self:
        if any(low >= high for low, high in itertools.pairwise(self.bands)):
            raise ValueError("list the bands from low to high, each once")
        if unknown_bands := self.band_gain_db.keys() - set(self.bands):
            raise ValueError(
                f"band_gain_db names {min(unknown_bands)} Hz, which is not among the bands"
            )
        return self

    def validate_rate(self, rate: int) -> None:
        validate_below_nyquist("The equaliser's band", self.bands[-1], rate)

    def compute_response_db(self, setting: Setting, frequencies_hz: Floats, rate: int) -> Floats:
        """Return the gain at each frequency, before loudness matching."""
        sections = self._build_sections(self._complete_setting(setting), rate)
        return 20 * np.log10(compute_amplitude_response(sections, frequencies_hz, rate))

    def format_apo_preset(self, setting: Setting, rate: int) -> str:
        """Return an Equalizer APO file, whose preamp keeps the response at or below 0 dB.

        PipeWire parses the first line as the preamp and reads six characters of a number, so the
        file has no comments and no longer numbers.
        """
        self.validate_rate(rate)
        hertz = np.append(np.geomspace(10, rate / 2, 2000), self.bands)
        max_gain_db = max(round(float(self.compute_response_db(setting, hertz, rate).max()), 6), 0)
        lines = [f"Preamp: {-math.ceil(max_gain_db * 10) / 10:.1f} dB"]
        gains = self._complete_setting(setting).values()
        for number, (centre, gain) in enumerate(zip(self.bands, gains, strict=True), 1):
            cookbook_q = f"{self.q / convert_from_db(abs(gain) / 2):.4f}"[:6]
            lines.append(f"Filter {number}: ON PK Fc {centre} Hz Gain {gain:.2f} dB Q {cookbook_q}")
        return "\n".join(lines) + "\n"

    def _get_ranges(self) -> dict[str, Range]:
        return {f"{band} Hz": self.band_gain_db.get(band, self.gain_db) for band in self.bands}

    def _build_sections(self, setting: Setting, rate: int) -> Floats:
        sections = []
        for centre, gain_db in zip(self.bands, setting.values(), strict=True):
            if gain_db:
                angle = 2 * math.pi * centre / rate
                width = math.sin(angle) / (2 * self.q)
                wide, narrow = (
                    [1 + e, -2 * math.cos(angle), 1 - e]
                    for e in (width * convert_from_db(abs(gain_db)), width)
                )
                section = np.array(wide + narrow if gain_db > 0 else narrow + wide)
                sections.append(section / section[3])
        return np.reshape(sections, (-1, 6))

    def _transform_audio(self, audio: Audio, setting: Setting, seed: int) -> Audio:
        sections = self._build_sections(setting, audio.rate)
        return SosFilter(sections).filter_audio(audio) if len(sections) else audio
