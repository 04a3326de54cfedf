"""Second-order filters, from Bristow-Johnson's Audio EQ Cookbook."""

import math
from typing import Literal

import numpy as np

from earmark.sound.filters import Floats

type BiquadType = Literal[
    "peaking", "low_shelf", "high_shelf", "low_pass", "high_pass", "band_pass", "notch", "all_pass"
]


def design_biquad(
    kind: BiquadType, frequency: float, q: float, gain_db: float
) -> tuple[Floats, Floats]:
    """Return the (numerator, denominator) coefficients. `frequency` is in cycles per sample."""
    a = 10 ** (gain_db / 40)
    shelf_term, resonator = math.sqrt(a) / q, (1, 1 / q, 1)
    # The analogue prototypes: coefficients of s², s and 1.
    prototypes = {
        "peaking": ((1, a / q, 1), (1, 1 / (a * q), 1)),
        "low_shelf": ((a, a * shelf_term, a * a), (a, shelf_term, 1)),
        "high_shelf": ((a * a, a * shelf_term, a), (1, shelf_term, a)),
        "low_pass": ((0, 0, 1), resonator),
        "high_pass": ((1, 0, 0), resonator),
        "band_pass": ((0, 1 / q, 0), resonator),
        "notch": ((1, 0, 1), resonator),
        "all_pass": ((1, -1 / q, 1), resonator),
    }
    k = math.tan(math.pi * frequency)
    bilinear_transform = np.array([[1, -2, 1], [k, 0, -k], [k * k, 2 * k * k, k * k]])
    numerator, denominator = np.array(prototypes[kind]) @ bilinear_transform
    return numerator, denominator


def convert_slope_to_q(slope: float, gain_db: float) -> float:
    """Return the Q of a shelf. A `slope` of 1 is the steepest without overshoot."""
    a = 10 ** (gain_db / 40)
    if (inverse_square := (a + 1 / a) * (1 / slope - 1) + 2) <= 0:
        raise ValueError(f"the shelf is unstable with a gain of {gain_db:g} dB. Lower its slope.")
    return 1 / math.sqrt(inverse_square)
