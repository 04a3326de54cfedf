from typing import Annotated

import typer

from earmark.cli.inputs import validate_study_interactively
from earmark.cli.options import JsonOption, SessionsOption, StudyArgument
from earmark.cli.output import print_json, show_progress
from earmark.storage.directories import get_sessions_directory
lazy from earmark.analysis.wording import format_count
lazy from earmark.session.simulated_sessions import simulate_sessions


def run_command(
    study: StudyArgument,
    subjects: Annotated[
        int, typer.Option(metavar="N", min=1, max=10_000, help="The number of listeners.")
    ] = 1,
    seed: Annotated[int, typer.Option(metavar="S", help="The random seed.")] = 0,
    sessions: SessionsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Run simulated listeners through a study. Their logs are marked as simulated."""
    sessions = sessions or get_sessions_directory()
    validated_study = validate_study_interactively(study, sessions)
    with show_progress("Simulating") as progress:
        logs = simulate_sessions(validated_study, sessions, subjects, seed, progress)
    if as_json:
        print_json({"simulated": True, "logs": logs})
    else:
        print(f"Wrote {format_count(len(logs), 'simulated session')} to {logs[0].parent}")
