"""The top-level keys of `fit --json`."""

from dataclasses import asdict

from earmark.analysis.json_output.fields import JsonObject, select_fields
from earmark.analysis.json_output.procedures import serialize_procedures
from earmark.analysis.json_output.questions import serialize_question
from earmark.analysis.results import Results
from earmark.analysis.statistics.demographics import Demographics


def serialize_results(results: Results) -> JsonObject:
    dataset, screening = results.dataset, results.screening
    tables = dataset.result_tables
    return {
        "reading": dataset.reading and asdict(dataset.reading),
        "simulated": dataset.is_simulated,
        "questions": {q.question.name: serialize_question(q) for q in results.questions},
        "flags": [select_fields(flag, "subject", "rule", "reason") for flag in screening.flags],
        "screening": {
            subject: {"verdict": verdict, "log_bayes_factor": screening.evidence.get(subject)}
            for subject, verdict in screening.verdicts.items()
        },
        **serialize_procedures(results.procedures),
        **{name: tables.get(name, []) for name in ("settings", "tournaments", "thresholds")},
        "demographics": [*map(_serialize_demographics, results.demographics)],
        "notes": results.notes,
    }


def _serialize_demographics(summary: Demographics) -> JsonObject:
    numbers = {
        name: select_fields(values, "mean", "sd", n="count", lowest="minimum", highest="maximum")
        for name, values in summary.numbers.items()
    }
    fields = select_fields(summary, "group", "counts", subjects="subject_count")
    return fields | {"numbers": numbers}
