"""Axes helpers shared by the figures. matplotlib is imported on first use."""

from collections.abc import Sequence
from typing import Any

import numpy as np
lazy from matplotlib import colormaps
lazy from matplotlib.axes import Axes
lazy from matplotlib.colors import ListedColormap, to_rgb
lazy from matplotlib.figure import Figure
lazy from matplotlib.image import AxesImage
lazy from matplotlib.ticker import LogLocator

from earmark.analysis.wording import format_item
from earmark.model.arrays import Bools, Floats

FIGURE_WIDTH = 6.8
"""In inches: the width of two journal columns."""

MAX_LABELS = 60
GREY = "#8a94a0"  # legible on dark and light backgrounds
MARKERS = "osD^vP"
_MAX_LABEL_LENGTH = 32
_MAX_ANNOTATED_SIZE = 16  # rows or columns of a heat map


def create_axes(figure: Figure, height: float, count: int = 1, **options: Any) -> list[Axes]:
    figure.set_size_inches(FIGURE_WIDTH, height)
    return list(figure.subplots(1, count, squeeze=False, **options)[0])


def format_label(name: str) -> str:
    """Return `name` for display, elided in the middle because ids often differ at the ends."""
    name = "".join(char if char.isprintable() else " " for char in format_item(name))
    half = _MAX_LABEL_LENGTH // 2
    return name if len(name) <= _MAX_LABEL_LENGTH else f"{name[: half - 1]}…{name[-half:]}"


def compute_figure_height(count: int, row_height: float = 0.2) -> float:
    return 1.0 + row_height * count if count <= MAX_LABELS else 4.0


def label_rows(axes: Axes, names: Sequence[str]) -> None:
    """Label the rows from the top with `names`, or with ranks above `MAX_LABELS` rows."""
    if len(names) <= MAX_LABELS:
        labels = (" − ".join(map(format_label, name.split(" − ", 1))) for name in names)
        axes.set_yticks(range(len(names)), list(labels))
        axes.tick_params(axis="y", length=0)
    else:
        axes.set_ylabel("rank")
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x")


def draw_error_bars(
    axes: Axes, mean: Floats, low: Floats, high: Floats, rows: Floats, series: int, name: str
) -> None:
    colour, dense = f"C{series}", len(rows) > MAX_LABELS
    axes.hlines(rows, low, high, colour, lw=0.3 if dense else 1.3, alpha=0.5 if dense else 1)
    marker = MARKERS[series % len(MARKERS)]
    axes.plot(mean, rows, marker, color=colour, ms=1 if dense else 4.5, label=format_label(name))


def use_log_scale(axes: Axes) -> None:
    """Make the x axis logarithmic, with plain numbers at 1, 2 and 5 times each power of ten."""
    axes.set_xscale("log")
    low, high = axes.get_xlim()
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high / low < 50 else (1,)))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.minorticks_off()


def add_legend(figure: Figure, axes: Axes, column_count: int = 4) -> None:
    # Pass labels explicitly: matplotlib skips any that start with an underscore.
    lines = [line for line in axes.get_lines() if not str(line.get_label()).startswith("_child")]
    names = [str(line.get_label()) for line in lines]
    if len(names) > 1:
        figure.legend(lines, names, loc="outside upper center", ncols=column_count)


def draw_heat_map(
    figure: Figure,
    values: Floats,
    rows: Sequence[str],
    columns: Sequence[str],
    colorbar_label: str,
    limits: tuple[float, float],
    marks: Bools | None = None,
) -> None:
    """Draw `values`, with an asterisk where `marks` is true. A small map has them as text too."""
    (axes,) = create_axes(figure, min(1.3 + 0.17 * len(rows), 5.0))
    # Zero is closest to the background colour, but distinguishable from an empty cell.
    low, high = (0.85, 0.1) if np.mean(to_rgb(figure.get_facecolor())) < 0.5 else (0.12, 1)
    blues = ListedColormap(colormaps["Blues"](np.linspace(low, high, 256)))
    colormap = "RdBu" if limits[0] < 0 else blues
    has_text = max(values.shape) <= _MAX_ANNOTATED_SIZE
    image = axes.imshow(values, colormap, vmin=limits[0], vmax=limits[1], interpolation="none")
    if has_text:
        axes.set_aspect("auto")
        _annotate_cells(
            axes, image, values, np.zeros(values.shape, bool) if marks is None else marks
        )
    elif marks is not None:
        axes.plot(*np.nonzero(marks)[::-1], "*", color="white", mec="black", mew=0.2, ms=7)
    font_size = min(8.0, 260 / max(len(rows), len(columns)))
    axes.set(xticks=[], yticks=[])
    # Use text artists: a tick costs five artists, and an axis can have sixty labels.
    for row, name in enumerate(rows if len(rows) <= MAX_LABELS else ()):
        transform = axes.get_yaxis_transform()
        axes.text(
            -0.015,
            row,
            format_label(name),
            transform=transform,
            ha="right",
            va="center",
            size=font_size,
        )
    is_crowded = len(columns) * max(map(len, columns)) > (60 if has_text else 40)
    rotation = (35 if has_text else 90) * is_crowded
    for column, name in enumerate(columns if len(columns) <= MAX_LABELS else ()):
        transform = axes.get_xaxis_transform()
        axes.text(
            column,
            -0.025,
            format_label(name),
            transform=transform,
            ha="right" if rotation else "center",
            va="center" if rotation else "top",
            size=font_size,
            rotation=rotation,
            rotation_mode="anchor",
        )
    axes.spines[:].set_visible(False)
    figure.set_layout_engine("compressed")
    colorbar = figure.colorbar(image, label=colorbar_label, shrink=0.8, aspect=25)
    colorbar.ax.spines[:].set_visible(False)


def _annotate_cells(axes: Axes, image: AxesImage, values: Floats, marks: Bools) -> None:
    largest = np.abs(np.nan_to_num(values)).max()
    digits = 0 if largest >= 20 else 1 if largest >= 2 or values.shape[1] > 12 else 2
    is_dark = np.asarray(image.to_rgba(values))[..., :3] @ [0.3, 0.6, 0.1] < 0.5
    for row, column in np.argwhere(np.isfinite(values)):
        text = f"{values[row, column]:z.{digits}f}{'*' * int(marks[row, column])}"
        colour = "white" if is_dark[row, column] else "black"
        axes.text(column, row, text, color=colour, ha="center", va="center", size=6.5)
