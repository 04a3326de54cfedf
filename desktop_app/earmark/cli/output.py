"""Command output: results on stdout or in files, and progress on stderr."""

import json
import shutil
import sys
import textwrap
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

lazy from rich.console import Console
lazy from rich.progress import Progress

from earmark.errors import EarmarkError
lazy from earmark.analysis.report.document import Caution, Document, ReportTable, Text
lazy from earmark.analysis.report.writing import write_figures, write_html

_PROGRESS_DELAY_SECONDS = 0.5


def print_json(result: object) -> None:
    print(json.dumps(result, indent=2, default=str, allow_nan=False))


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        print(f"Note: {note}")


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print aligned columns, with numbers right-aligned. Cells are never parsed as markup."""
    cells = [list(row) for row in rows]
    lines = [list(columns), *([_format_cell(cell) for cell in row] for row in cells)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    is_numeric = [
        any(type(row[i]) not in (str, bool) for row in cells) for i in range(len(columns))
    ]
    for line in lines:
        fields = zip(line, widths, is_numeric, strict=True)
        print("  ".join(t.rjust(w) if right else t.ljust(w) for t, w, right in fields).rstrip())


def _format_cell(cell: object) -> str:
    return "" if cell is None else f"{cell:.3f}" if isinstance(cell, float) else str(cell)


@contextmanager
def show_progress(label: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a `progress(done, total)` callback. The bar appears after a delay, on a TTY only."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    bar = Progress(console=Console(stderr=True), transient=True)
    task = bar.add_task(label, total=None)
    # Started by a timer, because a long operation may never report progress.
    timer = threading.Timer(_PROGRESS_DELAY_SECONDS, bar.start)
    timer.start()
    try:
        yield lambda done, total: bar.update(task, completed=done, total=total)
    finally:
        timer.cancel()
        timer.join()
        bar.stop()


class _Number(str):
    """A formatted number, which `print_table` right-aligns."""


def print_document(document: Document) -> None:
    width = min(shutil.get_terminal_size().columns, 100)
    print(f"{document.title}\n{document.subtitle}")
    for section in document.sections:
        print(f"\n{section.title}\n{'-' * len(section.title)}")
        for part in section.parts:
            if isinstance(part, Text | Caution):
                text = f"Note: {part.text}" if isinstance(part, Caution) else part.text
                print(textwrap.fill(text, width, break_long_words=False, break_on_hyphens=False))
            elif isinstance(part, ReportTable) and not part.detail:
                print(f"\n{part.caption}:")
                cell_types = [
                    _Number if numeric else str for numeric in part.find_numeric_columns()
                ]
                rows = [
                    [f(text) for f, text in zip(cell_types, row, strict=True)]
                    for row in part.format_rows()
                ]
                print_table(part.columns, rows)
                print()


def check_html_path(html_path: Path | None) -> None:
    """Reject a path that is not HTML before any work, since a typo could overwrite input data."""
    if html_path and html_path.suffix.lower() not in (".html", ".htm"):
        raise EarmarkError(
            f"{html_path}: the report is HTML, so --to needs a name that ends in .html."
        )


def write_files(
    document: Document, html_path: Path | None, figure_directory: Path | None
) -> list[Path]:
    written = []
    if html_path:
        with show_progress("Drawing") as progress:
            write_html(document, html_path, progress)
        written.append(html_path)
    if figure_directory:
        with show_progress("Writing the figures") as progress:
            written += write_figures(document, figure_directory, progress)
    return written


def emit_result(
    document: Document, result: object, html_path: Path | None, figure_directory: Path | None
) -> None:
    """Write the requested files, then print `result` as JSON or, if it is None, `document`."""
    write_files(document, html_path, figure_directory)
    if result is not None:
        print_json(result)
        return
    print_document(document)
    for path in filter(None, (html_path, figure_directory)):
        print(f"Wrote {path}")
