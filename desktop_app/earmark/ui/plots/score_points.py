"""Scores prepared for plotting: one point per item, or per condition of a grid."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from earmark.model.arrays import Floats
from earmark.session.plot_data import ScorePlotData
from earmark.session.trial import Trial


@dataclass(frozen=True, kw_only=True, eq=False)
class ScorePoints:
    names: tuple[str, ...]
    mean: Floats
    sd: Floats
    current: list[int]  # indices of the points in the current trial
    unheard: list[int]  # indices of the points that no answer is about
    # For a grid: each stimulus's score, centred within its programme, and the index of its point.
    stimulus_scores: Floats
    point_indices: NDArray[np.intp]


def compute_score_points(plot: ScorePlotData, trial: Trial | None) -> ScorePoints:
    playing = [index for index, id_ in enumerate(plot.ids) if trial and id_ in trial.stimuli]
    is_heard = np.array([id_ not in plot.unheard_ids for id_ in plot.ids], float)
    if not plot.conditions:
        return ScorePoints(
            names=plot.ids,
            mean=plot.mean,
            sd=plot.sd,
            current=playing,
            unheard=np.flatnonzero(is_heard == 0).tolist(),
            stimulus_scores=np.empty(0),
            point_indices=np.empty(0, np.intp),
        )
    names, point_indices = np.unique(plot.conditions, return_inverse=True)
    programmes = np.unique(plot.programmes or [""] * len(plot.ids), return_inverse=True)[1]
    # Trials never cross programmes, so only differences within a programme are identified.
    stimulus_scores = plot.mean - _average_by_group(plot.mean, programmes)[programmes]
    return ScorePoints(
        names=tuple(map(str, names)),
        mean=_average_by_group(stimulus_scores, point_indices),
        # Without the covariances, use the mean of the stimuli's SDs, which is an upper bound.
        sd=_average_by_group(plot.sd, point_indices)
        if plot.condition_sd is None
        else plot.condition_sd,
        current=sorted(set(point_indices[playing].tolist())),
        unheard=np.flatnonzero(np.bincount(point_indices, is_heard) == 0).tolist(),
        stimulus_scores=stimulus_scores,
        point_indices=point_indices,
    )


def _average_by_group(values: Floats, groups: NDArray[np.intp]) -> Floats:
    return np.asarray(np.bincount(groups, values) / np.bincount(groups), float)


def compute_symmetric_limit(values: Floats) -> float:
    """Return an axis limit that covers `values`, rounded up to 0.5 so that it rarely changes."""
    return max(1.0, float(np.ceil(2.1 * np.abs(values).max()) / 2))
