from typing import Annotated

import typer

from earmark.cli.options import FiguresOption, HtmlOption, JsonOption, StudyArgument
from earmark.cli.output import check_html_path, emit_result, show_progress
lazy from earmark.analysis.json_output.plan import serialize_plan
lazy from earmark.analysis.planning.plan import plan_study
lazy from earmark.analysis.report.planning import build_plan_document
lazy from earmark.study.validation.validator import validate_study


def run_command(
    study: StudyArgument,
    difference: Annotated[
        float,
        typer.Option(
            metavar="D",
            min=0.01,
            max=10,
            help="The effect size to detect: in score units, d' or tenths of a range.",
        ),
    ] = 1.0,
    listeners: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            min=4,
            max=1000,
            help="The number of simulated listeners. By default 12 to 48: more for fewer items.",
        ),
    ] = None,
    seed: Annotated[int, typer.Option(metavar="S", help="The random seed.")] = 0,
    to: HtmlOption = None,
    figures: FiguresOption = None,
    as_json: JsonOption = False,
) -> None:
    """Estimate power and precision by simulation."""
    check_html_path(to)
    with show_progress("Reading the audio") as progress:
        validated_study = validate_study(study, progress=progress)
    with show_progress("Simulating") as progress:
        study_plan = plan_study(
            validated_study,
            listeners=listeners,
            difference=difference,
            seed=seed,
            progress=progress,
        )
    result = serialize_plan(study_plan) if as_json else None
    emit_result(build_plan_document(study_plan), result, to, figures)
