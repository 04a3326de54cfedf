"""All data read from one source, before fitting."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from earmark.analysis.data.answers import AnswerTable, Question
from earmark.analysis.data.table_reading import TableReading
from earmark.analysis.wording import format_list
from earmark.errors import EarmarkError
from earmark.model.arrays import Floats
from earmark.session.discrimination import DiscriminationCounts
lazy from earmark.session.log.record import SessionRecord
lazy from earmark.session.store.exclusions import Exclusion


@dataclass(frozen=True, kw_only=True, eq=False)
class Responses(AnswerTable):
    """One row for each trial of any question, in response order."""

    side: Floats  # as `Pairs.second_preference`; NaN for other answer kinds
    response_time: Floats  # seconds; NaN if unknown


@dataclass(frozen=True)
class Detection:
    """One subject's discrimination counts for one pair of items on one programme."""

    question: str
    subject: str
    programme: str
    items: str
    counts: DiscriminationCounts


@dataclass(frozen=True, kw_only=True, eq=False)
class Dataset:
    source: Path
    title: str
    subjects: tuple[str, ...]  # ("",) if the source names no subjects
    questions: list[Question]
    responses: Responses
    detections: list[Detection] = field(default_factory=list)
    result_tables: dict[str, list[dict[str, Any]]] = field(default_factory=dict)  # by table name
    # By question name: the answers of first visits and of second visits, if there are any.
    visits: dict[str, list[Question]] = field(default_factory=dict)
    is_simulated: bool = False
    notes: list[str] = field(default_factory=list)
    records: Sequence[SessionRecord] = ()  # empty unless the source is session logs
    excluded_subjects: Sequence[str] = ()  # from --exclude
    exclusions: Sequence[Exclusion] = ()  # the sessions that annotations leave out
    reading: TableReading | None = None  # None unless the source is one table
    # A table's columns that have no role, and are constant within each subject or each item.
    subject_attributes: dict[str, dict[str, str]] = field(default_factory=dict)  # [column][subject]
    item_attributes: dict[str, dict[str, str]] = field(default_factory=dict)  # [column][item]

    def exclude_subjects(self, subjects: Collection[str]) -> Dataset:
        if unknown := [name for name in subjects if name not in self.subjects]:
            raise EarmarkError(
                f"{self.source}: there is no subject {unknown[0]!r}. "
                f"The subjects are {format_list(self.subjects)}."
            )
        kept = np.array([name not in subjects for name in self.subjects])
        questions = [
            question.select_subjects(kept).drop_unused_items() for question in self.questions
        ]
        return replace(
            self,
            excluded_subjects=sorted(set(subjects)),
            notes=[*self.notes, f"Excluded on request: {format_list(subjects)}."],
            questions=[question for question in questions if question.answer_count],
            responses=self.responses.select_rows(kept[self.responses.subject]),
            detections=[counts for counts in self.detections if counts.subject not in subjects],
            result_tables={
                name: kept_rows
                for name, rows in self.result_tables.items()
                if (kept_rows := [row for row in rows if row["subject"] not in subjects])
            },
            records=[record for record in self.records if record.header.subject not in subjects],
        )

    def list_active_subjects(self) -> list[str]:
        """Return the sorted names of subjects with at least one response."""
        names = {self.subjects[code] for code in np.unique(self.responses.subject)}
        return sorted(
            names | {row["subject"] for rows in self.result_tables.values() for row in rows}
        )
