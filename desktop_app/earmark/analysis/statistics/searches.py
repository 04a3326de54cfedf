"""The group's ideal setting in each search, from the exported trials."""

from dataclasses import dataclass

import numpy as np

from earmark.analysis.statistics.ideal_point import SettingTrials, estimate_ideal_point
from earmark.analysis.statistics.parameter_scale import ParameterScale
from earmark.analysis.statistics.summaries import ResultRows, group_by_columns
from earmark.model.arrays import Floats

TRIAL_TABLES = ("setting_pairs", "setting_ratings", "setting_lines")
_LINE_POSITIONS = np.linspace(0, 1, 17)


@dataclass(frozen=True)
class GroupSetting:
    """One parameter of the group's mean ideal setting, with its 95% CI."""

    parameter: str
    scale: ParameterScale
    mean: float
    low: float
    high: float


@dataclass(frozen=True, eq=False)
class GroupSearch:
    search: str
    question: str
    subject_count: int
    settings: list[GroupSetting]  # empty without the trials of two subjects
    rows: ResultRows  # of the table `settings`


def analyse_searches(tables: dict[str, list[dict[str, object]]]) -> list[GroupSearch]:
    """`tables` has the result tables by name."""
    trials = {
        name: group_by_columns(tables.get(name, ()), "search", "question") for name in TRIAL_TABLES
    }
    searches = []
    for key, rows in group_by_columns(tables.get("settings", ()), "search", "question").items():
        subject_count = len(group_by_columns(rows, "subject"))
        if any(row["scale"] == "categorical" for row in rows):  # unordered values have no mean
            searches.append(GroupSearch(key[0], key[1], subject_count, [], rows))
            continue
        scales = {row["parameter"]: ParameterScale.from_row(row) for row in rows}
        table = max(TRIAL_TABLES, key=lambda name: len(trials[name].get(key, ())))
        complete = (
            row
            for row in trials[table].get(key, ())
            if all(row.get(f"[{name}]", row.get(f"a[{name}]")) is not None for name in scales)
        )
        subjects = [
            _read_trials(table, subject_rows, scales)
            for subject_rows in group_by_columns(complete, "subject").values()
        ]
        estimates = estimate_ideal_point(subjects).T if len(subjects) > 1 else ()
        settings = [
            GroupSetting(name, scale, *scale.to_values(positions).tolist())
            for (name, scale), positions in zip(scales.items(), estimates, strict=False)
        ]
        searches.append(GroupSearch(key[0], key[1], subject_count, settings, rows))
    return searches


def _read_trials(table: str, rows: ResultRows, scales: dict[str, ParameterScale]) -> SettingTrials:
    def read_points(prefix: str) -> Floats:
        """Return shape (trials, 1, parameters)."""
        columns = [
            scale.to_positions([row[f"{prefix}[{name}]"] for row in rows])
            for name, scale in scales.items()
        ]
        return np.column_stack(columns)[:, None]

    if table == "setting_ratings":
        return SettingTrials(read_points(""), np.array([[row["rating"]] for row in rows]))
    # A response is a position from a to b, shared between the two nearest alternatives.
    grid = _LINE_POSITIONS if table == "setting_lines" else np.array([0.0, 1.0])
    positions = np.array(
        [row["chosen"] == "b" if row["slider"] is None else row["slider"] for row in rows], float
    )
    first, second = read_points("a"), read_points("b")
    return SettingTrials(
        first + grid[:, None] * (second - first),
        np.maximum(1 - abs(positions[:, None] - grid) / grid[1], 0),
    )
