"""The document of `earmark predictability`."""

from functools import partial

from earmark.analysis.figures import sequences as figures
from earmark.analysis.report.document import (
    Caution,
    Cell,
    Document,
    Part,
    Plot,
    ReportTable,
    Section,
    Text,
)
from earmark.analysis.sequences.summary import PredictabilitySummary, StreamResult
from earmark.analysis.wording import format_count

_MIN_RELIABLE_LENGTH = 100  # symbols
_MAX_ROWS = 40


def build_predictability_document(title: str, summary: PredictabilitySummary) -> Document:
    streams = summary.streams
    parts: list[Part] = [
        Text(
            "Entropies are in bits per state. The upper bound estimates the best possible "
            "accuracy. The lower bound is the accuracy of a first-order Markov predictor."
        )
    ]
    if short_count := sum(result.bounds.length < _MIN_RELIABLE_LENGTH for result in streams):
        parts.append(
            Caution(
                f"{format_count(short_count, 'sequence has', 'sequences have')} fewer than "
                f"{_MIN_RELIABLE_LENGTH} states. Their entropy rates and bounds are imprecise."
            )
        )
    columns = ("length", "states", "entropy", "entropy rate", "information", "upper", "lower")
    is_long = len(streams) > _MAX_ROWS
    if is_long:
        names = dict.fromkeys(result.stream for result in streams)
        rows: list[list[Cell]] = [
            [name, *_average_cells([r for r in streams if r.stream == name])] for name in names
        ]
        caption = f"Means over {len(streams):,} sequences"
        parts.append(ReportTable(caption, ("stream", *columns), rows, digits=3))
    rows = [[result.sequence, result.stream, *_get_cells(result)] for result in streams]
    parts += [
        ReportTable("Each sequence", ("sequence", "stream", *columns), rows, is_long, 3),
        Plot(
            "states", "States, numbered as they first occur.", partial(figures.draw_states, streams)
        ),
        Plot("bounds", "The bounds over sequences.", partial(figures.draw_bounds, streams)),
    ]
    if any(result.curve for result in streams):
        caption = "Against the length of the window: each sequence, and their mean."
        parts.append(Plot("windows", caption, partial(figures.draw_windows, streams)))
    if summary.shared:
        shared = [
            (pair.sequence, *pair.streams, pair.shared_information) for pair in summary.shared
        ]
        caption = "Mutual information of two streams, divided by the larger of their entropies"
        parts.append(
            ReportTable(caption, ("sequence", "stream", "with", "shared"), shared, digits=3)
        )
    minutes = summary.window_minutes
    subtitle = (
        f"In windows of {minutes:g} minutes" if minutes else "One state for each position or time"
    )
    return Document(title, subtitle, [Section("Predictability", parts)])


def _get_cells(result: StreamResult) -> list[float | None]:
    bounds = result.bounds
    return [
        bounds.length,
        bounds.state_count,
        bounds.entropy_unordered,
        bounds.entropy_rate,
        bounds.predictive_information,
        bounds.upper_bound,
        bounds.markov,
    ]


def _average_cells(results: list[StreamResult]) -> list[float | None]:
    columns = (
        [c for c in column if c is not None]
        for column in zip(*map(_get_cells, results), strict=True)
    )
    return [sum(column) / len(column) if column else None for column in columns]
