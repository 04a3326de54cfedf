from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from earmark.cli.options import JsonOption, SessionsArgument
from earmark.cli.output import print_json, print_notes, show_progress
lazy from earmark.analysis.export import export_results
lazy from earmark.analysis.wording import format_count
lazy from earmark.session.store.declarations import select_study

_WEBMUSHRA_HELP = "Also write webMUSHRA's result files, which include the questionnaire answers."


def run_command(
    sessions: SessionsArgument,
    to: Annotated[Path, typer.Option(metavar="DIR", help="The output directory.")],
    webmushra: Annotated[bool, typer.Option("--webmushra", help=_WEBMUSHRA_HELP)] = False,
    study: Annotated[str | None, typer.Option(metavar="TITLE", help="Only this study.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Export sessions' answers, scores and subjects as CSV."""
    with show_progress("Exporting") as progress:
        exported = export_results(
            sessions, to, progress, webmushra=webmushra, study_id=select_study(sessions, study)
        )
    if as_json:
        print_json(asdict(exported))
        return
    names = ", ".join(path.name for path in exported.files)
    print(f"Exported {format_count(exported.sessions, 'session')} to {to}: {names}")
    print_notes(exported.notes)
