"""Conversion of a long-format answer table to a `Dataset`."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np

from earmark.analysis.data.answers import DIFFERENCE_SCALE, MUSHRA_SCALE, Question, RatingScale
from earmark.analysis.data.columns import group_rows
from earmark.analysis.data.dataset import Dataset, Detection, Responses
from earmark.analysis.reading.layout import NameEncoder, RoleTable
from earmark.analysis.reading.questions import QuestionReader, read_preferences
from earmark.analysis.reading.scales import UNKNOWN_SCALE, infer_scale, make_range_scale
from earmark.analysis.reading.spelling import merge_spellings
from earmark.analysis.wording import format_count, format_list
from earmark.model.arrays import Bools, Floats
from earmark.session.discrimination import DiscriminationCounts, DiscriminationTask
from earmark.storage.tables.table import Table

_REFERENCE = "reference"  # the hidden reference's id in an export
_SCALES = {"mushra": MUSHRA_SCALE, "bs1116": DIFFERENCE_SCALE}


def build_dataset_from_table(table: Table, names: Mapping[str, str]) -> Dataset:
    return build_dataset_from_rows(RoleTable(table, names), [])


def build_dataset_from_rows(
    rows: RoleTable,
    notes: list[str],
    *,
    scale: RatingScale | None = None,
    reference: str | None = None,
) -> Dataset:
    """`scale` and `reference` apply to all ratings; None infers them for each question."""
    simulated = False
    if rows.is_export:
        rows, simulated = _filter_export_rows(rows, notes)
    paired, rated, ranked, detected = _classify_rows(rows)
    if not rows.is_export:
        rows.reject_partly_empty_column("subject")
        rows.reject_partly_empty_column("question")
        _reject_counts(rows.select_rows(~paired))
    rows = merge_spellings(rows, notes)
    side = np.full(len(rows), np.nan)
    side[paired] = read_preferences(rows.select_rows(paired))
    subjects = NameEncoder()
    responses = _read_responses(rows, subjects, np.where(_find_null_pairs(rows), np.nan, side))
    questions: dict[str, Question] = {}
    visits: dict[str, list[Question]] = {}
    # Each rating scale forms its own question, separate from comparisons.
    form = np.where(rated, 2 + rows.group_by_roles("kind", "scale_from", "scale_to"), detected)
    for indices in group_rows(form * len(rows) + rows.group_by_roles("study", "question")):
        if not (paired | rated | ranked)[indices[0]]:
            continue
        subset = rows.select_rows(indices)
        if not rows.is_export:
            subset.reject_partly_empty_column("programme")
        question_scale, reference_item = None, ""
        if rated[indices[0]] and rows.is_export:
            question_scale, reference_item = _read_exported_scale(subset)
        elif rated[indices[0]]:
            question_scale, reference_item = infer_scale(subset, scale, reference)
        name = _qualify_name(rows, indices[0], subset.get_cell("question", 0) or "preference")
        if question_scale and name in questions:
            name = f"{name} ({question_scale.unit})"
        read_question = partial(_read_question, name, question_scale, reference_item)
        is_ranked = ranked[indices]
        questions[name] = read_question(subset, side[indices], is_ranked, subjects, notes)
        if visit_masks := _find_first_two_visits(subset):
            visits[name] = [
                read_question(subset.select_rows(m), side[indices][m], is_ranked[m], subjects, [])
                for m in visit_masks
            ]
    return Dataset(
        source=rows.table.path,
        title=format_list(rows.get_column("study").values) or rows.table.path.stem,
        subjects=subjects.get_names(),
        questions=[question for question in questions.values() if question.answer_count],
        visits=visits,
        responses=responses,
        detections=list(_iter_detections(rows.select_rows(detected))),
        is_simulated=simulated,
        notes=notes,
    )


def _read_question(
    name: str,
    scale: RatingScale | None,
    reference: str,
    rows: RoleTable,
    side: Floats,
    is_ranked: Bools,
    subjects: NameEncoder,
    notes: list[str],
) -> Question:
    """`side` has the preference of each row that is a pair, and otherwise NaN."""
    reader, is_paired = QuestionReader(name, subjects, notes), ~np.isnan(side)
    if is_paired.any():
        reader.read_pairs(rows.select_rows(is_paired), side[is_paired])
    if is_ranked.any():
        reader.read_rankings(rows.select_rows(is_ranked))
    if scale:
        reader.read_ratings(rows)
    return reader.build_question(scale=scale, reference=reference, adaptive=rows.is_export)


def _find_first_two_visits(rows: RoleTable) -> list[Bools]:
    """Return row masks of each subject's first and second visit; none if nobody came twice."""
    role = "session" if rows.is_export else "visit"
    if role not in rows:
        return []
    _, first_rows, visit, _ = np.unique_all(rows.group_by_roles("subject", role))
    order = np.argsort(first_rows)
    ranks = np.zeros(len(order), np.intp)
    for indices in group_rows(rows.get_column("subject").codes[first_rows[order]]):
        ranks[order[indices]] = np.arange(len(indices))
    return [ranks[visit] == rank for rank in (0, 1)] if ranks.any() else []


def _classify_rows(rows: RoleTable) -> tuple[Bools, Bools, Bools, Bools]:
    """Return row masks for pairs, ratings, ranking entries and detections."""
    has_pairs = (
        "a" in rows
        and "b" in rows
        and any(role in rows for role in ("winner", "slider", "a_chosen"))
    )
    has_pairs |= "a" not in rows and "winner" in rows and "loser" in rows
    has_ratings, has_ranks = ("item" in rows and role in rows for role in ("rating", "rank"))
    if not rows.is_export and not (has_pairs and (has_ratings or has_ranks)):
        kind = np.full(len(rows), [has_pairs, has_ratings, has_ranks, True].index(True))
        return kind == 0, kind == 1, kind == 2, kind == 3
    detected = rows.find_nonempty("correct") & ~rows.find_nonempty("rating") & rows.is_export
    paired = (
        (rows.find_nonempty("winner") | rows.find_nonempty("slider"))
        & rows.find_nonempty("a")
        & ~detected
    )
    single = rows.find_nonempty("item") & ~paired & ~detected
    rated = single & (rows.find_nonempty("rating") | (not has_ranks))
    if not rows.is_export:
        paired = ~single
    return paired, rated, single & ~rated, detected


def _reject_counts(unpaired: RoleTable) -> None:
    unpaired.require_rows(
        ~(unpaired.parse_numbers("count", allow_missing=True) > 1),
        "count",
        "is read only for pairs. Give each answer a row, or leave this column unused.",
        "Use --column count= .",
    )


def _filter_export_rows(rows: RoleTable, notes: list[str]) -> tuple[RoleTable, bool]:
    """Drop duplicate rows, and simulated ones if any are real.

    Return the remaining rows, and whether they are simulated.
    """
    simulated = rows.parse_booleans("simulated")
    if simulated.all() and len(rows):
        notes.append("These sessions are simulated.")
    elif simulated.any():
        session_count = len(rows.select_rows(simulated).get_column("session").values)
        notes.append(f"Left out as simulated: {format_count(session_count, 'session')}.")
        rows = rows.select_rows(~simulated)
    keys = rows.group_by_roles("session", "trial", "question", "item", "a")
    first = np.unique(keys, return_index=True)[1]
    if len(first) < len(rows):
        notes.append(f"Copies counted once: {format_count(len(rows) - len(first), 'row')}.")
        rows = rows.select_rows(np.sort(first))
    if "finished" in rows and not (finished := rows.parse_booleans("finished")).all():
        subjects = rows.select_rows(~finished).get_column("subject").values
        notes.append(f"Not finished: {format_list(subjects)}.")
    return rows, bool(simulated.all() and len(rows))


def _qualify_name(rows: RoleTable, row: int, name: str) -> str:
    has_several_studies = len(rows.get_column("study").values) > 1
    return f"{rows.get_cell('study', row)}: {name}" if has_several_studies else name


def _read_exported_scale(rows: RoleTable) -> tuple[RatingScale, str]:
    """Return the scale and the hidden reference."""
    if scale := _SCALES.get(rows.get_cell("kind", 0)):
        items = rows.get_column("item").values if scale == MUSHRA_SCALE else ()
        return scale, _REFERENCE if _REFERENCE in items else ""
    low, high = (
        float(rows.parse_numbers(f"scale_{end}", allow_missing=True)[0]) for end in ("from", "to")
    )
    return make_range_scale(low, high) if low < high else UNKNOWN_SCALE, ""


def _read_responses(rows: RoleTable, subjects: NameEncoder, side: Floats) -> Responses:
    responses = Responses(
        subject=subjects.encode_column(rows.get_column("subject")),
        programme=rows.get_column("programme").codes,
        side=side if rows.is_export or _is_in_response_order(rows) else side * np.nan,
        response_time=rows.parse_numbers("seconds", allow_missing=True),
    )
    if not rows.is_export:
        return responses
    return responses.select_rows(
        np.sort(np.unique(rows.group_by_roles("session", "trial"), True)[1])
    )


def _find_null_pairs(rows: RoleTable) -> Bools:
    """Return a mask of the rows with a = b, whose winner's id does not tell the side."""
    names = NameEncoder()
    first, second = (names.encode_column(rows.get_column(role)) for role in "ab")
    return np.equal(first, second)


def _is_in_response_order(rows: RoleTable) -> bool:
    """Return False for rows that are aggregated or sorted by pair, and so out of order."""
    if "a" not in rows or "count" in rows or len(rows) < 2:
        return False
    first, second = rows.get_column("a").codes, rows.get_column("b").codes
    is_repeat = (np.diff(first) == 0) & (np.diff(second) == 0)
    return bool(is_repeat.mean() < 0.6)


def _iter_detections(rows: RoleTable) -> Iterator[Detection]:
    if not len(rows):
        return
    correct = rows.parse_booleans("correct")
    groups = defaultdict(list)
    for row in range(len(rows)):
        items = sorted(filter(None, (rows.get_cell(role, row) for role in ("a", "b", "item"))))
        subject, programme = rows.get_cell("subject", row), rows.get_cell("programme", row)
        question = _qualify_name(rows, row, rows.get_cell("question", row))
        groups[question, subject, programme, " / ".join(items)].append(row)
    for (question, subject, programme, pair), indices in groups.items():
        form: DiscriminationTask = (
            "two_interval" if rows.get_cell("form", indices[0]) == "two_interval" else "abx"
        )
        counts = DiscriminationCounts(int(correct[indices].sum()), len(indices), form)
        yield Detection(question, subject, programme, pair, counts)
