"""Statistics of the method of adjustment, with subjects as the sample."""

from dataclasses import dataclass

import numpy as np

from earmark.analysis.statistics.means import estimate_mean
from earmark.analysis.statistics.summaries import ResultRows, group_by_columns
from earmark.model.arrays import Floats


@dataclass(frozen=True)
class MeanEstimate:
    """A mean with its 95% CI, which is None for a single value."""

    mean: float
    low: float | None
    high: float | None


@dataclass(frozen=True, kw_only=True)
class AdjustmentSummary:
    """On a logarithmic scale, means are geometric, and the SD and the error are ratios."""

    step: str
    parameter: str
    group: MeanEstimate  # over the subjects' means; with one subject, over the adjustments
    subjects: dict[str, MeanEstimate]
    within_subject_sd: float | None
    target: float | None
    constant_error: float | None  # the group's mean relative to the target
    is_logarithmic: bool


def summarise_adjustments(rows: ResultRows) -> list[AdjustmentSummary]:
    """Summarise the rows of the table `adjustments`, for each step."""
    return [*map(_summarise_step, group_by_columns(rows, "step", "parameter").values())]


def _summarise_step(rows: ResultRows) -> AdjustmentSummary:
    is_logarithmic, target = rows[0]["scale"] == "log", rows[0]["target"]
    bounds = min(row["range_from"] for row in rows), max(row["range_to"] for row in rows)
    to_scale, from_scale = (np.log, np.exp) if is_logarithmic else (np.positive, np.positive)

    def summarise_values(values: Floats) -> MeanEstimate:
        sample = estimate_mean(values)
        low, high = np.clip(from_scale([sample.low, sample.high]), *bounds).tolist()
        interval = (low, high) if len(values) > 1 else (None, None)
        return MeanEstimate(float(from_scale(sample.mean)), *interval)

    by_subject = {
        subject: to_scale([row["value"] for row in subject_rows])
        for (subject,), subject_rows in group_by_columns(rows, "subject").items()
    }
    samples = list(by_subject.values())
    means = np.array([values.mean() for values in samples])
    dof = len(rows) - len(samples)
    squares = sum(np.square(values - values.mean()).sum() for values in samples)
    return AdjustmentSummary(
        step=rows[0]["step"],
        parameter=rows[0]["parameter"],
        group=summarise_values(means if len(means) > 1 else samples[0]),
        subjects={subject: summarise_values(values) for subject, values in by_subject.items()},
        within_subject_sd=float(from_scale(np.sqrt(squares / dof))) if dof else None,
        target=target,
        constant_error=(
            None if target is None else float(from_scale(means.mean() - to_scale(target)))
        ),
        is_logarithmic=is_logarithmic,
    )
