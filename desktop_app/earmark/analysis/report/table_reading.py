"""The statement of how a user's table was read, with which a fit or a report begins."""

from collections.abc import Iterator

from earmark.analysis.data.dataset import Dataset
from earmark.analysis.data.table_reading import TableReading
from earmark.analysis.reading.options import LAYOUT_DESCRIPTIONS, WIDE_LAYOUT_ROLES
from earmark.analysis.reading.scales import find_reference_names
from earmark.analysis.report.document import ReportTable, Section
from earmark.analysis.wording import format_list

_SCALE_DESCRIPTIONS = {
    "mushra": "MUSHRA, from 0 to 100",
    "difference": "difference grades of BS.1116",
    "none": "points, with no known limits",
}


def iter_reading_section(dataset: Dataset, *, with_options: bool = True) -> Iterator[Section]:
    """Yield one section if the source is a user's table."""
    if dataset.reading:
        rows = [
            *_iter_layout_rows(dataset, dataset.reading),
            *_iter_answer_rows(dataset, dataset.reading),
        ]
        columns = ("part", "reading", "option to change it")[: 2 + with_options]
        table = ReportTable("Read as", columns, [row[: len(columns)] for row in rows])
        yield Section("How the table was read", [table])


def _iter_layout_rows(dataset: Dataset, reading: TableReading) -> Iterator[tuple[str, str, str]]:
    if reading.unused_sheets:
        yield "sheet", f"{reading.sheet}, not {format_list(reading.unused_sheets, 4)}", "--sheet"
    yield "layout", f"{reading.layout}: {LAYOUT_DESCRIPTIONS[reading.layout]}", "--layout"
    if not reading.has_header:
        yield "header", "none: the first row holds answers", "--header"
    if "subject" not in reading.columns and reading.layout != "by-subject":
        is_named = dataset.subjects != ("",)
        text = "one for each row" if is_named else "none: all answers are taken as independent"
        yield "subject", text, "" if reading.layout == "matrix" else "--column subject="
    for role, header in reading.columns.items():
        yield role, header, f"--column {role}="
    if reading.rating_columns:
        noun = WIDE_LAYOUT_ROLES.get(reading.layout, "question") or "vote"
        yield f"{noun}s", format_list(reading.rating_columns, 6), "--ratings"
    yield "not used", format_list(reading.unused_columns, 8) or "no column", ""


def _iter_answer_rows(dataset: Dataset, reading: TableReading) -> Iterator[tuple[str, str, str]]:
    if reading.codes:
        codes = (f"{text} = {meaning}" for text, meaning in reading.codes.items())
        yield "codes", format_list(codes, 7), "--code"
    if not reading.scale:
        return
    yield "scale", _SCALE_DESCRIPTIONS.get(reading.scale, reading.scale), "--scale"
    names = find_reference_names(item for question in dataset.questions for item in question.items)
    if reading.reference:
        text = reading.reference
    elif names:
        text = f"none: {names[0]} is an ordinary condition"
    else:
        text = "none, so nobody is screened by it" if "mushra" in reading.scale else "none"
    yield "hidden reference", text, "--reference"
