"""A feed-forward compressor, for studies like the hearing-aid one of Jensen (2012), paper J."""

import math
from collections.abc import Iterator
from typing import Annotated, Literal

import numpy as np
from pydantic import AfterValidator, Field

from earmark.sound.files import Audio, Samples
from earmark.sound.filters import Floats
from earmark.sound.processors.base import Processor, Range, Setting

Ratio = Annotated[
    Range, AfterValidator(lambda bounds: bounds.validate_limits(1, 100).apply_log_default())
]
Time = Annotated[
    Range, AfterValidator(lambda bounds: bounds.validate_limits(0.5, 20_000).apply_log_default())
]

_WINDOW_SECONDS = 0.005
# The smoothing cannot be vectorised, so it runs at this reduced rate and is interpolated.
_STEPS_PER_WINDOW = 15


class Compressor(Processor):
    """A channel-linked compressor with a 5 ms RMS detector."""

    kind: Literal["compressor"] = "compressor"
    ratio: Ratio = Range(low=1, high=10, log=True)
    attack_ms: Time = Range(low=1, high=100, log=True)
    release_ms: Time = Range(low=40, high=4000, log=True)
    threshold_db: float = Field(-20, ge=-80, le=20, description="Relative to the excerpt's RMS.")

    def compute_static_curve_db(self, setting: Setting, input_db: Floats) -> Floats:
        """Return the steady-state output level for each input level, in dB re the excerpt RMS."""
        return input_db - self._compute_reduction_db(
            input_db, self._complete_setting(setting)["ratio"]
        )

    def _compute_reduction_db(self, input_db: Floats, ratio: float) -> Floats:
        return np.maximum(input_db - self.threshold_db, 0) * (1 - 1 / ratio)

    def _transform_audio(self, audio: Audio, setting: Setting, seed: int) -> Audio:
        step = max(round(_WINDOW_SECONDS * audio.rate / _STEPS_PER_WINDOW), 1)
        samples = audio.samples
        if padding := -audio.frame_count % step:
            samples = np.pad(samples, ((0, padding), (0, 0)))
        steps = samples.reshape(-1, step * audio.channel_count)

        power = np.einsum("ij,ij->i", steps, steps).astype(np.float64) + 1e-30
        window = round(_WINDOW_SECONDS * audio.rate / step)
        # An excerpt starts mid-signal, so the detector is initialised at its opening level.
        history = np.full(window, power[:window].mean())
        level = np.convolve(np.append(history, power), np.full(window, 1 / window), "valid")
        target_db = self._compute_reduction_db(
            10 * np.log10(level / power.mean()), setting["ratio"]
        )

        attack, release = (
            1 - math.exp(-1000 * step / audio.rate / setting[name])
            for name in ("attack_ms", "release_ms")
        )
        reductions = np.fromiter(
            _smooth_reductions(target_db, attack, release), np.float32, len(target_db)
        )
        gains = np.exp(reductions * np.float32(-math.log(10) / 20))
        out = _interpolate_gains(gains, step, audio.channel_count)
        out *= steps
        return Audio(out.reshape(-1, audio.channel_count)[: audio.frame_count], audio.rate)


def _smooth_reductions(targets: Floats, attack: float, release: float) -> Iterator[float]:
    """Apply a one-pole filter with coefficient `attack` when rising and `release` when falling."""
    state = float(targets[0])
    for target in targets.data:  # yields Python floats without building a list
        state += (target - state) * (attack if target > state else release)
        yield state


def _interpolate_gains(gains: Samples, step: int, channels: int) -> Samples:
    """Interpolate linearly between gains; shape (steps, step * channels), interleaved."""
    fractions = np.repeat(np.arange(1, step + 1, dtype=np.float32) / step, channels)
    ramps: Samples = np.column_stack([gains[:-1], np.diff(gains)]) @ np.vstack(
        [np.ones_like(fractions), fractions]
    )
    return ramps
