"""Immutable snapshots of a running session, and the data of the console's plots."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from earmark.model.arrays import Floats
from earmark.session.discrimination import DiscriminationCounts, DiscriminationTask
from earmark.session.responses import format_number
from earmark.session.trial import Answer, Trial
from earmark.session.tuning.curves import ResponseCurves
from earmark.session.tuning.results import SearchResult
from earmark.sound.processors import Categories, Processor
from earmark.study.stimuli.sources import Stimulus
lazy from earmark import Box, Learner

_GRID_SIZE = 13  # cells per side of a heat map


@dataclass(frozen=True, kw_only=True, eq=False)
class ScorePlotData:
    """The live model of one question over items. An unchanged plot is the same object."""

    question: str
    ids: tuple[str, ...]
    mean: NDArray[np.float64]
    sd: NDArray[np.float64]
    conditions: tuple[str, ...]  # empty, or one for each id where the stimuli form a grid
    programmes: tuple[str, ...]
    condition_sd: NDArray[np.float64] | None = None  # for each row of `compute_condition_weights`
    answer_count: int
    unheard_ids: frozenset[str] = frozenset()  # the stimuli that no answer is about
    convergence_history: tuple[tuple[int, float], ...]  # (answer count, convergence)
    report: Mapping[str, Any]  # side bias, lapse rate and feature relevance


def compute_condition_weights(
    conditions: Sequence[str], programmes: Sequence[str]
) -> NDArray[np.float64]:
    """Return the matrix, shape (sorted conditions, stimuli), from stimulus to condition scores.

    A condition's score is its difference from the programme mean, averaged over the programmes that
    contain it.
    """
    in_condition = np.unique(conditions)[:, None] == np.array(conditions)
    groups = np.array(programmes or [""] * len(conditions))
    in_programme = np.unique(groups)[:, None] == groups
    condition_mean = in_condition / in_condition.sum(axis=1, keepdims=True)
    programme_mean = in_programme / in_programme.sum(axis=1, keepdims=True)
    return np.asarray(condition_mean - (condition_mean @ in_programme.T) @ programme_mean, float)


@dataclass(frozen=True, kw_only=True)
class AnswerRow:
    answer: Answer
    count: int | None  # the trial count shown in the booth; None for a form
    kind: str
    stimuli_text: str
    response_text: str
    is_undone: bool = False


@dataclass(frozen=True, kw_only=True)
class SessionSnapshot:
    completed_count: int
    total_count: int
    trial: Trial | None  # the current trial
    plots: tuple[object, ...]  # the console selects a widget by each one's type
    answer_rows: tuple[AnswerRow, ...]  # oldest first; append-only, except for `is_undone`
    can_undo: bool
    errors: tuple[str, ...]  # non-fatal errors, such as a failed fit


@dataclass(frozen=True, kw_only=True, eq=False)
class RatingPlotData:
    question: str
    unit: str
    limits: tuple[float, float]
    ratings: tuple[tuple[str, float], ...]  # (condition, rating)


@dataclass(frozen=True, kw_only=True, eq=False)
class DetectionPlotData:
    question: str
    form: DiscriminationTask
    counts: tuple[tuple[str, DiscriminationCounts], ...]  # (condition, counts)


@dataclass(frozen=True, kw_only=True, eq=False)
class SimilarityPlotData:
    question: str
    positions: tuple[tuple[Stimulus, float, float], ...]  # (stimulus, x, y) in similarity space
    report: Mapping[str, Any]


@dataclass(frozen=True, kw_only=True, eq=False)
class ParameterAxis:
    """One parameter's axis. `ticks` labels positions, which run from -1 to 1."""

    name: str
    ticks: Mapping[float, str]
    categories: tuple[str, ...] = ()  # the names of an unordered parameter's values

    def format_value(self, value: float) -> str:
        return self.categories[round(value)] if self.categories else format_number(value)


@dataclass(frozen=True, kw_only=True, eq=False)
class SearchPlotData:
    step_index: int
    name: str
    question: str
    result: SearchResult
    axes: tuple[ParameterAxis, ...]
    positions: Floats  # rows: the best setting, the lower bounds, the upper bounds
    tried: Sequence[Mapping[str, float]]
    tried_positions: Floats  # one row per tried setting
    tried_scores: Floats
    score_maps: Mapping[tuple[int, int], Floats]  # from `compute_score_maps`
    curves: ResponseCurves | None
    band: Floats  # rows: the best curve, and the 90% credible band of the ideal curve
    tried_curves: Floats
    regret_history: tuple[tuple[int, float], ...]  # (answer count, expected regret)


@dataclass(frozen=True, kw_only=True, eq=False)
class TournamentPlotData:
    step_index: int
    name: str
    rounds: int
    counts: Mapping[str, DiscriminationCounts]  # the recommendation's wins, by rival


@dataclass(frozen=True, kw_only=True, eq=False)
class ThresholdPlotData:
    step_index: int
    axis: ParameterAxis
    trial_count: int
    track: Sequence[tuple[float, bool]]  # (position, whether correct) of each trial
    estimate: float | None
    interval: tuple[float, float] | None
    caption: str


@dataclass(frozen=True, kw_only=True)
class AdjustmentPlotData:
    step_index: int
    axis: ParameterAxis
    trial_count: int
    track: Sequence[tuple[float, float]]  # each trial's start position and adjusted position
    mean: float | None
    target: float | None
    caption: str


def build_axes(box: Box, processor: Processor | None = None) -> tuple[ParameterAxis, ...]:
    positions = np.linspace(-1, 1, 5)[:, None] * np.ones(len(box.names))
    settings = box.decode_points(box.snap_points(positions))
    axes = []
    for name, column in zip(box.names, box.encode_stimuli(settings).T.tolist(), strict=True):
        span = processor.parameters[name] if processor else None
        if isinstance(span, Categories):
            ticks = dict(zip(np.linspace(-1, 1, len(span.names)).tolist(), span.names, strict=True))
            axes.append(ParameterAxis(name=name, ticks=ticks, categories=span.names))
        else:
            ticks = {p: format_number(s[name]) for p, s in zip(column, settings, strict=True)}
            axes.append(ParameterAxis(name=name, ticks=ticks))
    return tuple(axes)


def compute_score_maps(learner: Learner, best: Floats) -> dict[tuple[int, int], Floats]:
    """Return a grid of posterior mean scores for each parameter pair, the first along rows.

    The other parameters are fixed at `best`, which is in normalized coordinates.
    """
    pairs = list(combinations(range(len(best)), 2))
    if not pairs:
        return {}
    grid_positions = np.linspace(-1, 1, _GRID_SIZE)
    grids = np.tile(best, (len(pairs), _GRID_SIZE, _GRID_SIZE, 1))
    for grid, (row_axis, column_axis) in zip(grids, pairs, strict=True):
        grid[..., column_axis], grid[..., row_axis] = grid_positions, grid_positions[:, None]
    scores = learner.scores(learner.space.decode_points(grids.reshape(-1, len(best)))).mean
    return dict(zip(pairs, scores.reshape(grids.shape[:-1]), strict=True))
