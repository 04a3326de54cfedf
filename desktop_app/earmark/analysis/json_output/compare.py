"""The keys of `compare --json`."""

from earmark.analysis.evaluation.comparison import Comparison, ModelResult
from earmark.analysis.json_output.fields import JsonObject, select_fields


def serialize_comparisons(comparisons: list[Comparison], notes: list[str]) -> JsonObject:
    questions = {
        comparison.question: select_fields(comparison, "question", "baselines", rated="is_rated")
        | select_fields(comparison, subjects="subject_count", answers="answer_count")
        | {"models": [*map(_serialize_model, comparison.models)]}
        for comparison in comparisons
    }
    return {"questions": questions, "notes": notes}


def _serialize_model(model: ModelResult) -> JsonObject:
    keys = "error", "log_loss", "p"
    return {
        **select_fields(model, "name", *keys, "squared_error", unheard_error="held_out_item_error"),
        **select_fields(model, "bayes_factor", "bayes_p", "bayes_factors"),
        "curve": [
            select_fields(point, *keys, "tau", "precision", "ndcg")
            | select_fields(point, answers="answer_count", errors="subject_errors")
            for point in model.curve
        ],
    }
