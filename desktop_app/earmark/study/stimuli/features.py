"""Stimulus features for the model's prior: extracted from audio, or read from a table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, get_args

import numpy as np
from numpy.typing import DTypeLike, NDArray

from earmark.errors import EarmarkError
from earmark.progress import Progress
from earmark.sound.feature_names import FeatureSetName
from earmark.sound.features import extract_features
from earmark.storage.name_matching import resolve_path
from earmark.storage.tables.features import read_features
from earmark.storage.tables.table import write_table
from earmark.study.schema.base import suggest_alternative
from earmark.study.stimuli.sources import Source, Stimulus, find_stimuli
from earmark.study.yaml.document import normalize_key

NO_FEATURES = ("none", "off", "false", "no")
_FEATURE_SETS = get_args(FeatureSetName)


@dataclass(frozen=True, eq=False)
class LabelledFeatures:
    """The subset of the data frame interface that `Items` needs to label features."""

    values: NDArray[np.float64]
    columns: Sequence[str]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.values, dtype=dtype, copy=copy)


def is_table_name(features: str) -> bool:
    return normalize_key(features) not in (*NO_FEATURES, *_FEATURE_SETS)


def load_item_features(
    features: str, stimuli: Sequence[Stimulus], directory: Path, progress: Progress | None = None
) -> dict[str, Any]:
    """Return keyword arguments for `Items`, with one feature row per stimulus."""
    if normalize_key(features) in NO_FEATURES:
        return {}
    if is_table_name(features):
        return {"features": _read_feature_table(features, stimuli, directory)}
    if len({stimulus.processing.description for stimulus in stimuli if stimulus.processing}) > 1:
        return {}  # the features of a file do not describe its processed conditions
    name: Any = normalize_key(features)
    extracted = extract_features([stimulus.path for stimulus in stimuli], name, progress)
    if extracted.mixtures is not None:
        return {"mixtures": extracted.mixtures}
    groups = {
        group: LabelledFeatures(
            extracted.values[:, columns], [extracted.names[column] for column in columns]
        )
        for group, columns in extracted.groups.items()
    }
    return {"features": groups}


def select_feature_rows(features: Any, rows: list[int]) -> Any:
    """Return a result of `load_item_features`, reduced to the stimuli at the indices `rows`."""
    if isinstance(features, Mapping):
        return {name: select_feature_rows(value, rows) for name, value in features.items()}
    if isinstance(features, LabelledFeatures):
        return LabelledFeatures(features.values[rows], features.columns)
    return [features[row] for row in rows]


def write_features(
    directory: Path,
    output_path: Path,
    feature_set: FeatureSetName,
    progress: Progress | None = None,
) -> int:
    """Write a table that a study can use as its `features`, and return its row count."""
    stimuli, issues = find_stimuli([Source(file=str(directory))], Path.cwd())
    if issues:
        raise EarmarkError("\n".join(issue.message for issue in issues))
    extracted = extract_features([stimulus.path for stimulus in stimuli], feature_set, progress)
    group_of = {column: group for group, columns in extracted.groups.items() for column in columns}
    names = [f"{group_of[column]}.{name}" for column, name in enumerate(extracted.names)]
    rows = zip(stimuli, extracted.values.tolist(), strict=True)
    write_table(
        output_path, ["item", *names], ([stimulus.id, *values] for stimulus, values in rows)
    )
    return len(stimuli)


def _read_feature_table(
    file_name: str, stimuli: Sequence[Stimulus], directory: Path
) -> dict[str, Any]:
    path = resolve_path(directory, file_name)
    if not path.is_file():
        raise EarmarkError(
            f"{file_name!r} is neither a table nor a set of features. "
            f"{suggest_alternative(file_name, ['none', *_FEATURE_SETS])}"
        )
    spellings = [
        (stimulus.id, stimulus.id + stimulus.path.suffix, stimulus.name) for stimulus in stimuli
    ]
    table = read_features(path).match_item_names(chain.from_iterable(spellings))
    row_indices = []
    for stimulus, names in zip(stimuli, spellings, strict=True):
        row = next((table.rows[name] for name in names if name in table.rows), None)
        if row is None:
            raise EarmarkError(f"{path}: there is no row for the item {stimulus.id!r}. Add one.")
        row_indices.append(row)
    return {
        group: LabelledFeatures(table.groups[group][row_indices], names)
        for group, names in table.names.items()
    }
