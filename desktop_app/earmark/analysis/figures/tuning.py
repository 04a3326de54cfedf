"""The figures of the settings and processor curves that tuning searches found."""

import numpy as np
lazy from matplotlib.figure import Figure

from earmark.analysis.figures.axes import (
    GREY,
    MARKERS,
    add_legend,
    compute_figure_height,
    create_axes,
    draw_error_bars,
    format_label,
    label_rows,
)
from earmark.analysis.statistics.parameter_scale import ParameterScale
from earmark.analysis.statistics.searches import GroupSearch
from earmark.analysis.statistics.summaries import ResultRows, group_by_columns

_TICKS_HZ = (20, 50, 100, 200, 500, 1000, 2000, 5000, 10000, 20000)


def draw_group_setting(search: GroupSearch, figure: Figure) -> None:
    """Draw one row for each parameter. Unless all share a linear range, the axis is in percent."""
    settings = search.settings
    (axes,) = create_axes(figure, 0.3 + compute_figure_height(len(settings), 0.32))
    scale, *other_scales = {setting.scale for setting in settings}
    names = [setting.parameter for setting in settings]
    axis_label = "setting"
    if other_scales or scale.is_logarithmic:
        scale, axis_label = ParameterScale(0, 100, False), "position in the range (%)"
        names = [f"{s.parameter} ({s.scale.low:g} to {s.scale.high:g})" for s in settings]
    rows = group_by_columns(search.rows, "parameter")
    for index, setting in enumerate(settings):
        positions = setting.scale.to_positions([row["best"] for row in rows[setting.parameter,]])
        y, label = np.full(len(positions), index + 0.25), None if index else "subjects"
        axes.plot(scale.to_values(positions), y, "o", color=GREY, ms=3, alpha=0.6, label=label)
    mean, low, high = scale.to_values(
        [s.scale.to_positions([s.mean, s.low, s.high]) for s in settings]
    ).T
    draw_error_bars(axes, mean, low, high, np.arange(len(settings), dtype=float), 0, "group")
    label_rows(axes, names)
    axes.set(xlabel=axis_label, xlim=scale.to_values([-1.03, 1.03]))
    add_legend(figure, axes)


def draw_setting_curves(points: ResultRows, figure: Figure) -> None:
    """Draw the curve of each session's best setting."""
    (axes,) = create_axes(figure, 3.2)
    sessions = group_by_columns(points, "subject", "session")
    curves = [np.array([(row["x"], row["y"]) for row in rows]).T for rows in sessions.values()]
    is_labelled = len(curves) <= len(MARKERS)
    for index, ((subject, _), (x, y)) in enumerate(zip(sessions, curves, strict=True)):
        if is_labelled:
            axes.plot(x, y, color=f"C{index}", lw=1, label=format_label(subject))
        else:
            axes.plot(x, y, color=GREY, lw=0.6, alpha=0.7, label=None if index else "subjects")
    axes.set(xlabel=points[0]["x_name"], ylabel=points[0]["y_name"])
    if "Hz" in points[0]["x_name"]:
        axes.set_xscale("log")
        axes.set_xticks(_TICKS_HZ, [f"{f // 1000}k" if f >= 1000 else str(f) for f in _TICKS_HZ])
        axes.minorticks_off()
    axes.set_xlim(curves[0][0][0], curves[0][0][-1])
    axes.grid()
    add_legend(figure, axes, 7)
