"""The report on a study's results."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from earmark.analysis.evaluation.comparison import compute_report_curve
from earmark.analysis.figures.curves import draw_learning_curves
from earmark.analysis.report.document import Caution, Document, Heading, Part, Plot, Section, Text
from earmark.analysis.report.emotion_map import iter_map_section
from earmark.analysis.report.findings import build_summary_plot, iter_findings
from earmark.analysis.report.group_model import tabulate_demographics
from earmark.analysis.report.methods import describe_methods
from earmark.analysis.report.procedures import iter_procedure_sections
from earmark.analysis.report.questions import iter_question_parts
from earmark.analysis.report.screening import iter_screening_parts
from earmark.analysis.report.subjects import tabulate_subject_scores
from earmark.analysis.report.table_reading import iter_reading_section
from earmark.analysis.results import QuestionResult, Results
from earmark.analysis.wording import format_count
from earmark.progress import Progress, ignore_progress, track_progress


def build_fit_summary(results: Results) -> Document:
    """Return what `earmark fit` prints."""
    procedures = [*iter_procedure_sections(results.dataset, results.procedures)]
    overview = _build_overview(results, procedures, results.notes, None)
    sections = [*iter_reading_section(results.dataset), overview]
    for result in results.questions:
        parts = [*iter_question_parts(result)]
        if results.settings.subjects == "all" and result.subjects:
            parts.append(tabulate_subject_scores(result, detail=False))
        sections.append(Section(result.question.name, parts))
    return _build_document(results, [*sections, *procedures])


def build_report(results: Results, progress: Progress = ignore_progress) -> Document:
    maps = [*iter_map_section(results.questions)]
    procedures = [*iter_procedure_sections(results.dataset, results.procedures)]
    questions = [
        Section(
            _get_section_title(results, result),
            [*iter_question_parts(result), *_iter_curve_parts(result)],
        )
        for result in track_progress(results.questions, progress)
    ]
    plots = [
        *(plot for section in maps for plot in section.list_plots()),
        *(build_summary_plot(r) for r in results.questions[:1] if len(r.question.items) > 1),
        *(plot for section in procedures for plot in section.list_plots()),
    ]
    main_plot = next(iter(plots), None)
    overview = _build_overview(results, procedures, [" ".join(results.notes)], main_plot)
    moved_ids = set(map(id, overview.parts))  # these parts are not repeated in their sections
    sections = [
        Section(section.title, [part for part in section.parts if id(part) not in moved_ids])
        for section in (*maps, *questions, *procedures)
    ]
    return _build_document(
        results,
        [
            overview,
            *sections,
            Section("Methods", [*map(Text, describe_methods(results))]),
            *iter_reading_section(results.dataset, with_options=False),
        ],
    )


def _get_section_title(results: Results, result: QuestionResult) -> str:
    reading = results.dataset.reading
    is_unnamed = reading and len(results.questions) == 1 and "question" not in reading.columns
    return "Ratings" if is_unnamed and result.question.is_rated else result.question.name


def _iter_curve_parts(result: QuestionResult) -> Iterator[Part]:
    if curve := compute_report_curve(result.question):
        caption = (
            f"Cross-validated learning curve, averaged over "
            f"{format_count(curve.subject_count, 'subject')}, with the interquartile range shaded."
        )
        if result.question.is_adaptive:
            caption += " Adaptive trials are chosen to be hard, which raises the error."
        yield Heading("Learning curve")
        name = f"{result.question.name} learning curve"
        yield Plot(name, caption, partial(draw_learning_curves, curve))


def _build_overview(
    results: Results, procedures: Sequence[Section], notes: Iterable[str], main_plot: Plot | None
) -> Section:
    parts = [
        *iter_findings(results.questions),
        *(section.parts[0] for section in procedures),
        *filter(None, [main_plot]),
        *map(Caution, filter(None, notes)),
        *iter_screening_parts(results.screening, results.settings.exclude_flagged),
        *tabulate_demographics(results.demographics),
    ]
    return Section("Overview", parts)


def _build_document(results: Results, sections: Iterable[Section]) -> Document:
    dataset = results.dataset
    source_name = dataset.source.resolve().name
    subtitle = f"Read from {source_name}"
    if dataset.subjects != ("",):
        subjects = format_count(len(dataset.list_active_subjects()), "subject")
        subtitle = f"{subjects}, read from {source_name}"
    title = f"{dataset.title} (simulated)" if dataset.is_simulated else dataset.title
    return Document(title, subtitle, [section for section in sections if section.parts])
