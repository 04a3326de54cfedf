"""The record of how a user's table was interpreted."""

from dataclasses import dataclass, field


@dataclass(frozen=True, kw_only=True)
class TableReading:
    """The field names are the keys of `reading` in `earmark fit --json`."""

    layout: str  # a value of --layout
    sheet: str = ""
    unused_sheets: tuple[str, ...] = ()
    has_header: bool = True
    columns: dict[str, str] = field(default_factory=dict)  # role -> header, or header pattern
    rating_columns: tuple[str, ...] = ()  # the headers that a wide layout stacks
    unused_columns: tuple[str, ...] = ()
    codes: dict[str, str] = field(default_factory=dict)  # cell text -> meaning
    scale: str = ""  # a value of --scale; empty if there are no ratings
    reference: str = ""
