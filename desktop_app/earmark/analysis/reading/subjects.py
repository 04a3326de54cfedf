"""What an export's tables say about subjects: who is who, their attributes and their exclusion."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import fields

from earmark.storage.tables.columns import CategoricalColumn
from earmark.storage.tables.table import Table
lazy from earmark.session.store.exclusions import Exclusion

type SubjectNames = Mapping[tuple[str, str], str]
"""The name in results, by (study, subject), of each subject whose ID another study has too."""


def find_shared_ids(tables: Iterable[Table]) -> SubjectNames:
    """Each study gives out its own IDs, so an ID in two studies denotes two subjects."""
    studies = defaultdict(set)
    for table in filter(_has_subjects, tables):
        for study, subject in set(_list_subject_keys(table)):
            studies[subject].add(study)
    return {
        (study, subject): f"{study}: {subject}"
        for subject, titles in studies.items()
        if len(titles) > 1
        for study in titles
    }


def rename_subjects(table: Table, names: SubjectNames) -> Table:
    if not (names and _has_subjects(table)):
        return table
    cells = (names.get(key, key[1]) for key in _list_subject_keys(table))
    return table.assign_columns({"subject": CategoricalColumn.from_strings(cells)})


def read_subject_attributes(tables: Mapping[str, Table]) -> dict[str, dict[str, str]]:
    """Return each subject's group and first answer to each questionnaire item but free text."""
    attributes: dict[str, dict[str, str]] = defaultdict(dict)
    columns = "subject", "question", "answer", "answer_type"
    for subject, question, answer, answer_type in _read_rows(tables, "questionnaires", columns):
        if answer and answer_type != "text":
            attributes[question].setdefault(subject, answer)
    groups = _read_rows(tables, "subjects", ("subject", "group"))
    if assigned_groups := {subject: group for subject, group in groups if group}:
        attributes["group"] |= assigned_groups
    return dict(attributes)


def read_exclusions(tables: Mapping[str, Table]) -> list[Exclusion]:
    if "exclusions" not in tables:
        return []
    names = [field.name for field in fields(Exclusion)]
    rows = _read_rows(tables, "exclusions", names)
    return [Exclusion(**dict(zip(names, row, strict=True))) for row in rows]


def _read_rows(
    tables: Mapping[str, Table], name: str, columns: Iterable[str]
) -> list[tuple[str, ...]]:
    """Return the cells of `columns`. Earlier releases' exports lack some tables and columns."""
    if (table := tables.get(name)) is None:
        return []
    cells = (table.get_strings(c) if c in table else [""] * len(table) for c in columns)
    return list(zip(*cells, strict=True))


def _has_subjects(table: Table) -> bool:
    return "study" in table and "subject" in table


def _list_subject_keys(table: Table) -> list[tuple[str, str]]:
    return list(zip(table.get_strings("study"), table.get_strings("subject"), strict=True))
