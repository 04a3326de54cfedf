"""Group thresholds and psychometric functions, on the scale on which a parameter was tracked."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from earmark.analysis.statistics.means import estimate_censored_mean
from earmark.analysis.statistics.parameter_scale import ParameterScale
from earmark.analysis.statistics.retest import compute_intraclass_correlation
from earmark.analysis.statistics.summaries import ResultRows, group_by_columns
from earmark.learning.threshold import PsiMarginalProcedure
from earmark.model.arrays import Floats

_CENSORED_SIDES = {"not heard at the easiest value": 1, "heard at the hardest value": -1}
_CURVE_LEVELS = np.linspace(0, 1, 101)


@dataclass(frozen=True, eq=False)
class PsychometricFunction:
    """One session's data and fitted function. Values are in the parameter's unit."""

    subject: str
    session: str
    threshold: float | None  # as exported; None outside the range
    width: float  # the SD of the cumulative Gaussian; on a log scale, a ratio
    lapse_rate: float
    guess_rate: float
    values: Floats
    trial_counts: Floats
    correct_counts: Floats
    curve: Floats  # rows of values and of proportions correct


@dataclass(frozen=True, kw_only=True, eq=False)
class GroupThreshold:
    """On a log scale, `mean` is geometric and `sd` is a ratio. None marks an unknown figure."""

    step: str
    parameter: str
    scale: ParameterScale
    target_proportion: float
    subject_count: int
    censored_count: int  # subjects whose threshold lies outside the range
    mean: float | None
    sd: float | None
    low: float | None
    high: float | None
    median: float | None
    retest_icc: float | None  # between the first two visits
    functions: list[PsychometricFunction]
    rows: ResultRows  # one for each session


def analyse_thresholds(thresholds: ResultRows, trials: ResultRows) -> list[GroupThreshold]:
    """The arguments have the rows of the tables `thresholds` and `threshold_trials`."""
    tracks = group_by_columns(trials, "session", "step")
    return [
        _analyse_threshold(rows, [tracks.get((row["session"], row["step"]), ()) for row in rows])
        for rows in group_by_columns(thresholds, "step", "parameter").values()
    ]


def _analyse_threshold(rows: ResultRows, tracks: list[ResultRows]) -> GroupThreshold:
    scale = ParameterScale.from_row(rows[0])
    directions = [*map(_find_easy_direction, tracks)]
    visits: dict[str, list[tuple[float, int]]] = {}  # each a position and a censored side
    for row, direction in zip(rows, directions, strict=True):
        side = direction * _CENSORED_SIDES.get(row["note"], 0)
        if side or row["threshold"] is not None:
            limit = row["range_to"] if side > 0 else row["range_from"]
            position = float(scale.to_positions(limit if side else row["threshold"]))
            visits.setdefault(row["subject"], []).append((position, side))
    positions, sides = np.reshape([np.mean(v, axis=0) for v in visits.values()], (-1, 2)).T
    sides = np.sign(sides)
    mean = sd = low = high = median = None

    def to_value(position: float) -> float | None:
        return float(scale.to_values(position)) if np.isfinite(position) else None

    if estimate := estimate_censored_mean(positions, sides):
        # A bound lies outside the range only on a side where a subject's threshold does.
        limits = np.array([-np.inf if sides.min() < 0 else -1, np.inf if sides.max() > 0 else 1])
        mean = to_value(estimate.mean)
        if len(positions) > 1:
            sd = scale.to_spread(estimate.sd)
            low, high = map(to_value, np.clip([estimate.low, estimate.high], *limits))
        median = to_value(np.median(np.where(sides, np.copysign(np.inf, sides), positions)))
    retests = np.array([[v[0][0], v[1][0]] for v in visits.values() if len(v) > 1])
    return GroupThreshold(
        step=rows[0]["step"],
        parameter=rows[0]["parameter"],
        scale=scale,
        target_proportion=rows[0]["share_right"],
        subject_count=len(positions),
        censored_count=int(np.count_nonzero(sides)),
        mean=mean,
        sd=sd,
        low=low,
        high=high,
        median=median,
        retest_icc=compute_intraclass_correlation(retests),
        functions=[
            _fit_function(row["threshold"], ParameterScale.from_row(row), track, direction)
            for row, track, direction in zip(rows, tracks, directions, strict=True)
            if direction
        ],
        rows=rows,
    )


def _is_correct(trial: Mapping[str, Any]) -> bool:
    return trial["correct"].casefold() in ("true", "1")


def _find_easy_direction(track: ResultRows) -> int:
    """Return 1 if higher values are easier, -1 if lower ones are, or 0 if `track` cannot tell.

    An adaptive track moves towards easier values after an error, and away after a correct answer.
    """
    moves = np.sign(np.diff([trial["value"] for trial in track]))
    signs = np.array([-1 if _is_correct(trial) else 1 for trial in track[:-1]])
    return int(np.sign(moves @ signs))


def _fit_function(
    threshold: float | None, scale: ParameterScale, track: ResultRows, direction: int
) -> PsychometricFunction:
    values, indices = np.unique_inverse([trial["value"] for trial in track])
    correct = [*map(_is_correct, track)]
    levels, guess_rate = (1 + direction * scale.to_positions(values)) / 2, 1 / track[0]["intervals"]
    function = PsiMarginalProcedure(levels.tolist(), guess_rate).estimate_function(
        list(zip(levels[indices].tolist(), correct, strict=True))
    )
    return PsychometricFunction(
        track[0]["subject"],
        track[0]["session"],
        threshold,
        scale.to_spread(2 * function.width),
        function.lapse_rate,
        guess_rate,
        values,
        np.bincount(indices).astype(float),
        np.bincount(indices, correct).astype(float),
        np.array(
            [
                scale.to_values(direction * (2 * _CURVE_LEVELS - 1)),
                function.compute_proportions(_CURVE_LEVELS),
            ]
        ),
    )
