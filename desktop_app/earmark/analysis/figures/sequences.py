"""Figures of predictability."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np
lazy from matplotlib.figure import Figure

from earmark.analysis.figures.axes import FIGURE_WIDTH, add_legend, create_axes, format_label
from earmark.analysis.sequences.bounds import Predictability
from earmark.analysis.sequences.entropy import GAP
from earmark.analysis.sequences.summary import StreamResult

MAX_TRACES = 4
_MAX_POINTS = 2_000
_MAX_INDIVIDUAL_CURVES = 60
_BOUNDS: dict[str, Callable[[Predictability], float | None]] = {
    "Fano upper bound": lambda bounds: bounds.upper_bound,
    "Markov lower bound": lambda bounds: bounds.markov,
    "from frequencies alone": lambda bounds: bounds.upper_bound_unordered,
    "chance": lambda bounds: bounds.upper_bound_random,
}


def draw_states(results: Sequence[StreamResult], figure: Figure) -> None:
    shown = results[:MAX_TRACES]
    figure.set_size_inches(FIGURE_WIDTH, 0.6 + 1.2 * len(shown))
    for (axes,), result in zip(figure.subplots(len(shown), squeeze=False), shown, strict=True):
        windows = result.windowed.windows[:_MAX_POINTS]
        values = result.windowed.values[:_MAX_POINTS]
        is_on = values != GAP
        _, first, state = np.unique(values[is_on], return_index=True, return_inverse=True)
        size = 6 if len(windows) < 200 else 2.5
        axes.plot(
            windows[is_on] - windows[0], first.argsort().argsort()[state], ".", ms=size, mew=0
        )
        axes.set_title(
            f"{format_label(result.sequence)}: {format_label(result.stream)}", loc="left"
        )
        axes.set_ylabel("state")
        axes.locator_params(axis="y", integer=True, nbins=4)
    axes.set_xlabel("time from the start, in windows or positions")


def draw_bounds(results: Sequence[StreamResult], figure: Figure) -> None:
    streams = _group_by_stream(results)
    grid = np.linspace(0, 1, 201)
    all_axes = create_axes(figure, 2.7, len(streams), sharex=True)
    for axes, (stream, stream_results) in zip(all_axes, streams.items(), strict=True):
        for index, (name, get_bound) in enumerate(_BOUNDS.items()):
            values = np.array([get_bound(result.bounds) for result in stream_results], dtype=float)
            values = values[~np.isnan(values)]
            if len(values):
                width = max(0.015, values.std() * len(values) ** -0.2)
                density = np.exp(-0.5 * ((grid[:, None] - values) / width) ** 2).mean(axis=1)
                axes.plot(grid, density / density.max(), color=f"C{index}", label=name)
        axes.set(
            xlabel="proportion of states predicted",
            xlim=(0, 1),
            yticks=[],
            title=format_label(stream),
        )
    all_axes[0].set_ylabel("density over sequences")
    add_legend(figure, all_axes[0])


def draw_windows(results: Sequence[StreamResult], figure: Figure) -> None:
    information, bound = create_axes(figure, 2.9, 2, sharex=True)
    for index, (stream, stream_results) in enumerate(_group_by_stream(results).items()):
        by_minutes = defaultdict(list)
        for count, result in enumerate(result for result in stream_results if result.curve):
            minutes, bits, upper = np.array(
                [(p.minutes, p.predictive_information, p.upper_bound) for p in result.curve]
            ).T
            scaled = np.maximum(bits, 0) / max(bits.max(), 1e-12)
            for length, *values in zip(minutes, scaled, upper, strict=True):
                by_minutes[length].append(values)
            if count < _MAX_INDIVIDUAL_CURVES:
                information.plot(minutes, scaled, color=f"C{index}", lw=0.5, alpha=0.3)
                bound.plot(minutes, upper, color=f"C{index}", lw=0.5, alpha=0.3)
        lengths = sorted(by_minutes)
        means = np.reshape([np.mean(by_minutes[length], axis=0) for length in lengths], (-1, 2))
        information.plot(lengths, means[:, 0], "o-", color=f"C{index}", label=format_label(stream))
        bound.plot(lengths, means[:, 1], "o-", color=f"C{index}")
    information.set_ylabel("predictive information (normalised)")
    bound.set_ylabel("Fano upper bound")
    for axes in (information, bound):
        axes.set(xscale="log", xlabel="window (min)")
        ticks = [1, 2, 5, 10, 20, 60]
        axes.set_xticks(ticks, map(str, ticks))
        axes.minorticks_off()
        axes.grid()
    add_legend(figure, information)


def _group_by_stream(results: Sequence[StreamResult]) -> dict[str, list[StreamResult]]:
    streams = defaultdict(list)
    for result in results:
        streams[result.stream].append(result)
    return dict(list(streams.items())[:MAX_TRACES])
