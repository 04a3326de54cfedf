from dataclasses import replace
from typing import Annotated

import typer

from earmark.cli.option_groups import ModelOptions, SourceOptions, expand_option_groups
from earmark.cli.options import JsonOption
from earmark.cli.output import print_document, print_json, show_progress
lazy from earmark.analysis.json_output.fit import serialize_results
lazy from earmark.analysis.report.study import build_fit_summary
lazy from earmark.analysis.results import analyse_dataset


@expand_option_groups
def run_command(
    source: SourceOptions,
    model: ModelOptions,
    subjects: Annotated[
        bool, typer.Option("--subjects", help="Also fit each subject, overall and per programme.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Estimate scores with 95% confidence intervals."""
    settings = replace(
        model.to_settings(), subjects="all" if subjects else "quick" if as_json else "needed"
    )
    dataset, features = source.read_dataset_and_features()
    with show_progress("Fitting") as progress:
        results = analyse_dataset(dataset, settings, features, progress)
    if as_json:
        print_json(serialize_results(results))
    else:
        print_document(build_fit_summary(results))
