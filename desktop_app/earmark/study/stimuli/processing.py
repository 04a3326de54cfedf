"""Renders a step's excerpts through its processor, and bounds the peak level of all settings."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from earmark.errors import EarmarkError
from earmark.progress import Progress
from earmark.sound import cache
from earmark.sound.checksums import compute_checksum
from earmark.sound.dc_offset import remove_dc_offset
from earmark.sound.decibels import convert_from_db
from earmark.sound.files import (
    Audio,
    Samples,
    apply_edge_fades,
    compute_sample_peak,
    open_audio,
    resample_audio,
)
from earmark.sound.headphone_filter import HeadphoneFilter
from earmark.sound.inspection import FileInfo
from earmark.sound.processors import Processor
from earmark.sound.rendering import Renderer
from earmark.sound.routing import get_upmix_gain_db
from earmark.sound.weighting import Weighting, measure_weighted_level
from earmark.study.code_approval import require_code_approval
from earmark.study.stimuli.resources import StepResources

CACHE_KIND = "extremes-3"
_FADE_SECONDS = 0.01
_RELATIVE_TOLERANCE = 1e-5
_MARGIN_DB = 1.0  # settings inside the ranges may peak slightly above the corners


@dataclass(frozen=True)
class Processing:
    processor: Processor
    weighting: Weighting | None  # None disables loudness matching
    excerpt_seconds: float  # maximum excerpt duration, taken from the middle of the file

    def resolve_paths(self, directory: Path) -> Processing:
        return replace(self, processor=self.processor.resolve_paths(directory))

    def check_code_approval(self) -> None:
        for path in self.processor.list_code_files():
            require_code_approval(path)

    def read_excerpt(self, path: Path, rate: int) -> Audio:
        with open_audio(path) as file:
            audio = file.read_middle(self.excerpt_seconds)
        remove_dc_offset(audio)
        audio = resample_audio(audio, rate)
        is_truncated = file.seconds > self.excerpt_seconds
        return apply_edge_fades(audio, _FADE_SECONDS) if is_truncated else audio

    def create_renderer(
        self, path: Path, rate: int, gain_db: float, ceiling_dbfs: float = 0.0
    ) -> Renderer:
        """Return a renderer for one excerpt. `gain_db` includes the headroom."""
        excerpt = self.read_excerpt(path, rate)
        return Renderer(self.processor, path.name, excerpt, gain_db, self.weighting, ceiling_dbfs)

    def measure_max_levels(
        self, resources: StepResources, progress: Progress | None = None
    ) -> StepResources:
        """Return `resources` with each excerpt's maximum peak and loudness over all settings.

        One headroom then covers every setting. Rendering the corners of the parameter ranges also
        exposes processor errors before a session starts.
        """
        self.check_code_approval()
        self.processor.validate_rate(resources.rate)
        infos = {}
        for done_count, stimulus in enumerate(resources.stimuli):
            if progress:
                progress(done_count, len(resources.stimuli))
            infos[stimulus.id] = self._inspect_extremes(
                stimulus.path, resources.infos[stimulus.id], resources.rate
            )
        return replace(resources, infos=infos)

    def measure_filtered_peak(
        self, path: Path, headphone_filter: HeadphoneFilter, filter_inputs: Sequence[object]
    ) -> float:
        """Return the peak of all settings after the filter, which `filter_inputs` identify."""
        rate = headphone_filter.response.rate

        def measure_peak() -> list[float]:
            peaks = (
                compute_sample_peak(headphone_filter.filter_audio(audio).samples)
                * convert_from_db(gain_db + _MARGIN_DB)
                for audio, gain_db in self._render_extremes(path, rate)
            )
            return [max(peaks)]

        return self._measure_cached(path, [rate, *filter_inputs], measure_peak)[0]

    def measure_unprocessed_loudness(self, resources: StepResources) -> StepResources:
        """Return `resources` with the loudness of each unprocessed excerpt, and the same peaks."""
        infos = {}
        for stimulus in resources.stimuli:
            info, path, rate = resources.infos[stimulus.id], stimulus.path, resources.rate
            measure = partial(self._measure_unprocessed, path, rate)
            channels, lufs = self._measure_cached(path, [rate, "unprocessed"], measure)
            lufs += get_upmix_gain_db(int(channels)) - get_upmix_gain_db(info.channel_count)
            infos[stimulus.id] = replace(info, loudness_lufs=lufs)
        return replace(resources, infos=infos)

    def measure_extremes(self, path: Path, rate: int) -> list[float]:
        """Return the maximum sample peak (linear), loudness (LUFS), frame count and channel count.

        The maxima are over the corner settings. Mono counts twice if other settings have more
        channels.
        """
        peak, loudness, frame_count, channel_count = 0.0, -np.inf, 0, 0
        unprocessed, is_altered = None, False
        for audio, gain_db in self._render_extremes(path, rate):
            samples = audio.samples * np.float32(convert_from_db(gain_db))
            peak = max(peak, compute_sample_peak(audio.samples) * convert_from_db(gain_db))
            frame_count = max(frame_count, audio.frame_count)
            channel_count = max(channel_count, audio.channel_count)
            if unprocessed is None or self.weighting != "bs1770":
                level_lufs = measure_weighted_level(audio, "bs1770") + gain_db
                loudness = max(loudness, level_lufs + get_upmix_gain_db(audio.channel_count))
            if loudness == -np.inf:
                raise EarmarkError(
                    f"{path}: the {self.excerpt_seconds:g} s in "
                    "its middle are silent. Cut an excerpt."
                )
            if unprocessed is None:
                unprocessed = samples
            is_altered = is_altered or _is_different(samples, unprocessed)
        if not is_altered:
            raise EarmarkError(
                f"{path}: at every end of its ranges the processor leaves it as it is, or changes "
                "only a level that `weighting` restores. Change the ranges, or the weighting."
            )
        return [peak, loudness - get_upmix_gain_db(channel_count), frame_count, channel_count]

    def _measure_unprocessed(self, path: Path, rate: int) -> list[float]:
        audio, _ = next(self._render_extremes(path, rate))
        return [audio.channel_count, measure_weighted_level(audio, "bs1770")]

    def _inspect_extremes(self, path: Path, info: FileInfo, rate: int) -> FileInfo:
        peak, loudness, frames, channels = self._measure_cached(
            path, [rate], lambda: self.measure_extremes(path, rate)
        )
        peak *= convert_from_db(_MARGIN_DB)
        frame_count = min(info.frame_count, round(self.excerpt_seconds * info.rate))
        if self.processor.can_reshape:
            frame_count = math.ceil(frames * info.rate / rate)
        return replace(
            info,
            frame_count=frame_count,
            channel_count=int(channels),
            true_peak=peak,
            sample_peak=peak,
            loudness_lufs=loudness,
        )

    def _render_extremes(self, path: Path, rate: int) -> Iterator[tuple[Audio, float]]:
        """Yield the unprocessed excerpt and then each corner setting, with its matching gain."""
        renderer = self.create_renderer(path, rate, 0.0)
        for setting in (None, *self.processor.list_extreme_settings()):
            rendering = renderer.render_setting(setting)
            yield rendering.audio, rendering.gain_db + rendering.shortfall_db

    def _measure_cached(
        self, path: Path, options: Sequence[object], measure: Callable[[], Sequence[float]]
    ) -> list[float]:
        if self.processor.list_code_files():  # custom code can depend on any file
            return list(measure())
        checksums = list(map(compute_checksum, (path, *self.processor.list_files())))
        inputs = [checksums, self.weighting, self.excerpt_seconds, self.processor.model_dump_json()]
        return cache.get_or_compute_values(CACHE_KIND, [*inputs, *options], measure)


def _is_different(samples: Samples, unprocessed: Samples) -> bool:
    if samples.shape != unprocessed.shape:
        return True
    tolerance = _RELATIVE_TOLERANCE * compute_sample_peak(unprocessed)
    return compute_sample_peak(samples - unprocessed) > tolerance
