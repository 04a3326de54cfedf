"""Loudness normalisation: the playback gain of each stimulus."""

import math
import statistics
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

from earmark.errors import EarmarkError
from earmark.sound.decibels import convert_to_db
from earmark.sound.inspection import FileInfo
from earmark.sound.loudness import ABSOLUTE_GATE_LUFS, BLOCK_SECONDS
from earmark.sound.routing import Routing, list_connections

type LevelMode = Literal["match", "common", "off"]

TARGET_LUFS = -23.0
MAX_GAIN_DB = 20.0
HEADROOM_DB = 1.0  # a true peak at 4x oversampling can read up to 0.7 dB low
_AUDIBLE_DC_OFFSET = 0.001  # -60 dBFS
_LARGE_DC_OFFSET = 0.049  # 5% of full scale, less a tolerance for the estimate
_LARGE_RELATIVE_DC_OFFSET_DB = -12.0  # relative to the file's loudness


@dataclass(frozen=True)
class LevelPlan:
    gains_db: dict[str, float]
    attenuation_db: float  # the common attenuation that prevents clipping; included in `gains_db`
    notes: list[str]


def compute_routed_lufs(info: FileInfo, channels: int, routing: Routing = None) -> float:
    """Return the loudness after routing: mono on two outputs is 3 dB louder than on one."""
    copy_count = len(list_connections(info.channel_count, channels, routing)) / info.channel_count
    return info.loudness_lufs + 10 * math.log10(copy_count)


def plan_levels(
    infos: Mapping[str, FileInfo],
    *,
    mode: LevelMode,
    target_lufs: float = TARGET_LUFS,
    channels: int,
    routing: Routing = None,
    rate: int | None = None,
    is_calibrated: bool = False,
) -> LevelPlan:
    """Compute a gain in dB for each file, such that no peak exceeds full scale.

    `mode` "match" normalises each file to `target_lufs`, "common" applies the loudest file's gain
    to all, and "off" applies none. The first two assume playback without the DC offset.
    `rate` is the stream's, by default the files' most common: with "off", a file that is not
    resampled needs no headroom. With `is_calibrated`, the output's gain restores any common
    attenuation, so it gets no note.
    """
    requested_db = {}
    for name, info in infos.items():
        try:
            loudness_lufs = compute_routed_lufs(info, channels, routing)
        except EarmarkError as error:
            raise EarmarkError(f"{name}: {error}") from error
        if mode != "off" and not info.is_silent and info.loudness_lufs > ABSOLUTE_GATE_LUFS:
            requested_db[name] = target_lufs - loudness_lufs
    if mode == "common" and requested_db:
        requested_db = dict.fromkeys(infos, min(requested_db.values()))
    gains_db = {name: min(requested_db.get(name, 0.0), MAX_GAIN_DB) for name in infos}

    notes = list(_describe_measurements(infos, mode, requested_db))
    if capped_names := [name for name, gain_db in requested_db.items() if gain_db > MAX_GAIN_DB]:
        notes.append(
            f"Too quiet to reach {target_lufs:g} LUFS with the maximum gain of {MAX_GAIN_DB:g} dB, "
            f"and so up to {max(requested_db.values()) - MAX_GAIN_DB:.1f} dB below it: "
            f"{_format_names(capped_names)}."
        )

    def compute_excess_db(name: str) -> float:
        info = infos[name]
        if mode != "off":
            return convert_to_db(info.true_peak) + gains_db[name] + HEADROOM_DB
        if info.rate == stream_rate:
            return convert_to_db(info.sample_peak)
        return convert_to_db(info.true_peak + info.dc_offset) + HEADROOM_DB

    stream_rate = rate or statistics.mode([info.rate for info in infos.values()] or [0])
    peak_name = max(infos, key=compute_excess_db, default=None)
    attenuation_db = 0.0
    if peak_name is not None and compute_excess_db(peak_name) > 0:
        attenuation_db = math.ceil(compute_excess_db(peak_name) * 10 + 1e-3) / 10
    if attenuation_db and not is_calibrated:
        notes.append(
            f"All stimuli are lowered by {attenuation_db:.1f} dB so that {peak_name} does not clip."
        )
    gains_db = {name: gain_db - attenuation_db for name, gain_db in gains_db.items()}
    return LevelPlan(gains_db, attenuation_db, notes)


def _describe_measurements(
    infos: Mapping[str, FileInfo], mode: LevelMode, normalised_names: Collection[str]
) -> Iterator[str]:
    if names := [name for name in normalised_names if infos[name].seconds < BLOCK_SECONDS]:
        yield (
            "Shorter than the 400 ms that BS.1770 needs, and so measured by K-weighted level "
            f"over the whole length, without gating: {_format_names(names)}."
        )
    names = [
        name for name, info in infos.items() if not (name in normalised_names or info.is_silent)
    ]
    if names and mode != "off":
        yield (
            f"Loudness cannot be measured (below BS.1770's gate of {ABSOLUTE_GATE_LUFS:g} LUFS, "
            f"which excludes the LFE channel), so no gain is applied: {_format_names(names)}."
        )
    if names := [name for name, info in infos.items() if _should_report_dc_offset(info, mode)]:
        action = "kept, since loudness is off, and may click" if mode == "off" else "removed"
        yield (
            f"A DC offset of up to {max(infos[name].dc_offset for name in names):.2g} of full "
            f"scale is {action} at playback: {_format_names(names)}."
        )


def _should_report_dc_offset(info: FileInfo, mode: LevelMode) -> bool:
    """Return whether the offset is played and can click, or is large enough to suggest a defect.

    Smaller offsets are common in ordinary recordings, and their removal needs no action.
    """
    return info.dc_offset >= _AUDIBLE_DC_OFFSET and (
        mode == "off"
        or info.dc_offset >= _LARGE_DC_OFFSET
        or convert_to_db(info.dc_offset) - info.loudness_lufs >= _LARGE_RELATIVE_DC_OFFSET_DB
    )


def _format_names(names: list[str]) -> str:
    listed = ", ".join(names[:3])
    return listed if len(names) <= 3 else f"{listed} and {len(names) - 3} more"
