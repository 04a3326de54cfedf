from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from earmark.cli.options import JsonOption
from earmark.cli.output import print_json, print_notes, show_progress
lazy from earmark.analysis.wording import format_count
lazy from earmark.study.webmushra.importing import import_configuration


def run_command(
    configuration: Annotated[Path, typer.Argument(metavar="CONFIG.yaml", help="A webMUSHRA test.")],
    to: Annotated[Path, typer.Option(metavar="DIR", help="Where to write study.yaml.")],
    as_json: JsonOption = False,
) -> None:
    """Convert a webMUSHRA configuration into a study."""
    with show_progress("Checking the audio") as progress:
        imported = import_configuration(configuration, to, progress)
    if as_json:
        print_json(asdict(imported))
        return
    print(f"Wrote {imported.study}, with {format_count(imported.steps, 'step')}.")
    print_notes(imported.notes)
    if imported.faults:
        heading = "Errors to fix before it can run (`earmark check` lists those that remain):"
        print(heading, *imported.faults, sep="\n  ")
    else:
        print(f'It passes every check. Next: earmark run "{imported.study}"')
