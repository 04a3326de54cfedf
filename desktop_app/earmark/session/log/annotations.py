"""Annotations: the experimenter's statements about sessions, one immutable file for each.

No file is ever modified, so the annotations of several booths merge by copying their files.
"""

import platform
import uuid
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, ValidationError

from earmark.errors import EarmarkError
from earmark.session.log.jsonl import decode_line, encode_line, read_log_bytes
from earmark.storage.files import sync_directories, write_atomically

ANNOTATION_DIRECTORY = "annotations"
ANNOTATION_SUFFIX = ".annotation"

SessionAnnotationKind = Literal[
    "pilot",
    "dismiss",
    "exclude_session",
    "exclude_subject",
    "note",
    "group",
    "correct_id",
    "same_subject",
]
AnnotationKind = Literal[
    SessionAnnotationKind, "same_study", "same_question", "same_stimulus", "withdraw", "undo"
]


class Annotation(BaseModel):
    """The field names are the serialized keys."""

    model_config = ConfigDict(frozen=True)

    event: Literal["annotation"] = "annotation"
    id: str
    sequence: int  # a Lamport clock: greater than that of every annotation that its author had
    time: AwareDatetime
    booth: str
    kind: AnnotationKind
    sessions: tuple[str, ...] = ()  # session UUIDs; for `withdraw`, their digests
    text: str = ""  # a reason, note, group or subject ID; for `withdraw`, the study's title
    # The annotation to undo, a session of the subject that `sessions` join, or the digest of a
    # withdrawn subject's latest session.
    target: str = ""
    study_ids: tuple[str, ...] = ()  # the studies of a declaration or a withdrawal
    pairs: tuple[tuple[str, str], ...] = ()  # content keys that are declared the same
    subject_numbers: tuple[int, ...] = ()  # the numbers that a withdrawal vacates

    @property
    def order_key(self) -> tuple[int, datetime, str]:
        """Orders annotations identically in every booth, even if their clocks differ."""
        return self.sequence, self.time, self.id


def create_annotation(
    kind: AnnotationKind, existing: Sequence[Annotation], **fields: Any
) -> Annotation:
    """Return a new annotation that is ordered after all of `existing`."""
    return Annotation(
        id=uuid.uuid4().hex[:10],
        sequence=max((annotation.sequence for annotation in existing), default=0) + 1,
        time=datetime.now().astimezone(),
        booth=platform.node(),
        kind=kind,
        **fields,
    )


def write_annotation(annotation: Annotation, log_directories: Iterable[Path]) -> None:
    """Save `annotation` in all of `log_directories` or in none. It is copied with their logs."""
    content = encode_line(annotation.model_dump(mode="json"))
    with ExitStack() as on_failure:
        for directory in sorted(set(log_directories)):
            path = directory / ANNOTATION_DIRECTORY / (annotation.id + ANNOTATION_SUFFIX)
            write_atomically(path, content)
            on_failure.callback(path.unlink)
            sync_directories(path)
        on_failure.pop_all()


def read_annotation(path: Path) -> Annotation:
    try:
        return Annotation.model_validate(decode_line(read_log_bytes(path)))
    except ValidationError as error:
        raise EarmarkError(
            f"{path}: this annotation cannot be read. Upgrade Earmark if a newer one wrote it. "
            "Otherwise restore the file from a backup, or delete it and annotate again."
        ) from error


def sort_annotations(annotations: Iterable[Annotation]) -> list[Annotation]:
    """Return each annotation once, oldest first."""
    unique = {annotation.id: annotation for annotation in annotations}.values()
    return sorted(unique, key=lambda item: item.order_key)


def filter_active_annotations(annotations: Sequence[Annotation]) -> list[Annotation]:
    """Return those of the sorted `annotations` that are in effect. An undo can itself be undone."""
    undone_ids: set[str] = set()
    for annotation in reversed(annotations):
        if annotation.kind == "undo" and annotation.id not in undone_ids:
            undone_ids.add(annotation.target)
    return [annotation for annotation in annotations if annotation.id not in undone_ids]


def collect_pairs(annotations: Iterable[Annotation], kind: AnnotationKind) -> list[tuple[str, str]]:
    """Return the pairs of keys that the annotations of one `kind` declare the same."""
    return [pair for item in annotations if item.kind == kind for pair in item.pairs]
