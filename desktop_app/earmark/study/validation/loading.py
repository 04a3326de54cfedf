"""Parses a study file and validates it against the schema, without reading its audio."""

import re
from collections.abc import Iterator
from pathlib import Path

from pydantic import ValidationError

from earmark.study.definition import Study
from earmark.study.issues import StudyValidationError, ValidationIssue, convert_schema_errors
from earmark.study.yaml.document import Document, normalize_keys, read_document

STUDY_FILE = "study.yaml"


def get_study_file(path: Path) -> Path:
    """Return `path`, or the study file inside it if it is a directory."""
    return path / STUDY_FILE if path.is_dir() else path


def load_study(path: Path) -> Study:
    return parse_study(read_document(get_study_file(path)))


def parse_study(document: Document) -> Study:
    if not isinstance(document.data, dict):
        message = (
            "this is not a study file: it needs `title`, `stimuli` and `steps`. Use a template."
        )
        raise StudyValidationError(document, [ValidationIssue((), message)])
    issues = list(_find_keys_in_heading(document))
    try:
        study = Study.model_validate(document.data)
    except ValidationError as error:
        issues += convert_schema_errors(error)
    if issues:
        raise StudyValidationError(document, issues)
    return study


def _find_keys_in_heading(document: Document) -> Iterator[ValidationIssue]:
    """Report top lines such as `level -30`, which would otherwise be ignored as a heading."""
    unset_keys = Study.model_fields.keys() - normalize_keys(document.data).keys()
    for word in re.findall(r"^\w+", document.heading, re.MULTILINE):
        if word.casefold() in unset_keys:
            fix = "Put a colon after that word, or # before the line to make it a comment."
            yield ValidationIssue((), f"a line at the top starts with the key {word!r}. {fix}")
