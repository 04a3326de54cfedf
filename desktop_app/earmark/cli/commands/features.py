from pathlib import Path
from typing import Annotated

import typer

from earmark.cli.output import show_progress
from earmark.sound.feature_names import FeatureSetName
lazy from earmark.analysis.wording import format_count
lazy from earmark.study.stimuli.features import write_features


def run_command(
    directory: Annotated[Path, typer.Argument(metavar="DIR", help="A directory of audio files.")],
    to: Annotated[Path, typer.Option(metavar="FILE.csv", help="The table to write.")],
    feature_set: Annotated[
        FeatureSetName, typer.Option("--set", help="The feature set.")
    ] = "default",
) -> None:
    """Write a table of audio features, one row per file."""
    with show_progress("Computing features") as progress:
        row_count = write_features(directory, to, feature_set, progress)
    print(f"Wrote {format_count(row_count, 'row')} to {to}")
