"""Conversion between amplitudes and decibels."""

import math


def convert_to_db(amplitude: float) -> float:
    return 20 * math.log10(amplitude) if amplitude > 0 else -math.inf


def convert_from_db(level_db: float) -> float:
    return math.pow(10, level_db / 20)
