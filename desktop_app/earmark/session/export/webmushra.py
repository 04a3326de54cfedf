"""Writes answers in the formats of webMUSHRA's five result files, for existing analysis scripts."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from earmark.errors import EarmarkError
from earmark.session.export.form_steps import build_questionnaire_rows
from earmark.session.export.registry import STEP_EXPORTERS
from earmark.session.export.rows import Cells
from earmark.session.log.record import SessionRecord, StepRecord
from earmark.session.trial import Answer
from earmark.storage.tables.table import write_table
from earmark.study.steps.base.reference import REFERENCE
from earmark.study.steps.base.step import Step
from earmark.study.steps.questionnaire import Questionnaire
from earmark.study.steps.rate import Rate

_FILE_NAMES_BY_KIND = {
    "mushra": "mushra.csv",
    "bs1116": "bs1116.csv",
    "abx": "paired_comparison.csv",
}
_PAIRED_ANSWERS = {1: "correct", 0: "incorrect", None: "undecided"}

type _Trial = tuple[str, Answer, Cells]  # trial_id, the answer, and a row of Earmark's own export


def _get_file_name(step: Step) -> str | None:
    if isinstance(step, Rate):
        return "lms.csv" if step.per_page > 1 else "lss.csv"
    return None if getattr(step, "training_only", False) else _FILE_NAMES_BY_KIND.get(step.kind)


def list_webmushra_files(records: Sequence[SessionRecord]) -> list[str]:
    """Return the files that the finished sessions give. webMUSHRA saves no other sessions."""
    names = (
        _get_file_name(record.study.steps[index])
        for record in records
        if record.ending == "finished"
        for index in record.header.step_order
    )
    return sorted({name for name in names if name})


def write_webmushra_files(records: Sequence[SessionRecord], output_directory: Path) -> list[Path]:
    if not (file_names := list_webmushra_files(records)):
        raise EarmarkError(
            "None of these sessions is a finished MUSHRA, BS.1116, ABX or rating test, so there is "
            "no webMUSHRA result file to write. Leave out --webmushra."
        )
    finished = [record for record in records if record.ending == "finished"]
    forms = (step for r in finished for step in r.study.steps if isinstance(step, Questionnaire))
    fields = list(dict.fromkeys(question.name for form in forms for question in form.questions))
    tables: dict[str, list[tuple[list[Any], Cells]]] = {name: [] for name in file_names}
    for record in finished:
        steps = [record.build_step_record(index) for index in record.header.step_order]
        form_answers = {
            row.cells["question"]: row.cells["answer"]
            for step in steps
            if isinstance(step.step, Questionnaire)
            for row in build_questionnaire_rows(step)
        }
        test_id = record.study.webmushra_id or record.study.title
        session_cells = [test_id, *map(form_answers.get, fields)]
        for name, rows in tables.items():
            trials = _iter_trials(record, steps, name)
            rows += ((session_cells, cells) for cells in _iter_rows(name, record, trials))
    for name, rows in tables.items():
        _write_file(output_directory / name, fields, rows)
    return [output_directory / name for name in file_names]


def _write_file(path: Path, fields: list[str], rows: list[tuple[list[Any], Cells]]) -> None:
    columns = max((list(cells) for _, cells in rows), key=len) if rows else []
    # webMUSHRA numbers the scales only if there are several.
    unnumbered = {} if "stimuli_rating2" in columns else {"stimuli_rating1": "stimuli_rating"}
    header = ["session_test_id", *fields, *(unnumbered.get(name, name) for name in columns)]
    lines = (
        [*map(_to_int_if_integral, (*session_cells, *map(cells.get, columns)))]
        for session_cells, cells in rows
    )
    # R and Python's csv module would read a BOM as part of the first column's name.
    write_table(path, header, lines, bom=False)


def _iter_trials(
    record: SessionRecord, steps: Sequence[StepRecord[Any]], file_name: str
) -> Iterator[_Trial]:
    """Yield the rows for one file, in the order of presentation."""
    has_scales = file_name == "lss.csv"  # there, a page's questions are columns of one row
    page_numbers = {} if has_scales else _number_pages(record, file_name)
    for step in (step for step in steps if _get_file_name(step.step) == file_name):
        for row in STEP_EXPORTERS[step.step.kind].build_rows(step):
            if row.answer:
                trial = row.answer.trial
                trial_id = trial.programme or f"step {step.index + 1}"
                if (number := page_numbers.get((step.index, trial.programme), 1)) > 1:
                    trial_id += f"_{number}"
                if len(step.step.questions) > 1 and not has_scales:
                    trial_id += f" {trial.question}"
                yield trial_id, row.answer, row.cells


def _number_pages(record: SessionRecord, file_name: str) -> dict[tuple[int, str], int]:
    """Number the steps that share a programme, such as the parts of a page that was split."""
    counts: Counter[str] = Counter()
    numbers = {}
    for index, step in enumerate(record.study.steps):
        if _get_file_name(step) == file_name:
            for programme in {s.programme for s in record.header.stimuli[index]} - {""}:
                counts[programme] += 1
                numbers[index, programme] = counts[programme]
    return numbers


def _iter_rows(file_name: str, record: SessionRecord, trials: Iterator[_Trial]) -> Iterator[Cells]:
    if file_name == "mushra.csv":
        for trial_id, answer, cells in trials:
            yield {"session_uuid": record.header.session, "trial_id": trial_id} | {
                "rating_stimulus": cells["item"],
                "rating_score": cells["rating"],
                "rating_time": _get_milliseconds(answer),
                "rating_comment": answer.comment,
            }
        return
    questions = [q for s in record.study.steps if isinstance(s, Rate) for q in s.questions]
    for trial_id, groups in _group_trials(trials, merge_questions=file_name == "lss.csv").items():
        for item, group in groups.items():
            if len(group) > 1:
                group.sort(key=lambda trial: questions.index(trial[1].trial.question))
            yield {"trial_id": trial_id} | _build_cells(file_name, item, group)


def _group_trials(
    trials: Iterator[_Trial], *, merge_questions: bool
) -> dict[str, dict[str, list[_Trial]]]:
    """Group by trial_id and condition. Each repetition gets a trial_id of its own.

    These files have no session id, so readers start a new session where a trial_id recurs.
    """
    counts: Counter[tuple[str, str, str]] = Counter()
    groups: dict[str, dict[str, list[_Trial]]] = defaultdict(lambda: defaultdict(list))
    for trial in trials:
        trial_id, answer, cells = trial
        item = cells.get("item") or cells["b" if cells["a"] == REFERENCE else "a"]
        key = trial_id, item, answer.trial.question if merge_questions else ""
        counts[key] += 1
        groups[trial_id + (f" round {counts[key]}" if counts[key] > 1 else "")][item].append(trial)
    return groups


def _build_cells(file_name: str, item: str, group: Sequence[_Trial]) -> Cells:
    _, answer, cells = group[0]
    milliseconds = _get_milliseconds(answer)
    if file_name == "bs1116.csv":
        return {
            "rating_reference": REFERENCE,
            "rating_non_reference": item,
            "rating_reference_score": cells["reference_grade"],
            "rating_non_reference_score": cells["grade"],
            "rating_time": milliseconds,
            "choice_comment": answer.comment,
        }
    if file_name == "paired_comparison.csv":
        return {
            "choice_reference": REFERENCE,
            "choice_non_reference": item,
            "choice_answer": _PAIRED_ANSWERS[cells["correct"]],
            "choice_time": milliseconds,
            "choice_comment": answer.comment,
        }
    ratings = {f"stimuli_rating{n}": row["rating"] for n, (*_, row) in enumerate(group, 1)}
    return ratings | {"stimuli": item, "rating_time": milliseconds}


def _get_milliseconds(answer: Answer) -> int:
    return round(1000 * answer.metrics.response_time)


def _to_int_if_integral(value: object) -> object:
    return int(value) if isinstance(value, float) and value.is_integer() else value
