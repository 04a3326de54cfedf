"""The complete export: the sessions' tables, and the panel's scores as `earmark fit` gives them."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

from earmark.analysis.data.dataset import Dataset
from earmark.analysis.parallel import run_in_parallel
from earmark.analysis.reading.source import build_dataset_from_export_rows
from earmark.analysis.settings import FitSettings
from earmark.analysis.statistics.group import fit_scores
from earmark.errors import EarmarkError
from earmark.progress import Progress, ignore_progress
from earmark.session.export.rows import Cells
from earmark.session.export.tables import Tables, build_score_rows, build_tables
from earmark.session.export.writer import ExportResult, write_export
from earmark.session.log.record import SessionRecord


def export_results(
    source: Path,
    output_directory: Path,
    progress: Progress | None = None,
    *,
    webmushra: bool = False,
    study_id: str | None = None,
) -> ExportResult:
    """Do what `write_export` does, and write `panel_scores.csv` too."""
    notes, progress = [], progress or ignore_progress

    def build_panel_rows(tables: Tables) -> list[Cells]:
        try:
            return list(_iter_score_rows(build_dataset_from_export_rows(source, tables)))
        except EarmarkError as error:  # the answers must be exported even if they cannot be fitted
            notes.append(f"panel_scores.csv was not written. {error}")
            return []

    def build_all_tables(records: Sequence[SessionRecord]) -> Tables:
        tables = build_tables(records, with_scores=False, progress=progress)
        # The panel is fitted while worker processes start and fit the subjects.
        with ThreadPoolExecutor(1) as executor:
            panel_fit = executor.submit(build_panel_rows, tables)
            scores = build_score_rows(records, partial(run_in_parallel, progress=progress))
        panel_rows = panel_fit.result()
        return tables | {"scores": scores} | ({"panel_scores": panel_rows} if panel_rows else {})

    result = write_export(
        source,
        output_directory,
        progress,
        webmushra=webmushra,
        study_id=study_id,
        build_all_tables=build_all_tables,
    )
    return replace(result, notes=result.notes + notes)


def _iter_score_rows(dataset: Dataset) -> Iterator[Cells]:
    settings = FitSettings()
    for question in dataset.questions:
        question_cells = {
            "unit": question.scale.unit if question.scale else settings.unit,
            "subjects": len(question.get_subject_codes()),
            "simulated": dataset.is_simulated,
        }
        for item, values in fit_scores(question, settings).estimate.tabulate_scores().items():
            rounded = (round(value, 5) for value in values)
            scores = dict(zip(("mean", "sd", "low95", "high95"), rounded, strict=True))
            yield {"question": question.name, "item": item} | scores | question_cells
