"""The keys of `predictability --json`."""

from earmark.analysis.json_output.fields import JsonObject, select_fields
from earmark.analysis.sequences.summary import PredictabilitySummary, StreamResult


def serialize_predictability(summary: PredictabilitySummary) -> JsonObject:
    return {
        "window_minutes": summary.window_minutes,
        "sequences": [*map(_serialize_stream, summary.streams)],
        "shared": [
            select_fields(pair, "sequence", "streams", "shared_information")
            for pair in summary.shared
        ],
    }


def _serialize_stream(result: StreamResult) -> JsonObject:
    bounds = result.bounds
    return {
        **select_fields(result, "sequence", "stream"),
        **select_fields(bounds, "length", gaps="gap_count", states="state_count"),
        **select_fields(bounds, "entropy_rate", "entropy_unordered", "entropy_random"),
        **select_fields(bounds, "upper_bound", "upper_bound_unordered", "upper_bound_random"),
        **select_fields(bounds, "predictive_information", "markov", "upper_bound_training"),
        "by_window": [
            select_fields(point, "minutes", "predictive_information", "upper_bound")
            for point in result.curve
        ],
    }
