"""Decides under which names a set of sessions is pooled, and describes what is kept apart."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from earmark.session.identity.design import get_design, resolve_versions
from earmark.session.identity.labelling import StudyLabels, label_designs
from earmark.session.identity.matching import Separation, abbreviate_list
from earmark.session.log.annotations import Annotation
from earmark.session.log.labels import StepLabels
from earmark.session.store.catalogue import SessionEntry, select_study_annotations


@dataclass(frozen=True, kw_only=True)
class Pooling:
    versions: Mapping[str, str]  # of every session, by UUID
    step_labels: Mapping[str, Sequence[StepLabels]]  # of the sessions in the results, by UUID
    studies: Mapping[str, StudyLabels]  # by study ID
    separations: list[Separation]
    notes: list[str]


def pool_sessions(entries: Sequence[SessionEntry], annotations: Sequence[Annotation]) -> Pooling:
    """`entries` has one mode, and is oldest first. Sessions that are left out affect no label."""
    by_study = defaultdict(list)
    for entry in entries:
        by_study[entry.study_id].append(entry)
    versions: dict[str, str] = {}
    step_labels: dict[str, Sequence[StepLabels]] = {}
    studies = {}
    separations: list[Separation] = []
    notes: list[str] = []
    for study_id, study_entries in by_study.items():
        designs = {e.header.session: get_design(e.header, e.path) for e in study_entries}
        design_versions = resolve_versions(list(designs.values()))
        versions |= {session: design_versions[design] for session, design in designs.items()}
        if not (included := [entry for entry in study_entries if entry.exclusion is None]):
            continue
        sessions = [entry.header.session for entry in included]
        declarations = select_study_annotations(annotations, study_entries)
        labels = studies[study_id] = label_designs([designs[s] for s in sessions], declarations)
        step_labels |= {session: labels.steps[designs[session]] for session in sessions}
        study_separations = [*_iter_shared_ids(included), *labels.separations]
        separations += study_separations
        title = included[0].title
        if (version_count := len({designs[s].procedure_digest for s in sessions})) > 1:
            notes.append(
                f"{title!r} was changed between sessions: it has {version_count} versions."
            )
        prefix = f"{title}: " * (len(by_study) > 1)
        notes += [
            prefix + note for note in (*labels.rename_notes, *(s.note for s in study_separations))
        ]
    titles = sorted(by_study[study_id][0].title for study_id in studies)
    if len(titles) > 1:
        notes.append(f"These are {len(titles)} different studies: {', '.join(titles)}.")
    return Pooling(
        versions=versions,
        step_labels=step_labels,
        studies=studies,
        separations=separations,
        notes=notes,
    )


def _iter_shared_ids(entries: Sequence[SessionEntry]) -> Iterator[Separation]:
    first_visits: dict[str, dict[str, SessionEntry]] = defaultdict(dict)
    for entry in entries:
        first_visits[entry.identity.id.casefold()].setdefault(entry.subject, entry)
    for by_name in first_visits.values():
        if len(by_name) > 1:
            subject_id = next(iter(by_name.values())).identity.id
            origins = [f"{name!r} ({entry.describe_origin()})" for name, entry in by_name.items()]
            yield Separation(
                "subject",
                tuple(by_name),
                f"The ID {subject_id} was given to {len(by_name)} first visits, which count as "
                f"different subjects until you declare them one: {abbreviate_list(origins)}.",
            )
