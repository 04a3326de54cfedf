"""Decides which sessions belong to one study, whatever its title and location."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from hashlib import sha256
from itertools import combinations
from typing import Any

from earmark.session.identity.partition import Partition
from earmark.session.log.annotations import Annotation, collect_pairs
from earmark.session.log.header import SessionHeader
from earmark.storage.name_matching import normalize_name


def compute_digest(*parts: object) -> str:
    """Return a short hash of the JSON values `parts`."""
    return sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


@dataclass(frozen=True, kw_only=True)
class StudyKey:
    """The evidence of a study's identity. No single field is sufficient."""

    title: str  # normalized
    path: str
    audio: frozenset[str] | None  # checksums; None if the audio has not been read
    questions: frozenset[str]  # step kinds with their wordings

    def is_same_study(self, other: StudyKey) -> bool:
        """Return whether at least two of the title, the path and the content agree."""
        if self.title == other.title:
            return self.path == other.path or _has_overlap(self.audio, other.audio)
        return (
            self.path == other.path
            and _has_overlap(self.audio, other.audio)
            and _has_overlap(self.questions, other.questions)
        )


def _has_overlap(first: frozenset[str] | None, second: frozenset[str] | None) -> bool:
    return first is None or second is None or first == second or not first.isdisjoint(second)


def build_study_key(study: Mapping[str, Any], path: str, audio: frozenset[str] | None) -> StudyKey:
    """`study` is a serialized `Study`. It is not parsed, which would import every step kind."""
    questions = set()
    for step in study.get("steps", ()):
        if "playback" in step:  # a step with listening trials
            wordings = (step.get("questions") or {"": step.get("wording")}).values()
            questions |= {f"{step.get('kind')}: {wording or ''}" for wording in wordings}
    return StudyKey(
        title=normalize_name(str(study.get("title", ""))),
        path=path,
        audio=audio,
        questions=frozenset(questions),
    )


@lru_cache(maxsize=4096)
def get_study_key(header: SessionHeader) -> StudyKey:
    files = {stimulus.file for step in header.stimuli for stimulus in step}
    audio = frozenset(header.checksums.get(file, file) for file in files)
    return build_study_key(header.study, header.study_path, audio)


@lru_cache(maxsize=4096)
def derive_study_id(session: str) -> str:
    """Return the ID of a study whose first session has the UUID `session`."""
    return compute_digest("study", session)


def resolve_study_ids(
    headers: Sequence[SessionHeader], annotations: Sequence[Annotation]
) -> dict[str, str]:
    """Return each session's study ID, by session UUID. `headers` is oldest first."""
    derived_ids = {header.session: derive_study_id(header.session) for header in headers}
    partition = Partition(collect_pairs(annotations, "same_study"))
    first_ids: dict[StudyKey, str] = {}
    for header in headers:
        derived_id = derived_ids[header.session]
        partition.merge_sets(first_ids.setdefault(get_study_key(header), derived_id), derived_id)
        partition.merge_sets(derived_id, header.study_id or derived_id)
    for first, second in combinations(first_ids, 2):
        if first.is_same_study(second):
            partition.merge_sets(first_ids[first], first_ids[second])
    ids_by_root: dict[str, str] = {}
    study_ids = {}
    for header in headers:
        derived_id = derived_ids[header.session]
        root = partition.find_root(derived_id)
        study_ids[header.session] = ids_by_root.setdefault(root, header.study_id or derived_id)
    return study_ids
