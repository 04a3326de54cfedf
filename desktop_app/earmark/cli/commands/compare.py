from typing import Annotated

import typer

from earmark.cli.option_groups import SourceOptions, expand_option_groups
from earmark.cli.options import FiguresOption, HtmlOption, JsonOption
from earmark.cli.output import check_html_path, emit_result, show_progress
lazy from earmark.analysis.evaluation.comparison import compare_models
lazy from earmark.analysis.evaluation.cross_validation import CrossValidationSettings
lazy from earmark.analysis.json_output.compare import serialize_comparisons
lazy from earmark.analysis.report.comparison import build_comparison_document


@expand_option_groups
def run_command(
    source: SourceOptions,
    folds: Annotated[
        int,
        typer.Option(
            metavar="N", min=2, max=100, help="Cross-validation folds, of answers or items."
        ),
    ] = 10,
    repeats: Annotated[
        int,
        typer.Option(metavar="N", min=1, max=100, help="Random subsets of each size in a fold."),
    ] = 1,
    to: HtmlOption = None,
    figures: FiguresOption = None,
    as_json: JsonOption = False,
) -> None:
    """Compare models by cross-validation on your data."""
    check_html_path(to)
    dataset, features = source.read_dataset_and_features()
    with show_progress("Cross-validating") as progress:
        comparisons = compare_models(
            dataset, features, CrossValidationSettings(folds=folds, repeats=repeats), progress
        )
    result = serialize_comparisons(comparisons, dataset.notes)
    emit_result(
        build_comparison_document(dataset, comparisons), result if as_json else None, to, figures
    )
