"""Converts session records to tidy tables, using nothing but their logs."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, starmap
from typing import Any

from earmark.progress import Progress, ignore_progress
from earmark.session.export.rows import Cells, Row
from earmark.session.export.scores import fit_score_cells
from earmark.session.log.record import SessionRecord, StepRecord
lazy from earmark.session.export.registry import STEP_EXPORTERS

type Tables = dict[str, list[Cells]]
"""The rows of each table, by its file name without `.csv`."""

_SESSION_COLUMNS = ("study", "subject", "session", "simulated", "finished")
_STEP_COLUMNS = (*_SESSION_COLUMNS, "step", "kind", "question", "programme")
DESIGN_COLUMNS = ("visit", "group", "booth")  # last, so that other columns keep their positions

# These tables are written even if empty, so that users' scripts always find them.
REQUIRED_COLUMNS = {
    "answers": (*_STEP_COLUMNS, "trial", "role", "a", "b", "winner"),
    "scores": (*_STEP_COLUMNS, "item", "mean", "sd"),
    "subjects": _SESSION_COLUMNS,
}


def build_tables(
    records: Sequence[SessionRecord],
    *,
    only: Collection[str] | None = None,
    with_scores: bool = True,
    progress: Progress = ignore_progress,
) -> Tables:
    """Return the rows of each exported table by name, or of only the tables in `only`.

    Without `with_scores`, the table `scores` is left empty, for `build_score_rows` to fill.
    """
    rows_by_table: Tables = {name: [] for name in only or REQUIRED_COLUMNS}
    for done, record in enumerate(records, 1):
        for name, cells in _iter_session_rows(record, only):
            if only is None or name in only:
                rows_by_table.setdefault(name, []).append(cells)
        progress(done, len(records))
    if with_scores and "scores" in rows_by_table:
        rows_by_table["scores"] = build_score_rows(records)
    return rows_by_table


def build_score_rows(
    records: Sequence[SessionRecord],
    run_jobs: Callable[..., Iterable[list[Cells]]] = starmap,
) -> list[Cells]:
    """Return the table `scores`. `run_jobs` takes the arguments of `starmap`."""
    jobs = [
        (columns, job)
        for record in records
        for step, columns in _iter_steps(record)
        for job in STEP_EXPORTERS[step.step.kind].iter_score_jobs(step)
    ]
    results = run_jobs(fit_score_cells, [(job,) for _, job in jobs])
    return [
        columns.add_to(cells)
        for (columns, _), rows in zip(jobs, results, strict=True)
        for cells in rows
    ]


@dataclass(frozen=True)
class _SharedColumns:
    """The cells that all rows of a session or a step share, and the names under which it pools."""

    leading_cells: Cells
    trailing_cells: Cells
    names_by_column: Mapping[str, Mapping[str, str]]

    def add_to(self, cells: Cells) -> Cells:
        row = {**self.leading_cells, **cells, **self.trailing_cells}
        for column, names in self.names_by_column.items():
            if row.get(column) in names:
                row[column] = names[row[column]]
        return row


def _build_session_columns(record: SessionRecord) -> _SharedColumns:
    header = record.header
    simulated, finished = header.mode == "simulated", record.ending == "finished"
    values = header.title, header.subject, header.session, simulated, finished
    booths = filter(None, _list_equipment_values(record, "computer"))
    design_values = header.visit, header.group, " > ".join(booths)
    return _SharedColumns(
        dict(zip(_SESSION_COLUMNS, values, strict=True)),
        dict(zip(DESIGN_COLUMNS, design_values, strict=True)),
        {},
    )


def _iter_steps(record: SessionRecord) -> Iterator[tuple[StepRecord[Any], _SharedColumns]]:
    session = _build_session_columns(record)
    for index in record.header.step_order:
        step, labels = record.build_step_record(index), record.get_step_labels(index)
        cells = session.leading_cells | {"step": labels.number, "kind": step.step.kind}
        names = {"question": labels.questions, "search": labels.searches, "rival": labels.searches}
        yield step, _SharedColumns(cells, session.trailing_cells, names)


def _iter_session_rows(
    record: SessionRecord, only: Collection[str] | None
) -> Iterator[tuple[str, Cells]]:
    yield "subjects", _build_session_columns(record).add_to(_build_subject_cells(record))
    for step, columns in _iter_steps(record):
        exporter = STEP_EXPORTERS[step.step.kind]
        needs_model = only is None or any(name in only for name in exporter.model_tables)
        model_rows = exporter.build_model_rows(step) if needs_model else ()
        for row in chain(exporter.build_rows(step), model_rows):
            yield row.table, columns.add_to(_add_trial_cells(row))


def _add_trial_cells(row: Row) -> Cells:
    if row.answer is None:
        return row.cells
    trial, metrics = row.answer.trial, row.answer.metrics
    return {
        "question": trial.question,
        "programme": trial.programme,
        "trial": trial.number,
        "role": trial.role,
        **row.cells,
        "repeats_trial": trial.detail.get("repeats"),
        "response_time": metrics.response_time,
        "dropouts": metrics.dropout_count,
        "time": row.answer.time,
        **({"comment": row.answer.comment} if row.answer.comment else {}),
    }


def _build_subject_cells(record: SessionRecord) -> Cells:
    header = record.header
    answers = [answer for answer in record.answers if answer.trial.is_scored]
    questions = [trial.question for a in answers for trial in a.trial.split_by_question()]
    return {
        "status": record.ending or "unfinished",
        "started": header.time.isoformat(timespec="seconds"),
        "minutes": round(
            sum(a.metrics.response_time for a in record.logged_answers.values()) / 60, 2
        ),
        "answers": len(questions),
        "taken_back": len(record.undone_trial_numbers),
        "dropouts": sum(answer.metrics.dropout_count for answer in answers),
        "question_order": " > ".join(dict.fromkeys(questions)),
        "subject_number": header.subject_number,
        "study_version": record.study_version,
        "device": " > ".join(filter(None, _list_equipment_values(record, "device"))),
        "rate": _get_constant_equipment_value(record, "rate"),
        "level_db_spl": _get_constant_equipment_value(record, "level_db_spl"),
        "seed": header.seed,
        "log": record.path.name,
        "note": "\n".join(record.notes),
    }


def _list_equipment_values(record: SessionRecord, key: str) -> list[Any]:
    return list(dict.fromkeys(equipment.get(key) for equipment in record.equipment))


def _get_constant_equipment_value(record: SessionRecord, key: str) -> Any:
    """Return the equipment's value of `key`, or None if it changed during the session."""
    first, *others = _list_equipment_values(record, key)
    return None if others else first
