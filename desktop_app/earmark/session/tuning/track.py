"""An adaptive threshold procedure, mapped to the values of a processor's parameter."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from earmark.session.responses import is_target_chosen
from earmark.session.trial import Answer
from earmark.study.steps.threshold import Threshold
lazy from earmark import Box
lazy from earmark.learning.threshold import PsiMarginalProcedure, Staircase, ThresholdEstimate

_LEVEL_COUNT = 81


class ThresholdTrack:
    """Levels run from 0 to 1 at the `easiest` end; positions, from -1 to 1 at the high end."""

    def __init__(self, step: Threshold, easiest: str) -> None:
        self.easiest, self._trial_count = easiest, step.trials
        self._name, self._sign = step.parameter, 1 if easiest == "high" else -1
        span = step.parameter_range
        high = (span.levels or [span.high])[-1]
        self.box = Box({self._name: (span.low, high)}, log=[self._name] * bool(span.log))
        values = span.levels or [self._to_value(level) for level in np.linspace(0, 1, _LEVEL_COUNT)]
        indices = np.unique(np.linspace(0, len(values) - 1, _LEVEL_COUNT).round().astype(int))
        self.values = dict(
            sorted((self._to_level(values[index]), values[index]) for index in indices)
        )
        levels = list(self.values)
        # A plain 1-up-1-down staircase tracks 50% correct, which in 2AFC is chance.
        up_factor = 3 if (step.down, step.intervals) == (1, 2) else 1
        self.procedure = (
            Staircase(levels, step.down, step.step, step.reversals, up_factor)
            if step.method == "staircase"
            else PsiMarginalProcedure(levels, 1 / step.intervals)
        )

    def to_position(self, level: float) -> float:
        return self._sign * (2 * level - 1)

    def select_next_level(self, answers: Sequence[Answer]) -> float:
        return self.procedure.select_level(_to_level_outcomes(answers))

    def is_complete(self, answers: Sequence[Answer]) -> bool:
        return len(answers) >= self._trial_count or self.procedure.is_finished(
            _to_level_outcomes(answers)
        )

    def estimate_level(self, answers: Sequence[Answer]) -> ThresholdEstimate | None:
        return self.procedure.estimate_threshold(_to_level_outcomes(answers)) if answers else None

    def summarize_threshold(self, answers: Sequence[Answer]) -> dict[str, Any]:
        """Return the threshold and 90% interval in the parameter's unit; None if out of range."""
        estimate = self.estimate_level(answers)
        level = estimate.level if estimate else np.nan
        interval = (estimate and estimate.interval) or (np.nan, np.nan)
        threshold, low, high = (
            float(f"{self._to_value(bound):.5g}") if 0 <= bound <= 1 else None
            for bound in (level, *interval[:: self._sign])
        )
        note = ""
        if estimate is None:
            note = "too few answers"
        elif threshold is None:
            note = "not heard at the easiest value" if level > 1 else "heard at the hardest value"
        proportion = round(self.procedure.target_proportion, 3)
        result = {"threshold": threshold, "low90": low, "high90": high}
        return result | {"share_right": proportion, "note": note}

    def _to_value(self, level: float) -> float:
        return float(self.box.decode_points(np.array([[self.to_position(level)]]))[0][self._name])

    def _to_level(self, value: float) -> float:
        return round(
            (1 + self._sign * float(self.box.encode_stimuli([{self._name: value}])[0, 0])) / 2, 6
        )


def _to_level_outcomes(answers: Sequence[Answer]) -> list[tuple[float, bool]]:
    return [(answer.trial.detail["level"], is_target_chosen(answer)) for answer in answers]
