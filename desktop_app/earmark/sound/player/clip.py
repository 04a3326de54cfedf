"""The handle to a loaded sound, and the final safety check of its samples."""

import math
from dataclasses import dataclass, field

from earmark.errors import EarmarkError
from earmark.sound.decibels import convert_from_db, convert_to_db
lazy from earmark.sound.files import Samples, compute_sample_peak


@dataclass(frozen=True, eq=False, kw_only=True)
class Clip:
    """Validated audio that one player keeps loaded for as long as this handle is referenced."""

    frames: int
    rate: int
    channels: int
    envelope: tuple[float, ...] = field(repr=False)  # the peak envelope, for drawing

    @property
    def seconds(self) -> float:
        return self.frames / self.rate

    @property
    def nbytes(self) -> int:
        return 4 * self.frames * self.channels


def validate_samples(samples: Samples, gain_db: float, ceiling_dbfs: float) -> None:
    """Raise EarmarkError if `samples` are empty or, after `gain_db`, not finite or too loud."""
    peak = compute_sample_peak(samples) * convert_from_db(gain_db)
    if not len(samples):
        raise EarmarkError("The sound was not played: it is empty. Check its file or processor.")
    if not math.isfinite(peak):
        raise EarmarkError(
            "The sound was not played: it contains NaN or infinite samples. "
            "Check its file or processor."
        )
    validate_peak(peak, ceiling_dbfs)


def validate_peak(peak: float, ceiling_dbfs: float) -> None:
    if not convert_to_db(peak) <= ceiling_dbfs:
        raise EarmarkError(
            f"The sound was not played: it peaks at {convert_to_db(peak):+.1f} dBFS, above the "
            f"ceiling of {ceiling_dbfs:.1f} dBFS. Lower its level."
        )
