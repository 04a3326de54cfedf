from typing import Annotated

import typer

from earmark.cli.inputs import validate_study_interactively
from earmark.cli.options import JsonOption, SessionsOption, StudyArgument
from earmark.cli.output import print_json, print_notes
from earmark.errors import EarmarkError
from earmark.storage.directories import get_sessions_directory
lazy from earmark.analysis.wording import format_count
lazy from earmark.study.issues import list_error_messages


def run_command(
    study: StudyArgument,
    sessions: SessionsOption = None,
    allow_code: Annotated[
        bool, typer.Option("--allow-code", help="Allow the study's Python code without asking.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Validate a study and list its errors."""
    try:
        validated = validate_study_interactively(
            study, sessions or get_sessions_directory(), allow_code=allow_code
        )
    except EarmarkError as error:
        if as_json:
            print_json({"ready": False, "faults": list_error_messages(error)})
        raise
    title, minutes = validated.study.title, validated.minutes
    paths = {
        stimulus.path for resources in validated.step_resources for stimulus in resources.stimuli
    }
    if as_json:
        counts = {
            "stimuli": len(paths),
            "trials": validated.trial_count,
            "minutes": round(minutes, 1),
        }
        audio = {"rate": validated.rate, "channels": validated.channels, "notes": validated.notes}
        print_json({"ready": True, "faults": [], "title": title, **counts, **audio})
        return
    status = "Ready" if validated.trial_count else "No listening trials"
    print(
        f"{status}: {title}\n{format_count(len(paths), 'stimulus', 'stimuli')}, "
        f"{format_count(validated.trial_count, 'trial')}, about "
        f"{format_count(max(round(minutes), 1), 'minute')}"
        f"; {validated.rate} Hz on {format_count(validated.channels, 'channel')}."
    )
    if len(estimates := validated.session_estimates) > 1:
        print("\n".join(f"  {item.name}: {item.describe_length()}" for item in estimates))
    print_notes(validated.notes)
    if not validated.trial_count:
        print_notes(["The study has no listening trial. Add a listening step."])
