"""`earmark import`: converts one webMUSHRA configuration to one study."""

import re
from dataclasses import dataclass
from pathlib import Path
from textwrap import wrap
from typing import Any, get_args

from earmark.errors import EarmarkError
from earmark.progress import Progress
from earmark.storage.files import write_atomically
from earmark.storage.tables.table import write_table
from earmark.study.issues import list_error_messages
from earmark.study.phrases import Language
from earmark.study.steps.base.adaptive import AdaptiveStep
from earmark.study.steps.base.reference import ReferenceStep
from earmark.study.validation.loading import STUDY_FILE, parse_study
from earmark.study.validation.validator import validate_study
from earmark.study.webmushra.configuration import ImportNotes, MappingReader, read_configuration
from earmark.study.webmushra.content import FileResolver
from earmark.study.webmushra.ordering import PageListConverter
from earmark.study.webmushra.pages import PageConverter
from earmark.study.webmushra.questions import name_questions
from earmark.study.yaml.document import parse_document
from earmark.study.yaml.writer import dump_block_yaml

_MAX_TITLE_LENGTH = 200
_DOWNLOADS_FILE = "downloads.csv"
_MAX_PAGES = 1000
_BROWSER_KEYS = ("bufferSize", "stopOnErrors")


@dataclass(frozen=True, kw_only=True)
class ImportResult:
    """The field names are the keys of `earmark import --json`."""

    study: Path
    steps: int
    notes: list[str]  # features that were dropped or behave differently
    faults: list[str]  # validation errors, such as missing audio


def import_configuration(
    path: Path, directory: Path, progress: Progress | None = None
) -> ImportResult:
    data = read_configuration(path).data
    notes = ImportNotes()
    root, files = MappingReader(data, notes), FileResolver(path, data, directory)
    if not (entries := root.pop_list("pages")):
        raise EarmarkError(
            f"{path}: this is not a webMUSHRA configuration: it has no list of `pages`. Choose a "
            "file from webMUSHRA's `configs` directory."
        )
    if _count_pages(entries) > _MAX_PAGES:
        raise EarmarkError(f"{path}: it has over {_MAX_PAGES:,} pages. Split it up.")
    study, pages = _convert_root(root, path), PageConverter(files)
    steps = PageListConverter(pages, notes).convert_pages(entries)
    name_questions(steps, pages.contents, notes)
    if not steps:
        raise EarmarkError("\n".join([f"{path}: none of its pages can be carried over.", *notes]))
    if files.downloads:
        notes.add_note(f"Audio on the web must be downloaded: {_DOWNLOADS_FILE} says where to.")
    study |= ({"phrases": pages.phrases} if pages.phrases else {}) | {"steps": steps}
    text, target = _format_header(notes) + dump_block_yaml(study) + "\n", directory / STUDY_FILE
    try:
        parsed_study = parse_study(parse_document(text, Path("the study")))
    except EarmarkError as error:
        raise EarmarkError(f"{path}: it cannot be one study. Split it up. ({error})") from None
    names = [STUDY_FILE, *files.images.values(), *([_DOWNLOADS_FILE] if files.downloads else [])]
    for output_path in (directory / name for name in names):
        if output_path.exists() or output_path.is_symlink():
            raise EarmarkError(
                f"{output_path} exists already and was not changed. Choose another directory."
            )
    for source, name in files.images.items():
        write_atomically(directory / name, source.read_bytes())
    write_atomically(target, text.encode())
    if files.downloads:
        write_table(directory / _DOWNLOADS_FILE, ("address", "save_as"), files.downloads.items())
    errors = _list_faults(target, files.downloads, progress)
    if not any(isinstance(step, AdaptiveStep | ReferenceStep) for step in parsed_study.steps):
        errors.append(
            "The study has no listening trial: no page of the configuration became one. Add a "
            "listening step, or correct the pages that are left out and import again."
        )
    return ImportResult(study=target, steps=len(steps), notes=list(notes), faults=errors)


def _list_faults(target: Path, downloads: dict[str, str], progress: Progress | None) -> list[str]:
    """Return the validation errors, with one message for all audio that is yet to be downloaded."""
    try:
        validate_study(target, progress=progress)
    except EarmarkError as error:
        errors = list_error_messages(error)
    else:
        return []
    directory = target.parent
    missing = {url: name for url, name in downloads.items() if not (directory / name).is_file()}
    if not missing:
        return errors
    address, name = next(iter(missing.items()))
    names = re.compile("|".join(map(re.escape, missing.values())))
    return [
        f"The audio is on the web, and Earmark plays only local files. Download {address} to "
        f"{directory / name}. {directory / _DOWNLOADS_FILE} lists every address "
        f"({len(downloads):,}) with its path.",
        *(message for message in errors if not names.search(message.replace("\\", "/"))),
    ]


def _count_pages(entry: Any) -> int:
    return sum(map(_count_pages, entry)) if isinstance(entry, list) else 1


def _convert_root(root: MappingReader, path: Path) -> dict[str, Any]:
    name, test_id, language = map(root.pop_text, ("testname", "testId", "language"))
    # Sessions are grouped by title. webMUSHRA groups them by id, and many tests share a name.
    title = f"{name} ({test_id})" if name and test_id else name or test_id or path.stem
    study = {"title": title[-_MAX_TITLE_LENGTH:], "loudness": "common", "features": "none"}
    if test_id:
        study["webmushra_id"] = test_id
    if language not in ("", *get_args(Language)):
        root.add_note(
            f"The booth has no translation for {language!r}. Give its text under `phrases`."
        )
    elif language not in ("", "en"):
        study["language"] = language
    if root.pop_value("remoteService"):
        root.add_note("`remoteService` is not used: sessions are saved on this computer.")
    for key in _BROWSER_KEYS:
        root.pop_value(key)
    root.report_unread_keys()
    return study


def _format_header(notes: ImportNotes) -> str:
    lines = ["Imported from webMUSHRA."]
    for note in notes:
        lines += wrap(note, 96, initial_indent="- ", subsequent_indent="  ")
    return "".join(f"# {line}\n" for line in lines)
