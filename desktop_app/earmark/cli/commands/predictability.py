from pathlib import Path
from typing import Annotated

import typer

from earmark.cli.options import (
    ColumnsOption,
    FiguresOption,
    HtmlOption,
    JsonOption,
    parse_column_mapping,
)
from earmark.cli.output import check_html_path, emit_result, show_progress
from earmark.errors import EarmarkError
lazy from earmark.analysis.json_output.predictability import serialize_predictability
lazy from earmark.analysis.report.sequences import build_predictability_document
lazy from earmark.analysis.sequences.reading import read_streams
lazy from earmark.analysis.sequences.summary import summarise_streams


def run_command(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A table with one symbol per row.")],
    symbol: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="A column of symbols. Repeatable.")
    ] = None,
    signal: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="A numeric column, quantized to three power levels."),
    ] = None,
    window: Annotated[
        float | None,
        typer.Option(metavar="MINUTES", min=1e-6, help="Split a timed log into windows."),
    ] = None,
    commonest: Annotated[
        bool, typer.Option("--commonest", help="Use each window's mode instead of its symbol set.")
    ] = False,
    gap: Annotated[
        str | None, typer.Option(metavar="SYMBOL", help="The symbol that marks missing data.")
    ] = None,
    columns: ColumnsOption = None,
    to: HtmlOption = None,
    figures: FiguresOption = None,
    as_json: JsonOption = False,
) -> None:
    """Estimate sequences' entropy rate and predictability."""
    check_html_path(to)
    streams = read_streams(
        file,
        names=parse_column_mapping(columns),
        symbols=symbol or (),
        signals=signal or (),
        gap=gap,
    )
    if window and not streams[0].has_timestamps:
        raise EarmarkError(
            f"{file}: --window needs times, and there is no column 'time'. "
            "Name the one that holds them, like --column time=when."
        )
    if window and (span := max(s.times.max() - s.times.min() for s in streams)) < 120 * window:
        raise EarmarkError(
            f"{file}: the longest log lasts {span:g} seconds, less than two windows. Choose a "
            "shorter --window, or write times as dates: plain numbers are read as seconds."
        )
    with show_progress("Measuring") as progress:
        summary = summarise_streams(streams, minutes=window, commonest=commonest, progress=progress)
    result = serialize_predictability(summary) if as_json else None
    emit_result(build_predictability_document(file.stem, summary), result, to, figures)
