"""Hyperparameters: positive numbers with a name, an initial value and a prior."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

type Hyperparameters = Mapping[str, float]
"""Hyperparameter values by name. A missing one has its initial value."""


class Hyperprior(Protocol):
    def __call__(self, value: float) -> tuple[float, float]:
        """Return the log density, up to a constant, and its derivative in log(value)."""


@dataclass(frozen=True)
class LogNormal:
    """log(value) ~ N(log(median), sd²)."""

    median: float
    sd: float

    def __call__(self, value: float) -> tuple[float, float]:
        z = math.log(value / self.median) / self.sd
        return -z * z / 2, -z / self.sd


@dataclass(frozen=True)
class Exponential:
    """A Gamma prior of shape 1. Jensen (2012) puts rate 0.05 on a slider's precision."""

    rate: float = 0.05

    def __call__(self, value: float) -> tuple[float, float]:
        return -self.rate * value, -self.rate * value


@dataclass(frozen=True)
class HalfStudent:
    """Jensen (2012) puts scale 6 and 4 degrees of freedom on a length scale."""

    scale: float = 6.0
    degrees_of_freedom: float = 4.0

    def __call__(self, value: float) -> tuple[float, float]:
        ratio = (value / self.scale) ** 2 / self.degrees_of_freedom
        power = self.degrees_of_freedom + 1
        return -power / 2 * math.log1p(ratio), -power * ratio / (1 + ratio)


def evaluate_flat_prior(value: float) -> tuple[float, float]:
    """The flat prior: only the marginal likelihood is maximised (ML-II)."""
    return 0.0, 0.0


@dataclass(frozen=True)
class Parameter:
    """A hyperparameter, fitted between `low` and `high`; with no `prior` it is fixed at `start`.

    `name` is stored in session logs, so it must not change.
    """

    name: str
    start: float
    prior: Hyperprior | None = None
    low: float = 1e-3
    high: float = 1e3
    alternative_starts: tuple[float, ...] = ()
    """For a multimodal marginal likelihood; the search begins at the best of these and `start`."""
    scale_power: float = 0.0
    """Multiplying all scores by c and this by c ** `scale_power` keeps each median response."""

    def get_value(self, values: Hyperparameters) -> float:
        return values.get(self.name, self.start)


def make_lognormal_parameter(
    name: str, median: float, sd: float, *, high: float = math.inf, scale_power: float = 0.0
) -> Parameter:
    """Return a parameter with log(value) ~ N(log(median), sd²), bounded at six SDs and `high`."""
    factor = math.exp(6 * sd)
    low, high = median / factor, min(median * factor, high)
    return Parameter(name, median, LogNormal(median, sd), low, high, scale_power=scale_power)
