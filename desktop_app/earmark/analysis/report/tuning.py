"""The report's sections on processor settings: searches and thresholds."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from earmark.analysis.figures.intervals import IntervalRow, draw_intervals
from earmark.analysis.figures.psychometric import draw_psychometric_functions
from earmark.analysis.figures.tuning import draw_group_setting, draw_setting_curves
from earmark.analysis.report.document import (
    CI90_COLUMNS,
    CI_COLUMNS,
    Part,
    Plot,
    ReportTable,
    Text,
    format_estimate,
    to_quantities,
)
from earmark.analysis.statistics.searches import GroupSearch
from earmark.analysis.statistics.summaries import ResultRows, group_by_columns
from earmark.analysis.statistics.thresholds import GroupThreshold
from earmark.analysis.wording import format_count, format_list

_MAX_NAMED = 6  # parameters in a sentence
_FUNCTIONS_PER_PLOT, _MAX_PLOTTED_FUNCTIONS = 24, 96


def iter_search_parts(search: GroupSearch, curves: ResultRows) -> Iterator[Part]:
    yield Text(_describe_search(search))
    if search.settings:
        yield Plot(
            f"{search.search} group setting",
            "The group's mean ideal setting, with 95% CIs, and each subject's best setting.",
            partial(draw_group_setting, search),
        )
        yield ReportTable(
            "The best setting, over subjects",
            ("parameter", "subjects", "mean", *CI_COLUMNS),
            [
                to_quantities((s.parameter, search.subject_count, s.mean, s.low, s.high))
                for s in search.settings
            ],
        )
    if categorical_rows := [row for row in search.rows if row["scale"] == "categorical"]:
        groups = group_by_columns(categorical_rows, "parameter", "best")
        yield ReportTable(
            "The best value of each categorical parameter",
            ("parameter", "value", "subjects"),
            [[*key, len({row["subject"] for row in rows})] for key, rows in groups.items()],
        )
    if curves:
        caption = "The curve of each subject's best setting, from their answers alone."
        yield Plot(f"{search.search} curves", caption, partial(draw_setting_curves, curves))
    keys = ("subject", "parameter", "best", "low90", "high90", "settled")
    yield ReportTable(
        "Each subject's best setting, with its 90% CI",
        ("subject", "parameter", "best", *CI90_COLUMNS, "convergence index"),
        [to_quantities(row[key] for key in keys) for row in search.rows],
        detail=bool(search.settings),
    )


def _describe_search(search: GroupSearch) -> str:
    subjects = format_count(search.subject_count, "subject")
    if search.subject_count == 1:
        latest = {row["parameter"]: to_quantities([row["best"]])[0] for row in search.rows}
        values = [f"{best} for {parameter}" for parameter, best in latest.items()]
        return f"The best setting in {search.search} is {format_list(values, _MAX_NAMED)}."
    if not search.settings:
        return f"In {search.search}, each of {subjects} found a best setting."
    # An interval that covers the whole range says nothing.
    values = [
        f"{format_estimate(s.mean, s.low, s.high)} for {s.parameter}"
        for s in search.settings
        if np.ptp(s.scale.to_positions([s.low, s.high])) < 1.999
    ]
    if not values:
        return f"The trials of {subjects} do not determine the group's ideal in {search.search}."
    return (
        f"Over {subjects}, the ideal setting in {search.search} is "
        f"{format_list(values, _MAX_NAMED)}."
    ) + " The other parameters are not determined." * (len(values) < len(search.settings))


def iter_threshold_parts(group: GroupThreshold) -> Iterator[Part]:
    yield Text(" ".join(_describe_threshold(group)))
    rows: list[IntervalRow] = [
        (row["subject"], row["threshold"], row["low90"], row["high90"])
        for row in group.rows
        if row["threshold"] is not None
    ]
    if rows:
        caption = "Each session's threshold with its 90% CI"
        if group.mean is not None and group.subject_count > 1:
            rows.append(("all subjects", group.mean, group.low, group.high))
            caption += ", and the group's with its 95% CI"
        draw = partial(draw_intervals, rows, group.parameter, group.scale.is_logarithmic)
        yield Plot(f"{group.parameter} thresholds", f"{caption}.", draw)
    if group.mean is not None:
        is_log = group.scale.is_logarithmic
        mean, sd = ("geometric mean", "SD (ratio)") if is_log else ("mean", "SD")
        cells = group.subject_count, group.mean, group.sd, group.low, group.high, group.median
        yield ReportTable(
            "The threshold, over subjects",
            ("subjects", mean, sd, *CI_COLUMNS, "median"),
            [to_quantities(cells)],
        )
    for start in range(0, min(len(group.functions), _MAX_PLOTTED_FUNCTIONS), _FUNCTIONS_PER_PLOT):
        functions = group.functions[start : start + _FUNCTIONS_PER_PLOT]
        yield Plot(
            f"{group.parameter} psychometric functions",
            "Each session's psychometric function. A dot's area shows its number of trials, the "
            "vertical line is the threshold, and the dashed line is chance.",
            partial(draw_psychometric_functions, functions, group.scale, group.parameter),
        )
    widths = {function.session: function.width for function in group.functions}
    keys = ("subject", "threshold", "low90", "high90")
    yield ReportTable(
        "Each session's threshold. The width is the SD of the psychometric function",
        ("subject", "threshold", *CI90_COLUMNS, "width", "note"),
        [
            to_quantities((*(row[key] for key in keys), widths.get(row["session"]), row["note"]))
            for row in group.rows
        ],
    )


def _describe_threshold(group: GroupThreshold) -> Iterator[str]:
    threshold = f"The threshold of {group.parameter} ({group.target_proportion:.1%} correct)"
    if group.mean is None:
        yield f"{threshold} could not be estimated for the group."
    else:
        estimate = format_estimate(group.mean, group.low, group.high)
        yield f"{threshold} is {estimate}, over {format_count(group.subject_count, 'subject')}."
    if group.censored_count:
        subjects = format_count(group.censored_count, "subject")
        treatment = "" if group.mean is None else ", and is treated as censored"
        yield f"For {subjects} it lies outside the range{treatment}."
    if group.retest_icc is not None:
        yield f"Between the first two visits, its ICC(2,1) is {group.retest_icc:z.2f}."
