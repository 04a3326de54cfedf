"""An output's calibration in dB SPL, and the checks of a study's levels against it."""

import math
from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from earmark.errors import EarmarkError
from earmark.sound.decibels import convert_to_db
from earmark.sound.levels import HEADROOM_DB
from earmark.sound.routing import list_ears
from earmark.sound.signals import CALIBRATION_DBFS
from earmark.study.definition import AudioStep
from earmark.study.validation.validated_study import ValidatedStudy

DEFAULT_CEILING_DB_SPL = 100.0
_NOISE_LUFS = -25.537  # of the calibration noise, on one channel
_MARGIN_DB = 0.1

MeterWeighting = Literal["A", "C", "Z"]
_Reading = Annotated[float, Field(ge=20, le=130)]


class Calibration(BaseModel):
    """Meter readings of the calibration noise. Each pair of values is (left, right)."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    reading_db_spl: _Reading  # at the left ear, and at the right if that has no reading
    ceiling_db_spl: float = Field(ge=40, le=130)  # the highest peak allowed
    date: str
    right_reading_db_spl: _Reading | None = None
    weighting: MeterWeighting | None = None
    coupler: str = ""
    # The gain of the headphone filter that the noise passed through. Without it the readings
    # describe the output alone, so they also hold for a study with another filter, or with none.
    filter_gains_db: tuple[float, float] = (0.0, 0.0)

    @property
    def unfiltered_readings_db_spl(self) -> tuple[float, float]:
        right_db_spl = self.right_reading_db_spl or self.reading_db_spl
        return self.reading_db_spl - self.filter_gains_db[0], right_db_spl - self.filter_gains_db[1]

    @property
    def full_scale_db_spl(self) -> float:
        """The level of a full-scale signal at the more sensitive ear."""
        return max(self.unfiltered_readings_db_spl) - CALIBRATION_DBFS

    @property
    def ceiling_dbfs(self) -> float:
        return min(self.ceiling_db_spl - self.full_scale_db_spl, 0.0)


def compute_ear_gains_db(
    validated_study: ValidatedStudy, calibration: Calibration | None
) -> tuple[float, ...]:
    """Return the gain that brings each routed ear to the study's `level_db_spl`, or else 0 dB."""
    study = validated_study.study
    if study.level_db_spl is not None and calibration is None:
        raise EarmarkError(
            f"The study plays at {study.level_db_spl:g} dB SPL, and this output is not calibrated. "
            "Click Calibrate… in the console."
        )
    if study.level_db_spl is None or calibration is None:
        return (0.0,) * len(list_ears(study.routing))
    levels_db_spl = _compute_ear_levels_db_spl(validated_study, calibration)
    return tuple(study.level_db_spl - level_db_spl for level_db_spl in levels_db_spl) or (0.0,)


def _compute_ear_levels_db_spl(
    validated_study: ValidatedStudy, calibration: Calibration
) -> list[float]:
    """Return the loudest stimulus's level at each routed ear, before the gains of the ears."""
    routing, headphone_filter = validated_study.study.routing, validated_study.headphone_filter
    levels_lufs = [
        resources.compute_loudest_lufs(validated_study.channels, routing)
        for resources in validated_study.step_resources
        if resources.gains_db
    ]
    if not levels_lufs:
        return []
    ears = list_ears(routing)
    offset_db = max(levels_lufs) - _NOISE_LUFS - 10 * math.log10(len(ears))
    gains_db = headphone_filter.calibration_gains_db if headphone_filter else [0.0] * len(ears)
    return [
        calibration.unfiltered_readings_db_spl[ear] + gain_db + offset_db
        for ear, gain_db in zip(ears, gains_db, strict=True)
    ]


def compute_study_levels(
    validated_study: ValidatedStudy, calibration: Calibration
) -> dict[str, float]:
    """Return the loudest stimulus's level and the highest peak, in dB SPL at the louder ear.

    The level is that of the calibration noise at equal ITU-R BS.1770 loudness. The peak includes
    the background and the headphone filter.
    """
    if not (levels_db_spl := _compute_ear_levels_db_spl(validated_study, calibration)):
        return {}
    peak_dbfs = max(peak for _, peak in _iter_peaks_dbfs(validated_study, calibration))
    return {
        "level_db_spl": round(validated_study.study.level_db_spl or max(levels_db_spl), 1),
        "peak_db_spl": round(calibration.full_scale_db_spl + peak_dbfs, 1),
    }


def _iter_peaks_dbfs(
    validated_study: ValidatedStudy, calibration: Calibration | None
) -> Iterator[tuple[str, float]]:
    """Yield each stimulus id with its true peak as played; `loudness: off` keeps DC offset."""
    study, gain_db = validated_study.study, max(compute_ear_gains_db(validated_study, calibration))
    for step, resources in zip(study.steps, validated_study.step_resources, strict=True):
        keep_dc = isinstance(step, AudioStep) and study.get_loudness_mode(step) == "off"
        for name in resources.gains_db:
            yield (
                name,
                convert_to_db(resources.compute_output_peak(name, keep_dc=keep_dc)) + gain_db,
            )


def check_resampling(
    validated_study: ValidatedStudy, device_label: str, rate: int, calibration: Calibration | None
) -> None:
    """Raise EarmarkError if resampling to `rate` could clip; `loudness: off` has no headroom."""
    if rate != validated_study.rate:
        for name, peak_dbfs in _iter_peaks_dbfs(validated_study, calibration):
            if round(peak_dbfs + HEADROOM_DB, 2) > 0:
                raise EarmarkError(
                    f"{device_label} runs at {rate} Hz, and {name} could clip if it were resampled "
                    f"from {validated_study.rate} Hz. Set the device to "
                    f"{validated_study.rate} Hz in the system's "
                    "sound settings, or give the study `loudness: common`."
                )


def check_ceiling(validated_study: ValidatedStudy, calibration: Calibration) -> None:
    """Raise EarmarkError if the study would exceed the ceiling, or clip at its `level_db_spl`."""
    peak = compute_study_levels(validated_study, calibration).get("peak_db_spl", 0.0)
    target_db_spl = validated_study.study.level_db_spl
    ceiling_excess_db = peak + _MARGIN_DB - calibration.ceiling_db_spl
    if ceiling_excess_db > 0 and (calibration.ceiling_dbfs < 0 or target_db_spl):
        excess = f"by {math.ceil(ceiling_excess_db)} dB or more"
        remedy = "raise the ceiling" if target_db_spl else "turn the amplifier down and recalibrate"
        raise EarmarkError(
            f"The stimuli would peak at {peak:.0f} dB SPL, above this booth's ceiling of "
            f"{calibration.ceiling_db_spl:g}. Lower the study's level {excess}, or {remedy}."
        )
    if target_db_spl and (excess_db := peak + HEADROOM_DB - calibration.full_scale_db_spl) > 0:
        raise EarmarkError(
            f"This output would clip at {target_db_spl:g} dB SPL. Turn the amplifier up by "
            f"{math.ceil(excess_db)} dB or more and recalibrate, or lower the study's level."
        )
