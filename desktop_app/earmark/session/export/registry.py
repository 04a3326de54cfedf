"""The exporter of each step kind."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from earmark.session.export.form_steps import (
    build_audiogram_rows,
    build_consent_rows,
    build_level_rows,
    build_questionnaire_rows,
    build_sides_rows,
)
from earmark.session.export.item_steps import (
    build_best_worst_rows,
    build_compare_rows,
    build_embedding_rows,
    build_grade_rows,
    build_pick_rows,
    build_rank_rows,
    build_rate_rows,
    build_triad_rows,
)
from earmark.session.export.processor_steps import (
    build_adjustment_rows,
    build_best_setting_rows,
    build_threshold_rows,
    build_tournament_rows,
    build_tune_rows,
)
from earmark.session.export.reference_steps import (
    build_abx_rows,
    build_bs1116_rows,
    build_mushra_rows,
    iter_slider_score_jobs,
)
from earmark.session.export.rows import Row
from earmark.session.export.scores import ScoreJob, build_prediction_rows, iter_score_jobs
from earmark.session.log.record import SessionRecord, StepRecord
lazy from earmark.session.export.take_home import write_take_home

type RowBuilder = Callable[[StepRecord[Any]], Iterable[Row]]


@dataclass(frozen=True)
class StepExporter:
    """The functions that export one step kind from a session's log."""

    build_rows: RowBuilder = lambda record: ()
    iter_score_jobs: Callable[[StepRecord[Any]], Iterable[ScoreJob]] = lambda record: ()
    build_model_rows: RowBuilder = lambda record: ()  # may be slow; called only for `model_tables`
    model_tables: tuple[str, ...] = ("predictions",)
    # Takes (record, step index, output directory); yields a note per file that it cannot write.
    write_files: Callable[[SessionRecord, int, Path], Iterable[str]] | None = None


STEP_EXPORTERS = {
    "abx": StepExporter(build_abx_rows),
    "adjust": StepExporter(build_adjustment_rows),
    "audiogram": StepExporter(build_audiogram_rows),
    "best_worst": StepExporter(build_best_worst_rows, iter_score_jobs, build_prediction_rows),
    "bs1116": StepExporter(build_bs1116_rows, iter_slider_score_jobs),
    "compare": StepExporter(build_compare_rows, iter_score_jobs, build_prediction_rows),
    "consent": StepExporter(build_consent_rows),
    "familiarise": StepExporter(),
    "grade": StepExporter(build_grade_rows, iter_score_jobs, build_prediction_rows),
    "instructions": StepExporter(),
    "level": StepExporter(build_level_rows),
    "mushra": StepExporter(build_mushra_rows, iter_slider_score_jobs),
    "odd": StepExporter(
        build_triad_rows, build_model_rows=build_embedding_rows, model_tables=("likeness",)
    ),
    "pick": StepExporter(build_pick_rows, iter_score_jobs, build_prediction_rows),
    "questionnaire": StepExporter(build_questionnaire_rows),
    "rank": StepExporter(build_rank_rows, iter_score_jobs, build_prediction_rows),
    "rate": StepExporter(build_rate_rows, iter_score_jobs, build_prediction_rows),
    "rest": StepExporter(),
    "sides": StepExporter(build_sides_rows),
    "threshold": StepExporter(build_threshold_rows),
    "tournament": StepExporter(build_tournament_rows),
    "tune": StepExporter(
        build_tune_rows,
        build_model_rows=build_best_setting_rows,
        model_tables=("settings", "curves"),
        write_files=lambda *arguments: write_take_home(*arguments),  # defers the import
    ),
}
