from pathlib import Path
from typing import Annotated

import typer

from earmark.cli.option_groups import ModelOptions, SourceOptions, expand_option_groups
from earmark.cli.options import FiguresOption, JsonOption
from earmark.cli.output import check_html_path, print_json, print_notes, show_progress, write_files
lazy from earmark.analysis.report.study import build_report
lazy from earmark.analysis.results import analyse_dataset


@expand_option_groups
def run_command(
    to: Annotated[Path, typer.Option(metavar="FILE.html", help="Where to write the report.")],
    source: SourceOptions,
    model: ModelOptions,
    figures: FiguresOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write the full analysis as one HTML file."""
    check_html_path(to)
    settings = model.to_settings()
    dataset, features = source.read_dataset_and_features()
    with show_progress("Fitting") as progress:
        results = analyse_dataset(dataset, settings, features, progress)
    with show_progress("Cross-validating") as progress:
        document = build_report(results, progress)
    files = write_files(document, to, figures)
    if as_json:
        print_json(
            {"files": files, "flagged": results.screening.flagged_subjects, "notes": results.notes}
        )
    else:
        print(f"Wrote {to}" + (f", and its figures to {figures}" if figures else ""))
        print_notes(results.notes)
