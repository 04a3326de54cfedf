"""The format, peaks and loudness of audio files, measured once and cached."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from earmark.errors import EarmarkError
from earmark.progress import Progress
from earmark.sound.batch import map_files, measure_within_budget
from earmark.sound.cache import Arrays
from earmark.sound.dc_offset import remove_dc_offset
from earmark.sound.decibels import convert_from_db
from earmark.sound.files import AudioFile, compute_sample_peak
from earmark.sound.loudness import measure_loudness, measure_true_peak

CACHE_NAMESPACE = "inspection-2"
_SILENCE_THRESHOLD = convert_from_db(-90)  # just above one step of 16-bit audio


@dataclass(frozen=True, kw_only=True)
class FileInfo:
    """Amplitudes are relative to a full scale of 1."""

    checksum: str  # SHA-256 of the file
    frame_count: int
    rate: int
    channel_count: int
    true_peak: float  # true peak, without the DC offset
    sample_peak: float  # of the unmodified file
    loudness_lufs: float  # before routing and without the DC offset; -inf for digital silence
    dc_offset: float = 0.0  # the largest magnitude of any channel

    @property
    def seconds(self) -> float:
        return self.frame_count / self.rate

    @property
    def is_silent(self) -> bool:
        return min(self.sample_peak, self.true_peak) < _SILENCE_THRESHOLD


def inspect_files(
    paths: Sequence[Path], progress: Progress | None = None
) -> list[FileInfo | EarmarkError]:
    """Return a `FileInfo` or an error for each path, decoding only on a cache miss."""
    return [
        result if isinstance(result, EarmarkError) else _parse_file_info(*result)
        for result in map_files(CACHE_NAMESPACE, paths, measure_file, progress)
    ]


def measure_file(path: Path) -> Arrays:
    return measure_within_budget(path, _measure_levels)


def _measure_levels(file: AudioFile) -> Arrays:
    audio = file.read_audio()
    sample_peak = compute_sample_peak(audio.samples)
    dc_offset = remove_dc_offset(audio)
    levels = [measure_true_peak(audio), sample_peak, measure_loudness(audio), dc_offset]
    return {"info": np.array([audio.frame_count, audio.rate, audio.channel_count, *levels])}


def _parse_file_info(checksum: str, arrays: Arrays) -> FileInfo:
    frames, rate, channels, peak, max_sample, loudness_lufs, dc_offset = arrays["info"].tolist()
    return FileInfo(
        checksum=checksum,
        frame_count=int(frames),
        rate=int(rate),
        channel_count=int(channels),
        true_peak=peak,
        sample_peak=max_sample,
        loudness_lufs=loudness_lufs,
        dc_offset=dc_offset,
    )
