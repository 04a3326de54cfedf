"""The figure of psychometric functions with their data."""

from collections.abc import Sequence

import numpy as np
lazy from matplotlib.figure import Figure

from earmark.analysis.figures.axes import FIGURE_WIDTH, GREY, format_label, use_log_scale
from earmark.analysis.statistics.parameter_scale import ParameterScale
from earmark.analysis.statistics.thresholds import PsychometricFunction

_MAX_COLUMNS = 4
_BIN_COUNT = 16


def draw_psychometric_functions(
    functions: Sequence[PsychometricFunction], scale: ParameterScale, name: str, figure: Figure
) -> None:
    """Draw one panel for each function. A dot's area shows its number of trials."""
    column_count = min(len(functions), _MAX_COLUMNS)
    row_count = -(-len(functions) // column_count)
    figure.set_size_inches(FIGURE_WIDTH, max(0.6 + 1.35 * row_count, 2.4))
    for index, function in enumerate(functions):
        axes = figure.add_subplot(row_count, column_count, index + 1)
        positions = scale.to_positions(function.values)
        _, bins = np.unique_inverse(np.round(positions * _BIN_COUNT / 2))
        counts = np.bincount(bins, function.trial_counts)
        axes.axhline(function.guess_rate, color=GREY, ls="--", lw=0.7)
        if function.threshold is not None:
            axes.axvline(function.threshold, color="C1", lw=0.9)
        axes.plot(*function.curve, color="C0", lw=1.3)
        axes.scatter(
            scale.to_values(np.bincount(bins, positions * function.trial_counts) / counts),
            np.bincount(bins, function.correct_counts) / counts,
            200 * counts / counts.sum(),
            color="C0",
            alpha=0.55,
            lw=0,
            clip_on=False,
        )
        axes.set(xlim=(scale.low, scale.high), ylim=(-0.05, 1.08), yticks=[0, 0.5, 1])
        if scale.is_logarithmic:
            use_log_scale(axes)
        axes.set_title(format_label(function.subject), size="medium")
        axes.tick_params(labelleft=index % column_count == 0)
    figure.supxlabel(format_label(name), size="medium")
    figure.supylabel("proportion correct", size="medium")
