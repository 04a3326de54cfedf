"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from earmark.errors import EarmarkError

JsonOption = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
StudyArgument = Annotated[
    Path, typer.Argument(metavar="STUDY", help="A study file, or its directory.")
]
SessionsArgument = Annotated[
    Path, typer.Argument(metavar="SESSIONS", help="A directory of session logs, at any depth.")
]
SessionsOption = Annotated[
    Path | None,
    typer.Option(
        "--sessions",
        metavar="DIR",
        help="The sessions directory. Default: Documents/Earmark/sessions, or sessions/ in a "
        "source checkout.",
    ),
]
ColumnsOption = Annotated[
    list[str] | None,
    typer.Option(
        "--column",
        metavar="NAME=HEADER",
        help="Map a column name to your table's header, as in subject=listener, or to a position, "
        "as in winner=1. Repeatable.",
    ),
]
HtmlOption = Annotated[
    Path | None, typer.Option("--to", metavar="FILE.html", help="Also write an HTML report.")
]
FiguresOption = Annotated[
    Path | None,
    typer.Option("--figures", metavar="DIR", help="Also write each figure as SVG and PDF."),
]


def parse_column_mapping(columns: list[str] | None) -> dict[str, str]:
    """Parse `--column NAME=HEADER` values into a mapping from Earmark's name to the header."""
    assignments = (split_assignment("--column", text, "subject=listener") for text in columns or ())
    return {name.lower(): header for name, header in assignments}


def split_assignment(option: str, assignment: str, example: str) -> tuple[str, str]:
    name, equals, value = assignment.partition("=")
    if not equals:
        raise EarmarkError(
            f"{option} {assignment}: the = is missing. Write it like {option} {example}."
        )
    return name.strip(), value.strip()
