"""The experimenter's declarations that two things with different content are the same."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Literal

from earmark.errors import EarmarkError
from earmark.session.identity.labelling import StudyLabels
from earmark.session.identity.matching import abbreviate_list
from earmark.session.identity.stimuli import pair_content_keys
from earmark.session.log.annotations import Annotation, AnnotationKind
from earmark.session.store.annotating import annotate_sessions, save_annotation, select_sessions
from earmark.session.store.catalogue import (
    SessionEntry,
    list_study_aliases,
    load_catalogue,
    select_reported_mode,
)
from earmark.session.store.pooling import pool_sessions

type DeclarationKind = Literal["study", "subject", "question", "stimulus"]

_ANNOTATION_KINDS: dict[DeclarationKind, AnnotationKind] = {
    "study": "same_study",
    "question": "same_question",
    "stimulus": "same_stimulus",
}


def declare_same(
    source: Path, kind: DeclarationKind, first: str, second: str, study_id: str | None = None
) -> Annotation:
    """Pool two things of one `kind`. `first` and `second` are their names in the results."""
    catalogue = load_catalogue(source)
    entries = select_reported_mode(catalogue.select_entries(None if kind == "study" else study_id))
    if first == second:
        raise EarmarkError(f"Both names are {first!r}. Give the names of two different things.")
    if kind == "subject":
        selected = [*select_sessions(entries, first), *select_sessions(entries, second)]
        return annotate_sessions(source, "same_subject", [e.header.session for e in selected])
    if kind == "study":
        study_ids = find_study_id(entries, first), find_study_id(entries, second)
        aliases = list_study_aliases([entry for entry in entries if entry.study_id in study_ids])
        pairs_by_study = {key: list(pairwise(aliases)) for key in study_ids}
    else:
        studies = pool_sessions(entries, catalogue.active_annotations).studies
        find_pairs = _pair_questions if kind == "question" else _pair_stimuli
        pairs_by_study = {
            study: pairs
            for study, labels in studies.items()
            if (pairs := find_pairs(labels, first, second))
        }
        if not pairs_by_study:
            names = sorted({name for item in studies.values() for name in _list_names(item, kind)})
            requirement = "on the same scale" if kind == "question" else "that no step has together"
            raise EarmarkError(
                f"{first!r} and {second!r} must each name a {kind} of one study, {requirement}. "
                f"The names are: {abbreviate_list([repr(name) for name in names], 30)}."
            )
        if len(pairs_by_study) > 1:
            raise EarmarkError(f"Several studies have {first!r} and {second!r}. Select one study.")
    targets = [entry for entry in entries if entry.study_id in pairs_by_study]
    return save_annotation(
        catalogue,
        _ANNOTATION_KINDS[kind],
        targets,
        text=f"{first!r} and {second!r}",
        study_ids=list_study_aliases(targets),
        pairs=sorted({pair for pairs in pairs_by_study.values() for pair in pairs}),
    )


def list_declarable_names(source: Path, study_id: str) -> dict[DeclarationKind, list[str]]:
    """Return the names that `declare_same` accepts: a study's own, and every study's title."""
    catalogue = load_catalogue(source)
    entries = select_reported_mode(catalogue.select_entries(study_id))
    studies = pool_sessions(entries, catalogue.active_annotations).studies.values()
    all_entries = select_reported_mode(catalogue.select_entries(None))
    return {
        "question": sorted({name for item in studies for name in _list_names(item, "question")}),
        "stimulus": sorted({name for item in studies for name in _list_names(item, "stimulus")}),
        "study": list(dict.fromkeys(entry.title for entry in (*entries[:1], *all_entries))),
    }


def select_study(source: Path, title: str | None) -> str | None:
    """Return the ID of the study under `source` that has `title`, or None if that is None."""
    return find_study_id(load_catalogue(source).select_entries(None), title) if title else None


def find_study_id(entries: Sequence[SessionEntry], title: str) -> str:
    """Return the ID of the study with this title, in any letter case, or with this ID."""
    titles = {entry.study_id: entry.title for entry in entries}
    matches = [key for key, name in titles.items() if title in (key, name)]
    matches = matches or [
        key for key, name in titles.items() if name.casefold() == title.casefold()
    ]
    if len(matches) != 1:
        names = abbreviate_list([repr(name) for name in sorted(titles.values())], 30)
        raise EarmarkError(f"{title!r} does not name one study. The studies are: {names}.")
    return matches[0]


def _pair_questions(labels: StudyLabels, first: str, second: str) -> list[tuple[str, str]]:
    first_questions, second_questions = (
        [
            question
            for entity, questions in labels.questions.members.items()
            if entity.label == name
            for question in questions
        ]
        for name in (first, second)
    )
    return [
        (a.key, b.key) for a in first_questions for b in second_questions if a.family == b.family
    ]


def _pair_stimuli(labels: StudyLabels, first: str, second: str) -> list[tuple[str, str]]:
    for step_labels in labels.stimuli.values():
        cells = set(step_labels.values())
        if any(cell.name == first and cell._replace(name=second) in cells for cell in cells):
            return []
        if {first, second} <= {cell.programme for cell in cells}:
            return []
    return pair_content_keys(labels.stimuli, first, second)


def _list_names(labels: StudyLabels, kind: DeclarationKind) -> list[str]:
    if kind == "question":
        return [entity.label for entity in labels.questions.members]
    return [label.name for step in labels.stimuli.values() for label in step.values()]
