"""The linear or logarithmic scale of a processor's parameter, as an exported row states it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from earmark.model.arrays import Floats


@dataclass(frozen=True)
class ParameterScale:
    """Positions run from -1 at `low` to 1 at `high`, and beyond."""

    low: float
    high: float
    is_logarithmic: bool

    @classmethod
    def from_row(cls, row: Mapping[str, Any]) -> ParameterScale:
        return cls(row["range_from"], row["range_to"], row["scale"] == "log")

    def to_positions(self, values: ArrayLike) -> Floats:
        transform = np.log if self.is_logarithmic else np.asarray
        low, high = transform([self.low, self.high])
        positions: Floats = 2 * (transform(np.asarray(values, float)) - low) / (high - low) - 1
        return positions

    def to_values(self, positions: ArrayLike) -> Floats:
        fraction = (np.asarray(positions, float) + 1) / 2
        values: Floats = (
            self.low * (self.high / self.low) ** fraction
            if self.is_logarithmic
            else self.low + (self.high - self.low) * fraction
        )
        return values

    def to_spread(self, distance: float) -> float:
        """Convert a distance between positions to a difference or, on a log scale, a ratio."""
        value = float(self.to_values(distance - 1))
        return value / self.low if self.is_logarithmic else value - self.low
