"""The results of `earmark predictability` for all streams of a table."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from earmark.analysis.sequences.bounds import (
    Predictability,
    compute_fano_bound,
    compute_predictability,
)
from earmark.analysis.sequences.entropy import (
    GAP,
    compute_entropy,
    compute_shared_information,
    estimate_entropy_rate,
)
from earmark.analysis.sequences.streams import Stream, WindowedStream
from earmark.progress import Progress, ignore_progress, track_progress

CURVE_MINUTES = (1, 2, 3, 4, 5, 7, 10, 15, 20, 30, 45, 60)
_MIN_WINDOWS = 10  # entropy estimates from fewer windows are meaningless


@dataclass(frozen=True)
class CurvePoint:
    minutes: float
    predictive_information: float
    upper_bound: float


@dataclass(frozen=True, kw_only=True)
class StreamResult:
    sequence: str
    stream: str
    windowed: WindowedStream
    bounds: Predictability
    curve: list[CurvePoint]  # empty without times


@dataclass(frozen=True)
class SharedInformation:
    sequence: str
    streams: tuple[str, str]
    shared_information: float


@dataclass(frozen=True)
class PredictabilitySummary:
    window_minutes: float | None
    streams: list[StreamResult]
    shared: list[SharedInformation]


def summarise_streams(
    streams: Sequence[Stream],
    *,
    minutes: float | None = None,
    commonest: bool = False,
    progress: Progress = ignore_progress,
) -> PredictabilitySummary:
    results = []
    by_sequence = defaultdict(list)
    for stream in track_progress(streams, progress):
        windowed = stream.split_into_windows(minutes, commonest=commonest)
        result = StreamResult(
            sequence=stream.sequence,
            stream=stream.name,
            windowed=windowed,
            bounds=compute_predictability(windowed.to_states()),
            curve=_compute_window_curve(stream, commonest) if stream.has_timestamps else [],
        )
        results.append(result)
        by_sequence[stream.sequence].append(result)
    pairs = (pair for group in by_sequence.values() for pair in combinations(group, 2))
    return PredictabilitySummary(
        minutes, results, [shared for pair in pairs if (shared := _compare_streams(*pair))]
    )


def _compute_window_curve(stream: Stream, commonest: bool) -> list[CurvePoint]:
    points = []
    for minutes in CURVE_MINUTES:
        states = stream.split_into_windows(minutes, commonest=commonest).to_states()
        observed = states[states != GAP]
        if len(observed) >= _MIN_WINDOWS:
            rate = estimate_entropy_rate(states)
            bound = compute_fano_bound(rate, len(np.unique(observed)))
            points.append(CurvePoint(minutes, compute_entropy(states) - rate, bound))
    return points


def _compare_streams(first: StreamResult, second: StreamResult) -> SharedInformation | None:
    common, first_indices, second_indices = np.intersect1d(
        first.windowed.windows, second.windowed.windows, assume_unique=True, return_indices=True
    )
    if len(common) < _MIN_WINDOWS:
        return None
    information = compute_shared_information(
        first.windowed.values[first_indices], second.windowed.values[second_indices]
    )
    return SharedInformation(first.sequence, (first.stream, second.stream), information)
