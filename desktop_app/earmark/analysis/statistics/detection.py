"""Tests of discrimination against chance, and of a recommended setting against its rivals."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from earmark.analysis.data.dataset import Detection
from earmark.analysis.statistics.estimate import adjust_holm
from earmark.analysis.statistics.proportions import GroupProportion, estimate_group_proportion
from earmark.analysis.statistics.summaries import ResultRows, group_by_columns
from earmark.session.discrimination import DiscriminationCounts


@dataclass(frozen=True)
class DetectionTest:
    question: str
    subject: str  # empty for the group
    programme: str  # empty for all programmes together
    items: str
    proportion: GroupProportion
    p_holm: float


@dataclass(frozen=True)
class BlindCheck:
    """The recommended setting's win rate against one rival."""

    search: str
    rival: str
    after: str  # the answer count at which the recommendation was made; empty for the last
    proportion: GroupProportion
    in_favour_count: int  # subjects for whom it won more trials than it lost
    p_holm: float


def run_detection_tests(
    detections: Sequence[Detection], *, by: Literal["subject", "programme"] | None
) -> list[DetectionTest]:
    """Test each pair of items for each subject, for each programme or, with None, overall."""
    groups: dict[tuple[str, str, str, str], dict[str, list[DiscriminationCounts]]] = {}
    for detection in detections:
        subject = detection.subject if by == "subject" else ""
        programme = detection.programme if by == "programme" else ""
        key = detection.question, subject, programme, detection.items
        groups.setdefault(key, defaultdict(list))[detection.subject].append(detection.counts)
    proportions = {
        key: estimate_group_proportion([*map(_sum_counts, groups[key].values())])
        for key in sorted(groups)
    }
    adjusted = adjust_holm(np.array([proportion.p for proportion in proportions.values()])).tolist()
    return [
        DetectionTest(*key, proportion, p_holm)
        for (key, proportion), p_holm in zip(proportions.items(), adjusted, strict=True)
    ]


def run_blind_checks(matches: ResultRows) -> list[BlindCheck]:
    """`matches` has the rows of the table `tournaments`."""
    counts = {
        key: [
            _sum_counts(
                [DiscriminationCounts(int(row["wins"]), int(row["trials"])) for row in rows]
            )
            for rows in group_by_columns(group, "subject").values()
        ]
        for key, group in group_by_columns(matches, "search", "rival", "after").items()
    }
    proportions = [*map(estimate_group_proportion, counts.values())]
    adjusted = adjust_holm(np.array([proportion.p for proportion in proportions])).tolist()
    return [
        BlindCheck(
            search,
            rival,
            after,
            proportion,
            sum(2 * subject.correct_count > subject.trial_count for subject in subjects),
            p_holm,
        )
        for ((search, rival, after), subjects), proportion, p_holm in zip(
            counts.items(), proportions, adjusted, strict=True
        )
    ]


def _sum_counts(counts: Sequence[DiscriminationCounts]) -> DiscriminationCounts:
    return DiscriminationCounts(
        sum(c.correct_count for c in counts), sum(c.trial_count for c in counts), counts[0].form
    )
