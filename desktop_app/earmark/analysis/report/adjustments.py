"""The report's section on the method of adjustment."""

from collections.abc import Iterator
from functools import partial

from earmark.analysis.figures.intervals import draw_intervals
from earmark.analysis.report.document import (
    CI_COLUMNS,
    Part,
    Plot,
    ReportTable,
    Text,
    format_estimate,
    to_quantities,
)
from earmark.analysis.statistics.adjustments import AdjustmentSummary


def iter_adjustment_parts(summary: AdjustmentSummary) -> Iterator[Part]:
    name, group = summary.parameter, (summary.group.mean, summary.group.low, summary.group.high)
    mean, unit = ("geometric mean", " (ratio)") if summary.is_logarithmic else ("mean", "")
    yield Text(f"Subjects adjusted {name} to a {mean} of {format_estimate(*group)}.")
    subject_rows = [(subject, e.mean, e.low, e.high) for subject, e in summary.subjects.items()]
    rows = subject_rows + [("all subjects", *group)] * (len(subject_rows) > 1)
    yield Plot(
        f"{name} adjustments",
        f"The {mean} of the adjusted values, with 95% CIs.",
        partial(draw_intervals, rows, name, summary.is_logarithmic),
    )
    columns = ["subjects", mean, *CI_COLUMNS, f"within-subject SD{unit}"]
    cells = [len(summary.subjects), *group, summary.within_subject_sd]
    if summary.target is not None:
        columns += ["target", f"constant error{unit}"]
        cells += [summary.target, summary.constant_error]
    yield ReportTable("The adjusted value", columns, [to_quantities(cells)])
    yield ReportTable(
        "Each subject's adjusted value",
        ("subject", mean, *CI_COLUMNS),
        [*map(to_quantities, subject_rows)],
        detail=True,
    )
