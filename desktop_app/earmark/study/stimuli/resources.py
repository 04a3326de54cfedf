"""The stimuli of one step, with their measurements, gains and features."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from earmark.sound.decibels import convert_from_db
from earmark.sound.inspection import FileInfo
from earmark.sound.levels import compute_routed_lufs
from earmark.sound.loudness import ABSOLUTE_GATE_LUFS
from earmark.sound.routing import Routing
from earmark.study.stimuli.sources import Stimulus


@dataclass(frozen=True)
class BackgroundPlan:
    path: Path
    gain_db: float
    peak: float  # the true peak after the headphone filter, without `gain_db`

    @property
    def output_peak(self) -> float:
        return self.peak * convert_from_db(self.gain_db)


@dataclass(frozen=True, kw_only=True)
class StepResources:
    """Mappings are keyed by stimulus id. A step without audio uses only `directory`."""

    directory: Path  # contains the study file
    rate: int = 48_000  # Hz; the study's most common sample rate, requested from the device
    stimuli: tuple[Stimulus, ...] = ()
    infos: Mapping[str, FileInfo] = field(default_factory=dict)
    gains_db: Mapping[str, float] = field(default_factory=dict)
    features: Mapping[str, Any] = field(default_factory=dict)  # keyword arguments for `Items`
    unassigned_stimuli: tuple[Stimulus, ...] = ()  # of programmes that this subject does not hear
    # True peaks after the headphone filter, without `gains_db`; empty if there is no filter.
    filtered_peaks: Mapping[str, float] = field(default_factory=dict)
    background: BackgroundPlan | None = None
    calibrated_lufs: float | None = None  # the loudness that plays at the study's `level_db_spl`

    def apply_gain(self, gain_db: float) -> StepResources:
        """Return these resources with `gain_db` added to the stimuli and the background."""
        background = self.background
        return replace(
            self,
            gains_db={name: gain + gain_db for name, gain in self.gains_db.items()},
            background=background and replace(background, gain_db=background.gain_db + gain_db),
        )

    def compute_loudest_lufs(self, output_count: int, routing: Routing) -> float:
        """Return the loudness of the loudest stimulus, with its gain and before the filter."""
        loudest_lufs = max(
            compute_routed_lufs(info, output_count, routing) + self.gains_db[name]
            for name, info in self.infos.items()
        )
        # The loudness is not finite if only the LFE channel has a signal.
        return loudest_lufs if math.isfinite(loudest_lufs) else ABSOLUTE_GATE_LUFS

    def compute_output_peak(self, name: str, *, keep_dc: bool = True) -> float:
        """Return an upper bound of a stimulus's true peak at the end of the chain."""
        info = self.infos[name]
        peak = self.filtered_peaks.get(name, info.true_peak + info.dc_offset * keep_dc)
        background_peak = self.background.output_peak if self.background else 0.0
        return peak * convert_from_db(self.gains_db[name]) + background_peak

    @cached_property
    def by_id(self) -> dict[str, Stimulus]:
        return {stimulus.id: stimulus for stimulus in self.stimuli}

    @property
    def mean_seconds(self) -> float:
        return sum(info.seconds for info in self.infos.values()) / max(len(self.infos), 1)
