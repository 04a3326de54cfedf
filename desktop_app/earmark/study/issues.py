"""Validation issues of a study, each with its key path, cause and fix."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from earmark.errors import EarmarkError
from earmark.study.schema.base import suggest_alternative
from earmark.study.yaml.document import Document, KeyPath

_EXPECTED_FORMS = {
    "model_type": "lines of 'name: value', indented below it",
    "dict_type": "lines of 'name: value', indented below it",
    "list_type": "a list, with '- ' before each entry",
    "string_type": "text (put quotes around it if it contains ': ' or starts with { or [)",
    "int_parsing": "a whole number, such as 40",
    "float_parsing": "a number, such as 1.5",
    "bool_parsing": "true or false",
}


@dataclass(frozen=True)
class ValidationIssue:
    key_path: KeyPath  # from the root of the file
    message: str

    def prepend_path(self, *prefix: str | int) -> ValidationIssue:
        """Return this issue with `prefix` prepended to its key path."""
        return ValidationIssue((*prefix, *self.key_path), self.message)


class StudyValidationError(EarmarkError):
    """All validation issues of a study, sorted by line number."""

    def __init__(self, document: Document, issues: Iterable[ValidationIssue]) -> None:
        self.issues = sorted(
            dict.fromkeys(issues), key=lambda issue: document.get_line_number(issue.key_path) or 0
        )
        self.messages = [
            f"{document.format_location(issue.key_path)}: {issue.message}" for issue in self.issues
        ]
        super().__init__("\n".join(self.messages))


def list_error_messages(error: EarmarkError) -> list[str]:
    """Return one message per issue. Any other error, such as an unreadable file, gives one."""
    return error.messages if isinstance(error, StudyValidationError) else [str(error)]


def convert_schema_errors(error: ValidationError) -> Iterator[ValidationIssue]:
    for details in error.errors():
        yield ValidationIssue(details["loc"], _format_message(details))


def _format_message(details: ErrorDetails) -> str:
    error_type, value = details["type"], details["input"]
    key = next((part for part in reversed(details["loc"]) if isinstance(part, str)), "the study")
    if error_type == "extra_forbidden":
        return f"unknown key {key!r}. {suggest_alternative(key, value.known)}"
    if error_type == "missing":
        return f"{key} is missing. Give that key a value."
    if error_type == "value_error":
        return str(details["ctx"]["error"])
    if error_type in ("too_short", "string_too_short") and not value:
        return f"{key} is empty. Fill it in."
    subject = f"{key} is {value[:60]!r}, but" if isinstance(value, str) else key
    if error_type in _EXPECTED_FORMS:
        return f"{subject} should be {_EXPECTED_FORMS[error_type]}."
    _, should, requirement = details["msg"].partition("should ")
    return f"{subject} should {requirement}." if should else f"{key}: {details['msg']}."
