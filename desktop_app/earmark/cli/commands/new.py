from pathlib import Path
from typing import Annotated

import typer

from earmark.cli.output import show_progress
lazy from earmark.study.templates.studies import create_study

_TEMPLATE_HELP = "preference, emotion, equaliser, compressor, mushra, bs1116 or abx."
_AUDIO_HELP = (
    "Your audio; by default, a copy of the demo audio. A grid of programmes and conditions is "
    "found from the file names. Without one, mushra, bs1116 and abx make impaired versions."
)


def run_command(
    template: Annotated[str, typer.Argument(metavar="TEMPLATE", help=_TEMPLATE_HELP)],
    directory: Annotated[Path, typer.Argument(metavar="DIR", help="Where to write study.yaml.")],
    audio: Annotated[Path | None, typer.Option(metavar="DIR", help=_AUDIO_HELP)] = None,
) -> None:
    """Create a study from a template."""
    with show_progress("Preparing the audio") as progress:
        path = create_study(template, directory, audio, progress)
    print(f'Wrote {path}. Edit it if you wish, then: earmark run "{path}"')
