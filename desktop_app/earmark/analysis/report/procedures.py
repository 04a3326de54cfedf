"""The report's sections on the procedures that give no scale of scores."""

from collections.abc import Iterator

from earmark.analysis.data.dataset import Dataset
from earmark.analysis.procedures import ProcedureResults
from earmark.analysis.report.adjustments import iter_adjustment_parts
from earmark.analysis.report.discrimination import iter_blind_check_parts, iter_discrimination_parts
from earmark.analysis.report.document import Section
from earmark.analysis.report.odd_one_out import iter_triad_parts
from earmark.analysis.report.tuning import iter_search_parts, iter_threshold_parts
from earmark.analysis.statistics.summaries import group_by_columns


def iter_procedure_sections(dataset: Dataset, results: ProcedureResults) -> Iterator[Section]:
    """Each section starts with its finding as a `Text`. Its first `Plot` is its main figure."""
    tables = dataset.result_tables
    if results.overall_detections:
        yield Section("Discrimination", [*iter_discrimination_parts(results)])
    curves = group_by_columns(tables.get("curves", ()), "search", "question")
    for search in results.searches:
        parts = iter_search_parts(search, curves.get((search.search, search.question), ()))
        yield Section(f"Best settings: {search.search}, {search.question}", [*parts])
    if results.blind_checks:
        yield Section("Tournament", [*iter_blind_check_parts(results.blind_checks)])
    for group in results.thresholds:
        title = f"Threshold: {group.parameter} (step {group.step})"
        yield Section(title, [*iter_threshold_parts(group)])
    for summary in results.adjustments:
        title = f"Adjustment: {summary.parameter} (step {summary.step})"
        yield Section(title, [*iter_adjustment_parts(summary)])
    for (question,), rows in group_by_columns(tables.get("triads", ()), "question").items():
        yield Section(f"Odd one out: {question}", [*iter_triad_parts(question, rows)])
