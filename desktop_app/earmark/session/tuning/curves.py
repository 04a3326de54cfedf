"""Response curves of a setting, for the processors that have one."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import singledispatch
from typing import Any

import numpy as np

from earmark.model.arrays import Floats
from earmark.sound.processors import Processor
from earmark.sound.processors.compressor import Compressor
from earmark.sound.processors.equaliser import Equaliser
from earmark.sound.processors.series import Series

_POINT_COUNT = 80


@dataclass(frozen=True, kw_only=True, eq=False)
class ResponseCurves:
    """A processor's response curve over `x`, as a function of its setting."""

    title: str
    x_name: str
    y_name: str
    x: Floats
    compute_curve: Callable[[Any], Floats]
    ticks: dict[float, str]
    log_x: bool = False
    neutral: Floats  # the curve of the unprocessed sound


@singledispatch
def get_response_curves(processor: Processor, rate: int) -> ResponseCurves | None:
    return None


@get_response_curves.register
def _get_stage_curves(processor: Series, rate: int) -> ResponseCurves | None:
    stage = processor.variable_stage
    return None if stage is processor else get_response_curves(stage, rate)


@get_response_curves.register
def _get_frequency_response(processor: Equaliser, rate: int) -> ResponseCurves:
    hertz = np.unique([*np.geomspace(20, min(20_000, 0.49 * rate), _POINT_COUNT), *processor.bands])
    return ResponseCurves(
        title="Frequency response",
        x_name="frequency (Hz)",
        y_name="gain (dB)",
        x=hertz,
        compute_curve=lambda setting: processor.compute_response_db(setting, hertz, rate),
        ticks={
            band: f"{band / 1000:g}k" if band >= 1000 else str(band) for band in processor.bands
        },
        log_x=True,
        neutral=np.zeros_like(hertz),
    )


@get_response_curves.register
def _get_static_curve(processor: Compressor, rate: int) -> ResponseCurves:
    input_db = processor.threshold_db + np.arange(-20.0, 41, 5)
    return ResponseCurves(
        title="Compression",
        x_name="input (dB from the excerpt's RMS)",
        y_name="output (dB)",
        x=input_db,
        compute_curve=lambda setting: processor.compute_static_curve_db(setting, input_db),
        ticks={level: f"{level:g}" for level in input_db[::2].tolist()},
        neutral=input_db,
    )
