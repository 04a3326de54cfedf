"""Figures of a panel's scores."""

from collections.abc import Mapping, Sequence

import numpy as np
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure

from earmark.analysis.data.answers import Question
from earmark.analysis.figures.axes import (
    GREY,
    MARKERS,
    MAX_LABELS,
    add_legend,
    compute_figure_height,
    create_axes,
    draw_error_bars,
    draw_heat_map,
    format_label,
    label_rows,
)
from earmark.analysis.statistics.agreement import SubjectAgreement
from earmark.analysis.statistics.estimate import SIGNIFICANCE_LEVEL, Difference, Estimate
from earmark.model.arrays import Floats

_MUSHRA_BANDS = ("bad", "poor", "fair", "good", "excellent")
_MAX_DOTS = 3_000


def draw_scores(
    series: Mapping[str, Estimate],
    order: Sequence[str],
    subject_scores: Floats,
    unit: str,
    figure: Figure,
) -> None:
    """Draw each series' CIs over `subject_scores`: shape (subjects, items), in `order`."""
    (axes,) = create_axes(figure, compute_figure_height(len(order), 0.14 + 0.06 * len(series)))
    if len(subject_scores) > 1 and subject_scores.size <= _MAX_DOTS and len(order) <= MAX_LABELS:
        rows = np.arange(len(order)) + np.linspace(-0.2, 0.2, len(subject_scores))[:, None]
        axes.plot(
            subject_scores.ravel(),
            rows.ravel(),
            ".",
            color=GREY,
            alpha=0.45,
            mew=0,
            label="individual subjects",
        )
    _draw_series(axes, series, order)
    axes.set_xlabel(unit)
    add_legend(figure, axes)


def draw_lettered_scores(
    estimate: Estimate, order: Sequence[str], letters: Sequence[str], unit: str, figure: Figure
) -> None:
    """Draw the CIs in `order`, with each row's `letters`, if any, in the right margin."""
    (axes,) = create_axes(figure, compute_figure_height(len(order)) - 0.3)
    _draw_series(axes, {"all subjects": estimate}, order)
    for row, text in enumerate(letters):
        axes.text(1.015, row, text, transform=axes.get_yaxis_transform(), va="center")
    if np.isfinite(span := np.ptp(estimate.bounds)) and estimate.bounds[0] >= 0:
        axes.set_xlim(estimate.bounds + span * np.array([-0.02, 0.02]))
    axes.set_xlabel(unit)


def _draw_series(axes: Axes, series: Mapping[str, Estimate], order: Sequence[str]) -> None:
    row_of = {item: position for position, item in enumerate(order)}
    for index, (name, estimate) in enumerate(series.items()):
        shift = 0.7 * (index - (len(series) - 1) / 2) / len(series)
        rows = np.array([row_of[item] for item in estimate.items]) + shift
        low, high = estimate.interval
        draw_error_bars(axes, estimate.mean, low, high, rows, index, name)
    label_rows(axes, order)


def draw_ratings(
    series: Mapping[str, Estimate],
    order: Sequence[str],
    question: Question,
    is_mushra: bool,
    figure: Figure,
) -> None:
    means, boxes = create_axes(
        figure, compute_figure_height(len(order), 0.26) + 0.2, 2, sharex=True, sharey=True
    )
    ratings = question.ratings
    artists = boxes.boxplot(
        [ratings.value[ratings.item == question.items.index(item)] for item in order],
        positions=np.arange(len(order)),
        orientation="horizontal",
        widths=0.55,
        manage_ticks=False,
        flierprops={"marker": ".", "markeredgewidth": 0, "markerfacecolor": GREY},
        medianprops={"color": "C0", "linewidth": 1.8},
    )
    for line in (*artists["boxes"], *artists["whiskers"], *artists["caps"]):
        line.set(color=GREY, linewidth=0.9)
    label_rows(boxes, order)
    _draw_series(means, series, order)
    for axes, name in ((means, "mean rating and 95% CI"), (boxes, "all ratings")):
        axes.set_xlabel(name)
        if is_mushra:
            axes.set(xlim=(-3, 103), xticks=range(0, 101, 20))
            for band, word in enumerate(_MUSHRA_BANDS):
                transform = axes.get_xaxis_transform()
                axes.text(10 + 20 * band, 1.01, word, transform=transform, ha="center", size=7)
    add_legend(figure, means)


def draw_programmes(
    programmes: Mapping[str, Estimate], order: Sequence[str], unit: str, figure: Figure
) -> None:
    programmes = dict(sorted(programmes.items()))
    if len(programmes) <= len(MARKERS):
        draw_scores(programmes, order, np.zeros((0, 0)), unit, figure)
        return
    values = np.full((len(order), len(programmes)), np.nan)
    row_of = {item: position for position, item in enumerate(order)}
    for column, estimate in enumerate(programmes.values()):
        values[[row_of[item] for item in estimate.items], column] = estimate.mean
    limit = float(np.nanmax(np.abs(values))) or 1.0
    limits = (-limit if np.nanmin(values) < 0 else 0, limit)
    draw_heat_map(figure, values, order, list(programmes), "score", limits)


def draw_differences(
    differences: Sequence[Difference], order: Sequence[str], figure: Figure
) -> None:
    row_of = {item: position for position, item in enumerate(order)}
    values = np.full((len(order) - 1,) * 2, np.nan)
    is_significant = np.zeros(values.shape, bool)
    for difference in differences:
        cell = row_of[difference.better], row_of[difference.worse] - 1
        values[cell] = difference.difference
        is_significant[cell] = difference.p_holm < SIGNIFICANCE_LEVEL
    limits = 0, float(np.nanmax(values)) or 1.0
    draw_heat_map(figure, values, order[:-1], order[1:], "row minus column", limits, is_significant)


def draw_agreement(agreement: SubjectAgreement, figure: Figure) -> None:
    draw_heat_map(
        figure, agreement.tau, agreement.subjects, agreement.subjects, "Kendall's tau", (-1, 1)
    )


def draw_similarity(items: Sequence[str], similarity: Floats, figure: Figure) -> None:
    draw_heat_map(figure, similarity, items, items, "similarity (proportion of triads)", (0, 1))


def draw_valence_arousal(
    items: Sequence[str],
    group: Floats,
    radii: Floats,
    subject_scores: Floats | None,
    figure: Figure,
) -> None:
    """`group` and the ellipses' `radii` have shape (items, 2): valence, arousal.

    `subject_scores` has shape (subjects, items, 2). With zero radii, lines join them to `group`.
    """
    (axes,) = create_axes(figure, 5.2)
    angles = np.linspace(0, 2 * np.pi, 64)
    # The more the ellipses overlap, the fainter they are, so that the points stay legible.
    coverage = np.pi * radii.prod(axis=1).sum() / max(np.ptp(group, axis=0).prod(), 1e-9)
    alpha = np.clip(0.6 / max(coverage, 1e-9), 0.25, 0.6)
    for index, (centre, radius) in enumerate(zip(group, radii, strict=True)):
        colour = f"C{index}"
        if len(items) <= MAX_LABELS and radius.any():
            ellipse = centre[:, None] + radius[:, None] * [np.cos(angles), np.sin(angles)]
            axes.plot(*ellipse, color=colour, lw=0.6, alpha=alpha)
            axes.fill(*ellipse, color=colour, lw=0, alpha=0.06 * (coverage < 1))
        elif len(items) <= MAX_LABELS and subject_scores is not None:
            ends = np.broadcast_arrays(centre, subject_scores[:, index])
            axes.plot(*np.transpose(ends, (2, 0, 1)), color=colour, lw=0.6, alpha=0.55)
        if subject_scores is not None and subject_scores.size <= 2 * _MAX_DOTS:
            axes.plot(*subject_scores[:, index].T, ".", color=colour, alpha=0.5, mew=0)
        axes.plot(*centre, "o", color=colour, ms=5.5, zorder=3)
    axes.axhline(group[:, 1].mean(), color=GREY, lw=0.5)
    axes.axvline(group[:, 0].mean(), color=GREY, lw=0.5)
    axes.set(xlabel="valence", ylabel="arousal")
    axes.margins(0.08)
    if len(items) <= MAX_LABELS:
        _label_points(axes, [format_label(item) for item in items], group)


def _label_points(axes: Axes, names: Sequence[str], positions: Floats) -> None:
    """Put each name at the offset with the least overlap. Sizes are approximate, in points."""
    low, high = np.transpose([axes.get_xlim(), axes.get_ylim()])
    points = (positions - low) / (high - low) * (440, 340)
    occupied = [(*point, 5.0, 5.0) for point in points]  # centres, widths and heights
    for name, position, point in zip(names, positions, points, strict=True):
        size = np.array([4.1 * len(name), 8.0])
        offsets = [(side * (size[0] / 2 + 5), up) for up in (0, 8, -8, 16, -16) for side in (1, -1)]
        boxes = np.array(occupied)
        distance = np.abs(point + np.array(offsets)[:, None] - boxes[:, :2])
        overlap = np.maximum((size + boxes[:, 2:]) / 2 - distance, 0).prod(axis=2).sum(axis=1)
        x, y = offsets[overlap.argmin()]
        occupied.append((*(point + np.array([x, y])), *size))
        axes.annotate(
            name,
            tuple(position),
            (np.sign(x) * 5, y),
            textcoords="offset points",
            ha="left" if x > 0 else "right",
            va="center",
            size=7,
            bbox={"facecolor": axes.get_facecolor(), "alpha": 0.6, "lw": 0, "pad": 0.3},
            zorder=2.5,
        )
