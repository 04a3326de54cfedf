"""Overrides of how a table is read. No heavy imports, because the CLI loads this at start-up."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

Layout = Literal[
    "long",
    "by-item",
    "by-subject",
    "by-vote",
    "by-question",
    "batch",
    "lists",
    "matrix",
    "webmushra",
]
LAYOUT_DESCRIPTIONS = {
    "long": "a row for each answer",
    "by-item": "a column for each condition",
    "by-subject": "a column for each subject",
    "by-vote": "a column for each vote",
    "by-question": "a column for each question",
    "batch": "several trials to a row",
    "lists": "a list of ratings in a cell",
    "matrix": "counts of the row's wins over the column",
    "webmushra": "a result file of webMUSHRA",
}
WIDE_LAYOUT_ROLES = {
    "by-item": "item",
    "by-subject": "subject",
    "by-vote": "",
    "by-question": "question",
}
"""The role of the headers of each wide layout's rating columns."""


@dataclass(frozen=True, kw_only=True)
class TableOptions:
    """Each field that is None or empty is inferred from the table."""

    layout: Layout | None = None
    sheet: str | None = None  # name of a workbook's sheet
    has_header: bool | None = None
    rating_columns: tuple[str, ...] = ()  # of a wide layout: headers, or patterns such as vote_*
    codes: Mapping[str, str] = field(default_factory=dict)  # cell text -> meaning
    scale: str | None = None  # mushra, difference, none or LOW..HIGH
    reference: str | None = None  # id of the hidden reference; "" if there is none
