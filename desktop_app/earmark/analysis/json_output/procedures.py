"""The keys of `fit --json` for the procedures that give no item scores."""

from earmark.analysis.json_output.fields import INTERVAL_KEYS, JsonObject, select_fields
from earmark.analysis.procedures import ProcedureResults
from earmark.analysis.statistics.adjustments import AdjustmentSummary
from earmark.analysis.statistics.detection import BlindCheck, DetectionTest
from earmark.analysis.statistics.proportions import GroupProportion
from earmark.analysis.statistics.thresholds import GroupThreshold, PsychometricFunction


def serialize_procedures(results: ProcedureResults) -> JsonObject:
    detections = *results.programme_detections, *results.subject_detections
    return {
        "detections": [*map(_serialize_detection, detections)],
        "overall_detections": [*map(_serialize_detection, results.overall_detections)],
        "group_settings": [
            select_fields(search, "search", "question", subjects="subject_count")
            | select_fields(setting, "parameter", *INTERVAL_KEYS)
            for search in results.searches
            for setting in search.settings
        ],
        "group_tournaments": [*map(_serialize_blind_check, results.blind_checks)],
        "group_thresholds": [*map(_serialize_threshold, results.thresholds)],
        "adjustments": [*map(_serialize_adjustments, results.adjustments)],
    }


def _serialize_proportion(proportion: GroupProportion, count_key: str) -> JsonObject:
    total = proportion.total
    fields = select_fields(proportion, "low", "high", "p", subjects="subject_count")
    return fields | {count_key: total.correct_count, "trials": total.trial_count}


def _serialize_detection(test: DetectionTest) -> JsonObject:
    return (
        select_fields(test, "question", "subject", "programme", "items", "p_holm")
        | _serialize_proportion(test.proportion, "right")
        | {"d_prime": test.proportion.total.d_prime}
    )


def _serialize_blind_check(check: BlindCheck) -> JsonObject:
    fields = select_fields(check, "search", "rival", "after", "p_holm", in_favour="in_favour_count")
    return fields | _serialize_proportion(check.proportion, "wins")


def _serialize_threshold(threshold: GroupThreshold) -> JsonObject:
    return {
        **select_fields(threshold, "step", "parameter", share_right="target_proportion"),
        **select_fields(threshold, subjects="subject_count", censored="censored_count"),
        **select_fields(threshold, *INTERVAL_KEYS, "sd", "median", "retest_icc"),
        "scale": "log" if threshold.scale.is_logarithmic else "linear",
        "psychometric_functions": [*map(_serialize_function, threshold.functions)],
    }


def _serialize_function(function: PsychometricFunction) -> JsonObject:
    keys = "subject", "session", "threshold", "width", "lapse_rate", "guess_rate"
    return select_fields(function, *keys) | {
        "values": function.values.tolist(),
        "trials": function.trial_counts.astype(int).tolist(),
        "right": function.correct_counts.astype(int).tolist(),
    }


def _serialize_adjustments(summary: AdjustmentSummary) -> JsonObject:
    keys = "step", "parameter", "within_subject_sd", "target", "constant_error"
    return {
        **select_fields(summary, *keys),
        **select_fields(summary.group, *INTERVAL_KEYS),
        "scale": "log" if summary.is_logarithmic else "linear",
        "subjects": {
            name: select_fields(estimate, *INTERVAL_KEYS)
            for name, estimate in summary.subjects.items()
        },
    }
