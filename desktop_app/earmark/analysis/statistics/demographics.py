"""Summaries of the subjects' attributes, for the whole panel and for each group."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from earmark.analysis.data.dataset import Dataset
from earmark.analysis.statistics.predictors import Covariate, Factor, read_subject_variable

_MAX_LEVELS = 12


@dataclass(frozen=True)
class NumericSummary:
    count: int
    mean: float
    sd: float | None
    minimum: float
    maximum: float


@dataclass(frozen=True)
class Demographics:
    group: str | None  # None for all subjects
    subject_count: int
    numbers: dict[str, NumericSummary]  # by attribute
    counts: dict[str, dict[str, int]]  # by attribute and level


def summarise_demographics(
    dataset: Dataset, predictors: Sequence[Factor | Covariate]
) -> list[Demographics]:
    """Summarise all subjects, and then each level of the first factor among `predictors`."""
    subjects = dataset.list_active_subjects()
    variables = [
        variable
        for name, cells in dataset.subject_attributes.items()
        if _is_summarisable(variable := read_subject_variable(name, cells, subjects))
    ]
    if not variables or len(subjects) < 2:
        return []
    groups: dict[str | None, list[str]] = {None: subjects}
    if factor := next((p for p in predictors if isinstance(p, Factor)), None):
        for level in factor.list_levels():
            groups[level] = [name for name in subjects if factor.levels.get(name) == level]
    return [_summarise_group(group, members, variables) for group, members in groups.items()]


def _is_summarisable(variable: Factor | Covariate) -> bool:
    """Return False for free text and identifiers, which would describe single subjects."""
    if isinstance(variable, Covariate):
        return True
    level_count = len(variable.list_levels())
    return 0 < level_count <= min(_MAX_LEVELS, len(variable.levels) - 1)


def _summarise_group(
    group: str | None, subjects: Sequence[str], variables: Sequence[Factor | Covariate]
) -> Demographics:
    numbers, counts = {}, {}
    for variable in variables:
        if isinstance(variable, Factor):
            tally = Counter(variable.levels.get(name) for name in subjects)
            counts[variable.name] = {level: tally[level] for level in variable.list_levels()}
        elif values := [variable.values[name] for name in subjects if name in variable.values]:
            sd = float(np.std(values, ddof=1)) if len(values) > 1 else None
            numbers[variable.name] = NumericSummary(
                len(values), float(np.mean(values)), sd, min(values), max(values)
            )
    return Demographics(group, len(subjects), numbers, counts)
