"""Validation and standardisation of feature tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from earmark.errors import EarmarkError
from earmark.learning.spaces.base import Stimulus
from earmark.model.arrays import Floats


@dataclass(frozen=True)
class FeatureGroup:
    """A named range of columns of the points, with the caller's column labels."""

    name: str
    columns: slice
    labels: tuple[str, ...]


def standardize_groups(
    features: Any, ids: Sequence[Stimulus], first_column: int
) -> tuple[list[FeatureGroup], list[Floats]]:
    """Drop constant columns, and scale each group's rows to a mean squared norm of 1."""
    if features is None:
        return [], []
    if isinstance(features, Mapping) and set(features) == set(ids):
        features = [features[item] for item in ids]  # a row for each id, and no groups
    groups, tables = [], []
    for name, table in (
        features.items() if isinstance(features, Mapping) else [("features", features)]
    ):
        numbers, labels = _parse_table(str(name), table, ids)
        # Rescale first: squares of extreme values would overflow or underflow.
        numbers = numbers / np.maximum(np.abs(numbers).max(axis=0), np.finfo(float).tiny)
        varying = np.ptp(numbers, axis=0) > 1e-12
        if not varying.any():
            continue
        numbers = numbers[:, varying]
        numbers -= numbers.mean(axis=0)
        numbers /= numbers.std(axis=0) * np.sqrt(numbers.shape[1])
        columns = slice(first_column, first_column + numbers.shape[1])
        kept = tuple(label for label, keep in zip(labels, varying, strict=True) if keep)
        groups.append(FeatureGroup(str(name), columns, kept))
        tables.append(numbers)
        first_column = columns.stop
    return groups, tables


def _align_rows(name: str, table: Any, ids: Sequence[Stimulus]) -> Any:
    """Return a DataFrame's rows in the order of `ids`; raise `EarmarkError` if ambiguous."""
    index = table.index.tolist()
    if index == list(ids):
        return table
    numbered = index == list(range(len(index)))
    missing = set(ids).difference(index)
    if numbered and not missing and len(index) == len(ids):
        raise EarmarkError(
            f"The rows of the table {name!r} are numbered, and the ids are those numbers in "
            "another order. Give table.to_numpy() to take the rows in order, or table.loc[ids] to "
            "match them by number."
        )
    if not missing and table.index.is_unique:
        return table.loc[list(ids)]
    # An integer index, even after sorting or filtering, cannot refer to non-numeric ids.
    if numbered or (table.index.dtype.kind == "i" and not any(str(i).isdigit() for i in ids)):
        return table
    problem = (
        f"no row for the item {next(item for item in ids if item in missing)!r}"
        if missing
        else f"several rows for {table.index[table.index.duplicated()].tolist()[0]!r}"
    )
    raise EarmarkError(
        f"The index of the table {name!r} has {problem}. Index it by the ids, or give "
        "table.to_numpy() to take the rows in order."
    )


def _parse_table(name: str, table: Any, ids: Sequence[Stimulus]) -> tuple[Floats, list[str]]:
    if hasattr(table, "loc"):
        table = _align_rows(name, table, ids)
    try:
        numbers = np.asarray(table, dtype=float)
    except (TypeError, ValueError) as error:
        raise EarmarkError(
            f"The table {name!r} holds something other than numbers ({error}). "
            "Give one row of numbers for each item."
        ) from error
    if numbers.ndim == 1:
        numbers = numbers[:, None]
    if numbers.ndim != 2 or len(numbers) != len(ids):
        raise EarmarkError(
            f"The table {name!r} has the shape {numbers.shape}, for {len(ids)} items. "
            "Give one row of numbers for each item."
        )
    labels = [str(label) for label in getattr(table, "columns", range(numbers.shape[1]))]
    if not np.isfinite(numbers).all():
        row, column = np.argwhere(~np.isfinite(numbers))[0]
        raise EarmarkError(
            f"The table {name!r} has {numbers[row, column]} for item {ids[row]!r}, in column "
            f"{labels[column]}. Fill the value in, or leave the column out."
        )
    return numbers, labels
