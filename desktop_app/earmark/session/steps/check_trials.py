"""Check trials: those that a subject's own earlier answers predict with most confidence.

Adaptive trials are hard for every subject, so they hardly distinguish attention from guessing.
"""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from earmark.study.stimuli.sources import Stimulus, group_by_programme
lazy from earmark import Learner

_START_PROPORTION = 0.4  # of the block; earlier scores are too uncertain to predict an answer
_REUSE_PENALTY = 0.2  # in score units for each earlier use, so that the checks vary


def plan_check_indices(
    trial_count: int, check_count: int, free_indices: Iterable[int]
) -> list[int]:
    """Return `check_count` of the shuffled `free_indices`, preferring those late in the block."""
    start = _START_PROPORTION * trial_count
    return sorted(free_indices, key=lambda index: max(start - index, 0))[:check_count]


def select_check_stimuli(
    learner: Learner,
    stimuli: Sequence[Stimulus],
    size: int,
    earlier_checks: Iterable[Sequence[str]],
    rng: np.random.Generator,
) -> tuple[str, ...]:
    """Return `size` ids of one programme in random order, from its highest score to its lowest."""
    use_counts = Counter(stimulus_id for trial in earlier_checks for stimulus_id in trial)
    all_ids = [stimulus.id for stimulus in stimuli]
    scores = dict(zip(all_ids, learner.scores(all_ids).mean.tolist(), strict=True))

    def compute_extremity(stimulus_id: str, sign: int) -> float:
        return float(sign * scores[stimulus_id] - _REUSE_PENALTY * use_counts[stimulus_id])

    candidates = []
    for group in group_by_programme(stimuli).values():
        ids = sorted((stimulus.id for stimulus in group), key=scores.__getitem__)
        highest = max(ids[len(ids) // 2 :], key=lambda i: compute_extremity(i, 1))
        lowest = max(ids[: len(ids) // 2], key=lambda i: compute_extremity(i, -1))
        others = [i for i in ids if i not in (highest, lowest)]
        middle = [others[len(others) * rank // (size - 1)] for rank in range(1, size - 1)]
        margin = compute_extremity(highest, 1) + compute_extremity(lowest, -1)
        candidates.append((margin, [highest, *middle, lowest]))
    _, trial = max(candidates)
    return tuple(trial[index] for index in rng.permutation(size))
