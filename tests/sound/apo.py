"""An Equalizer APO file in AutoEq's format, and its response by the cookbook's own formulas."""

import numpy as np
from scipy.signal import freqz

FREQUENCIES_HZ = np.geomspace(20, 20_000, 61)
_PREAMP_DB = -6.1
_BANDS = [
    ("LSC", 105, 6.5, 0.7),
    ("PK", 8900, 4.5, 1.3),
    ("PK", 40, 2.5, 3.75),
    ("PK", 1200, -3.5, 2.5),
    ("HSC", 10_000, -2.5, 0.7),
]
PARAMETRIC_EQ = f"Preamp: {_PREAMP_DB} dB\n" + "".join(
    f"Filter {number}: ON {kind} Fc {hertz} Hz Gain {gain_db} dB Q {q:.2f}\n"
    for number, (kind, hertz, gain_db, q) in enumerate(_BANDS, 1)
)


def compute_expected_db(rate):
    total_db = _PREAMP_DB
    for kind, hertz, gain_db, q in _BANDS:
        a, angle = 10 ** (gain_db / 40), 2 * np.pi * hertz / rate
        alpha, cosine = np.sin(angle) / (2 * q), np.cos(angle)
        numerator = [1 + alpha * a, -2 * cosine, 1 - alpha * a]
        denominator = [1 + alpha / a, -2 * cosine, 1 - alpha / a]
        if kind != "PK":
            sign, root = (1 if kind == "LSC" else -1), 2 * np.sqrt(a) * alpha
            low, high = a + 1 - sign * (a - 1) * cosine, a + 1 + sign * (a - 1) * cosine
            numerator = a * np.array(
                [low + root, 2 * (sign * (a - 1) - (a + 1) * cosine), low - root]
            )
            denominator = [high + root, -2 * (sign * (a - 1) + (a + 1) * cosine), high - root]
        _, response = freqz(numerator, denominator, FREQUENCIES_HZ, fs=rate)
        total_db = total_db + 20 * np.log10(np.abs(response))
    return total_db
