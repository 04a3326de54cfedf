"""Inference of sessions in webMUSHRA's result files, most of which have no session id."""

from itertools import batched, groupby, pairwise
from math import gcd
from typing import NamedTuple

import numpy as np

from earmark.analysis.reading.headers import ROLE_WORDS, find_headers
from earmark.analysis.reading.layout import group_by_columns
from earmark.analysis.reading.webmushra_rows import list_questionnaire_headers
from earmark.analysis.wording import format_count, format_list
from earmark.model.arrays import Ints
from earmark.storage.name_matching import normalize_name
from earmark.storage.tables.columns import CategoricalColumn
from earmark.storage.tables.table import Table

_NAME_WORDS = [*ROLE_WORDS["subject"], "name", "nickname", "id", "initials", "code"]


class _Page(NamedTuple):
    questionnaire: int  # code of the combination of questionnaire answers
    trial: int  # code of the trial_id
    rows: range


type _Session = list[_Page]


def find_session_column(table: Table, item_header: str, notes: list[str]) -> tuple[Table, str]:
    """Return the header of the column that names the subjects, adding one to `table` if needed."""
    uuid_header = table.find_column("session_uuid")
    if uuid_header and "" not in table.get_column(uuid_header).values:
        return table, uuid_header
    questionnaire = list_questionnaire_headers(table)
    name_headers = find_headers(questionnaire, _NAME_WORDS)
    normalized = table.assign_columns(
        {h: _normalize_cells(table.get_column(h)) for h in questionnaire}
    )
    pages = _split_pages(table, group_by_columns(normalized, questionnaire), item_header)
    sessions = _split_sessions(pages, has_names=bool(name_headers or "email" in table))
    row_counts = [session[-1].rows.stop - session[0].rows.start for session in sessions]
    codes = np.repeat(np.arange(len(sessions)), np.array(row_counts, np.intp))
    for header in name_headers:
        names = normalized.get_column(header).values
        # Far more sessions than names means that the rows have been sorted.
        is_sorted = 1 < len(names) < len(sessions) / 3
        if (len(names) == len(sessions) or is_sorted) and "" not in names:
            return table, header
    labels = [f"S{number:02}" for number in range(1, len(sessions) + 1)]
    if uuid_header:
        uuids = table.get_column(uuid_header)
        first_rows = (session[0].rows.start for session in sessions)
        labels = [uuids.get_cell(row) or name for row, name in zip(first_rows, labels, strict=True)]
    notes.append(_describe_sessions(sessions))
    header = table.make_unique_name("inferred session")
    column = CategoricalColumn(tuple(labels), codes).rename_categories(labels)
    return table.assign_columns({header: column}), header


def _normalize_cells(cells: CategoricalColumn) -> CategoricalColumn:
    return cells.rename_categories(map(normalize_name, cells.values))


def _split_pages(table: Table, questionnaires: Ints, item: str) -> list[_Page]:
    """A page is a run of rows with one trial_id and one questionnaire, and no repeated stimulus."""
    keys = zip(questionnaires.tolist(), table.get_column("trial_id").codes.tolist(), strict=True)
    items = table.get_column(item).codes.tolist()
    pages: list[_Page] = []
    seen: set[int] = set()
    for row, key in enumerate(keys):
        if pages and pages[-1][:2] == key and items[row] not in seen:
            pages[-1] = _Page(*key, range(pages[-1].rows.start, row + 1))
        else:
            pages.append(_Page(*key, range(row, row + 1)))
            seen.clear()
        seen.add(items[row])
    return pages


def _split_sessions(pages: list[_Page], *, has_names: bool) -> list[_Session]:
    """Start a session where the questionnaire changes or a trial_id recurs; then even them out."""
    runs = [list(run) for _, run in groupby(pages, lambda page: page.questionnaire)]
    # Named subjects with equal numbers of pages: a recurring trial_id is then the test's own.
    if has_names and len(runs) > 1 and len({len(run) for run in runs}) == 1:
        return runs
    sessions: list[_Session] = []
    for run in runs:
        seen: set[int] = set()
        for page in run:
            if not seen or page.trial in seen:
                sessions.append([])
                seen.clear()
            sessions[-1].append(page)
            seen.add(page.trial)
    if size := _infer_subset_size(runs, sessions):
        return [list(chunk) for run in runs for chunk in batched(run, size, strict=True)]
    return sessions


def _infer_subset_size(runs: list[_Session], sessions: list[_Session]) -> int | None:
    """Return the number of pages per subject, if each got a subset of the pages, or else None.

    Consecutive subjects with disjoint subsets look like one, since no trial_id recurs.
    """
    lengths = [len(session) for session in sessions]
    shortest = min(lengths, default=0)
    subsets = {frozenset(page.trial for page in session) for session in sessions}
    # A test that grew from a pilot has few different sets of pages, and each contains the last.
    ordered = sorted(subsets, key=len)
    is_nested = all(smaller <= larger for smaller, larger in pairwise(ordered))
    if len(set(lengths)) < 2 or len(runs) == len(sessions) or is_nested:
        return None
    if gcd(*lengths) == shortest > 1:
        return shortest
    run_divisor = gcd(*map(len, runs))
    for size in range(min(run_divisor, max(lengths)), 1, -1):
        chunks = (chunk for run in runs for chunk in batched(run, size, strict=False))
        if run_divisor % size == 0 and all(len({p.trial for p in c}) == size for c in chunks):
            return size
    return None


def _describe_sessions(sessions: list[_Session]) -> str:
    lengths = sorted({len(session) for session in sessions})
    note = (
        f"The file has no session ids, so {format_count(len(sessions), 'subject')} "
        f"{'was' if len(sessions) == 1 else 'were'} inferred from the questionnaire answers and "
        "the order of the trials"
    )
    if len(lengths) > 1:
        counts = format_list(map(str, lengths), 6)
        note += f". They have unequal numbers of trials ({counts}), so some may be merged or split"
    elif lengths:
        note += f", with {format_count(lengths[0], 'trial')} each"
    return f"{note}. If a column names the subjects, give it the role subject."
