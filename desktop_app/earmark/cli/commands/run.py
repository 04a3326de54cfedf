from typing import Annotated

import typer

from earmark.cli.options import SessionsOption, StudyArgument
from earmark.cli.windows import open_windows


def run_command(
    study: StudyArgument,
    subject: Annotated[
        str | None, typer.Option(metavar="ID", help="Start or resume this subject's session.")
    ] = None,
    device: Annotated[
        str | None, typer.Option(metavar="NAME", help="An output device, from `earmark devices`.")
    ] = None,
    sessions: SessionsOption = None,
    group: Annotated[
        str, typer.Option(metavar="NAME", help="The subject's group, at their first visit.")
    ] = "",
) -> None:
    """Validate a study, and open the console and the booth."""
    open_windows(study, subject, device, sessions, group)
