"""Finds the custom processor code in a study that awaits approval, without running it."""

from contextlib import suppress
from pathlib import Path

from earmark.errors import EarmarkError
from earmark.study.yaml.document import Document, read_document
lazy from earmark.study.code_approval import ProcessorCode, read_code
lazy from earmark.study.validation.loading import get_study_file
lazy from earmark.study.validation.partial import parse_valid_steps


def load_unapproved_code(study_path: Path) -> list[ProcessorCode]:
    try:
        return find_unapproved_code(read_document(get_study_file(study_path)))
    except EarmarkError:  # validation reports an unreadable study
        return []


def find_unapproved_code(document: Document) -> list[ProcessorCode]:
    """Return the unapproved code files of the valid steps in `document`."""
    by_digest = {}
    for processor in parse_valid_steps(document.data).list_processors():
        for path in processor.list_code_files():
            with suppress(EarmarkError):  # validation reports an unreadable code file
                code = read_code(document.path.resolve().parent / path)
                by_digest[code.digest] = code
    return [code for code in by_digest.values() if not code.is_approved]
