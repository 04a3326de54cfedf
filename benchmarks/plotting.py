"""Figures for the docs."""

from contextlib import contextmanager
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#555555")

_OUTPUT_DIRECTORY = Path(__file__).resolve().parents[1] / "docs" / "benchmarks" / "plots"
_STYLE = {
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": matplotlib.cycler(color=COLOURS),
    "legend.frameon": False,
    "lines.markersize": 4,
}


@contextmanager
def create_subplots(name, column_count, **subplot_options):
    """Yield a row of axes, then save the figure as `name`.png."""
    with matplotlib.rc_context(_STYLE):
        figure = Figure(figsize=(10, 3.4), layout="constrained")
        yield figure.subplots(1, column_count, **subplot_options)
        _OUTPUT_DIRECTORY.mkdir(exist_ok=True)
        figure.savefig(_OUTPUT_DIRECTORY / f"{name}.png", dpi=110)


def set_log_x_axis(axes, ticks, label):
    axes.set_xscale("log")
    axes.minorticks_off()
    axes.set_xticks(ticks, map(str, ticks))
    axes.set_xlabel(label)
