"""The last linear stage before routing: the headphone filter, and the gain of each ear."""

from dataclasses import dataclass

import numpy as np

from earmark.sound.decibels import convert_from_db
from earmark.sound.files import Audio
from earmark.sound.headphone_filter import HeadphoneFilter


@dataclass(frozen=True)
class OutputStage:
    """`ear_gains_db` has one value for each routed ear. The default stage changes nothing."""

    headphone_filter: HeadphoneFilter | None = None
    ear_gains_db: tuple[float, ...] = (0.0,)

    def process_audio(self, audio: Audio, *, is_loop: bool = False) -> Audio:
        if self.headphone_filter and is_loop:
            audio = self.headphone_filter.filter_loop(audio)
        elif self.headphone_filter:
            audio = self.headphone_filter.filter_audio(audio)
        if not any(self.ear_gains_db):
            return audio
        # Surround audio has no channel for each ear.
        gains_db = self.ear_gains_db if audio.channel_count <= 2 else [min(self.ear_gains_db)]
        gains = np.array([convert_from_db(gain_db) for gain_db in gains_db], np.float32)
        return Audio(audio.samples * gains, audio.rate)
