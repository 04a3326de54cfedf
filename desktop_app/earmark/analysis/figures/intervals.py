"""Forest plots of estimates with their confidence intervals."""

from collections.abc import Sequence

import numpy as np
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure

from earmark.analysis.figures.axes import (
    GREY,
    compute_figure_height,
    create_axes,
    draw_error_bars,
    label_rows,
    use_log_scale,
)

type IntervalRow = tuple[str, float, float | None, float | None]
"""A label, an estimate, and its lower and upper bounds if they are known."""


def _draw_rows(figure: Figure, rows: Sequence[IntervalRow], axis_label: str) -> Axes:
    (axes,) = create_axes(figure, compute_figure_height(len(rows)) - 0.3)
    value, low, high = np.array([row[1:] for row in rows], dtype=float).T
    low, high = np.fmin(low, value), np.fmax(high, value)
    draw_error_bars(axes, value, low, high, np.arange(len(rows), dtype=float), 0, "measured")
    label_rows(axes, [row[0] for row in rows])
    axes.set_xlabel(axis_label)
    return axes


def draw_intervals(
    rows: Sequence[IntervalRow], axis_label: str, is_logarithmic: bool, figure: Figure
) -> None:
    axes = _draw_rows(figure, rows, axis_label)
    if is_logarithmic:
        use_log_scale(axes)


def draw_proportions(rows: Sequence[IntervalRow], axis_label: str, figure: Figure) -> None:
    """The axis runs from 0 to 1, with a dashed line at one half."""
    axes = _draw_rows(figure, rows, axis_label)
    axes.axvline(0.5, color=GREY, ls="--", lw=0.9)
    axes.set_xlim(-0.02, 1.02)


def draw_equivalences(rows: Sequence[IntervalRow], margin: float, figure: Figure) -> None:
    axes = _draw_rows(figure, rows, "difference")
    axes.axvspan(-margin, margin, color="C2", alpha=0.14, lw=0)
