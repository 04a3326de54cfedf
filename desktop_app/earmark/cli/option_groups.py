"""Groups of options that several commands share. Each field of a group is one option."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from earmark.analysis.reading.options import LAYOUT_DESCRIPTIONS, Layout, TableOptions
from earmark.analysis.settings import FitSettings, Link, Prior, Unit
from earmark.cli.options import ColumnsOption, parse_column_mapping, split_assignment
from earmark.cli.output import show_progress
lazy from earmark.analysis.data.dataset import Dataset
lazy from earmark.analysis.reading.source import read_source
lazy from earmark.analysis.reading.table_loading import load_table
lazy from earmark.storage.tables.features import FeatureTable, read_features


def expand_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Replace each dataclass parameter of `command` by its fields, since Typer has no groups."""
    parameters = inspect.signature(command).parameters
    groups = {
        name: inspect.signature(parameter.annotation).parameters
        for name, parameter in parameters.items()
        if isinstance(parameter.annotation, type) and is_dataclass(parameter.annotation)
    }

    @wraps(command)
    def run_command(**arguments: Any) -> None:
        for name, fields in groups.items():
            values = {field: arguments.pop(field) for field in fields}
            arguments[name] = parameters[name].annotation(**values)
        command(**arguments)

    expanded = [
        field.replace(kind=field.KEYWORD_ONLY)
        for name, parameter in parameters.items()
        for field in groups.get(name, {name: parameter}).values()
    ]
    vars(run_command)["__signature__"] = inspect.Signature(expanded)
    run_command.__annotations__ = {field.name: field.annotation for field in expanded}
    return run_command


@dataclass(frozen=True)
class SourceOptions:
    source: Annotated[
        Path,
        typer.Argument(
            metavar="SOURCE",
            help="A directory of sessions, an export, or a table (CSV, TSV, xlsx).",
        ),
    ]
    features: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A feature table, with one row per item.")
    ] = None
    columns: ColumnsOption = None
    layout: Annotated[
        Layout | None,
        typer.Option(
            metavar="NAME",
            help=f"A table's layout: {', '.join(LAYOUT_DESCRIPTIONS)}. Default: inferred.",
        ),
    ] = None
    sheet: Annotated[
        str | None, typer.Option(metavar="NAME", help="The workbook's sheet to read.")
    ] = None
    header: Annotated[
        bool | None, typer.Option(help="Whether the table's first row names its columns.")
    ] = None
    ratings: Annotated[
        list[str] | None,
        typer.Option(
            metavar="HEADER",
            help="A wide table's column of ratings, or a pattern such as vote_*. Repeatable.",
        ),
    ] = None
    codes: Annotated[
        list[str] | None,
        typer.Option(
            "--code",
            metavar="MEANING=TEXT",
            help="Say what a table's answer code means: a, b, tie, yes, no, missing or a rating, "
            "as in tie=s or 5=Excellent. Repeatable.",
        ),
    ] = None
    scale: Annotated[
        str | None,
        typer.Option(
            "--scale",
            metavar="NAME",
            help="A table's rating scale: mushra, difference, none, or a range such as 1..5.",
        ),
    ] = None
    reference: Annotated[
        str | None, typer.Option(metavar="ID", help="A MUSHRA table's hidden reference.")
    ] = None
    exclude: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Exclude a subject. Repeatable.")
    ] = None

    def read_dataset_and_features(self) -> tuple[Dataset, FeatureTable | None]:
        names, options = parse_column_mapping(self.columns), self._parse_table_options()
        features = read_features(self.features, names.get("item")) if self.features else None
        # `--column item=` also names the ids of the feature table, and may be meant for it alone.
        if features and features.id_column.casefold() == names.get("item", "").casefold():
            answers = load_table(self.source, names, options)[0] if self.source.is_file() else ()
            if names["item"] not in answers:
                del names["item"]
        with show_progress("Reading") as progress:
            dataset = read_source(
                self.source,
                columns=names,
                table_options=options,
                exclude=self.exclude or (),
                progress=progress,
            )
        return dataset, features

    def _parse_table_options(self) -> TableOptions:
        assignments = (split_assignment("--code", text, "tie=s") for text in self.codes or ())
        return TableOptions(
            layout=self.layout,
            sheet=self.sheet,
            has_header=self.header,
            rating_columns=tuple(self.ratings or ()),
            codes={text: meaning for meaning, text in assignments},
            scale=self.scale,
            reference=self.reference,
        )


@dataclass(frozen=True)
class ModelOptions:
    unit: Annotated[Unit, typer.Option(help="The unit of paired-comparison scores.")] = "probit"
    likelihood: Annotated[
        Link, typer.Option(help="Thurstone's model (probit), or Bradley-Terry (logit).")
    ] = "probit"
    prior: Annotated[Prior, typer.Option(help="flat gives pooled maximum-likelihood scores.")] = (
        "learned"
    )
    groups: Annotated[
        list[str] | None,
        typer.Option(
            "--group",
            metavar="NAME",
            help="A between-subject factor or numeric covariate: a questionnaire's question, an "
            "annotation or a column. Repeatable.",
        ),
    ] = None
    factors: Annotated[
        list[str] | None,
        typer.Option(
            "--factor",
            metavar="NAME",
            help="A crossed factor of the conditions: a column, or the next part of names such as "
            "opus_32. Repeatable.",
        ),
    ] = None
    margin: Annotated[
        float | None,
        typer.Option(metavar="X", help="Test equivalence within ±X, in the unit of the scores."),
    ] = None
    exclude_flagged: Annotated[
        bool, typer.Option("--exclude-flagged", help="Exclude the subjects that screening flags.")
    ] = False

    def to_settings(self) -> FitSettings:
        return FitSettings(
            unit=self.unit,
            likelihood=self.likelihood,
            prior=self.prior,
            groups=tuple(self.groups or ()),
            factors=tuple(self.factors or ()),
            margin=self.margin,
            exclude_flagged=self.exclude_flagged,
        )
