"""Rendering of an excerpt through a processor, with loudness matched across settings."""

from dataclasses import dataclass

import numpy as np

from earmark.errors import EarmarkError
from earmark.sound.decibels import convert_from_db, convert_to_db
from earmark.sound.files import Audio, compute_sample_peak
from earmark.sound.processors.base import Processor, Setting, format_setting
from earmark.sound.routing import get_upmix_gain_db
from earmark.sound.weighting import Weighting, measure_weighted_level

# Beyond this, matching would only amplify rounding noise.
MAX_MATCHING_DB = 80.0
AUDIBLE_SHORTFALL_DB = 0.1
CEILING_MARGIN_DB = 0.01  # margin below the ceiling, which the player enforces exactly


@dataclass(frozen=True)
class Rendering:
    audio: Audio
    gain_db: float
    shortfall_db: float  # extra attenuation needed to stay below the ceiling; callers log it

    def apply_gain(self) -> Audio:
        """Return the audio with `gain_db` applied."""
        return Audio(
            self.audio.samples * np.float32(convert_from_db(self.gain_db)), self.audio.rate
        )


class Renderer:
    """Renders settings of one `excerpt`, which is at the player's sampling rate.

    `gain_db` applies to the unprocessed excerpt, which passes through the fixed stages of a series,
    and includes headroom. Each setting is matched to that level by `weighting`; None, as in a
    threshold step, disables matching.
    """

    def __init__(
        self,
        processor: Processor,
        name: str,
        excerpt: Audio,
        gain_db: float,
        weighting: Weighting | None,
        ceiling_dbfs: float,
    ) -> None:
        self._processor, self._name, self._excerpt = processor, name, excerpt
        self._gain_db, self._weighting, self._ceiling_dbfs = gain_db, weighting, ceiling_dbfs
        self._unprocessed = processor.apply_setting(excerpt, {})
        self._unprocessed_level_db = self._measure_level_db(self._unprocessed)

    def render_setting(self, setting: Setting | None, seed: int = 0) -> Rendering:
        """Render `setting`, or the unprocessed excerpt for None. `seed` is for the processor."""
        audio, gain_db = self._unprocessed, self._gain_db
        if setting is not None:
            audio = self._processor.process_audio(self._excerpt, setting, seed)
            gain_db += self._compute_matching_db(audio, setting)
        elif seed:  # a fixed stage may add noise, which a trial's stimuli must share
            audio = self._processor.apply_setting(self._excerpt, {}, seed)
        excess_db = (
            convert_to_db(compute_sample_peak(audio.samples))
            + gain_db
            - min(self._ceiling_dbfs, 0.0)
        )
        shortfall_db = max(excess_db + CEILING_MARGIN_DB, 0.0)
        return Rendering(audio, gain_db - shortfall_db, shortfall_db)

    def _measure_level_db(self, audio: Audio) -> float:
        return measure_weighted_level(audio, self._weighting) if self._weighting else 0.0

    def _compute_matching_db(self, processed: Audio, setting: Setting) -> float:
        with np.errstate(over="ignore", invalid="ignore"):
            matching_db = self._unprocessed_level_db - self._measure_level_db(processed)
        if self._weighting:
            matching_db += get_upmix_gain_db(self._unprocessed.channel_count) - get_upmix_gain_db(
                processed.channel_count
            )
        if not abs(matching_db) <= MAX_MATCHING_DB:
            raise EarmarkError(
                f"{self._name}: the {self._processor.kind} processor changes its level by more "
                f"than {MAX_MATCHING_DB:g} dB "
                f"(at {format_setting(self._processor.label_setting(setting))}), too far to match. "
                "Narrow the ranges."
            )
        return matching_db
