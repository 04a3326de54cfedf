"""The items' Gaussian mixtures, on which `compare` evaluates the probability product kernel."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from earmark.analysis.data.dataset import Dataset
from earmark.analysis.statistics.individual import select_feature_rows
from earmark.sound.feature_names import FeatureSetName
from earmark.storage.tables.features import FeatureTable
lazy from earmark.sound.features import extract_features

_VARIANCE_FLOOR = 1e-3  # relative to a feature's largest variance


def find_mixtures(
    dataset: Dataset, items: Sequence[str], features: FeatureTable | None
) -> Sequence[Any] | None:
    """Return (weights, means, variances) for each of `items`, from `features` or the audio."""
    gaussians = _read_gaussians(features, items) if features else None
    return gaussians or _fit_audio_mixtures(dataset, items)


def _read_gaussians(features: FeatureTable, items: Sequence[str]) -> list[Any] | None:
    """Return one Gaussian per item, from the column pairs `NAME_mean` and `NAME_variance`."""
    columns = {
        name: column
        for group, table in select_feature_rows(features, items).items()
        for name, column in zip(features.names[group], table.T, strict=True)
    }
    pairs = [
        (columns[name], variance)
        for name in columns
        if (variance := columns.get(f"{name.removesuffix('_mean')}_variance")) is not None
        and name.endswith("_mean")
        and variance.max() > 0
    ]
    if not pairs:
        return None
    means, variances = np.transpose(pairs, (1, 2, 0))
    variances = np.maximum(variances, _VARIANCE_FLOOR * variances.max(axis=0))
    return [([1.0], [mean], [variance]) for mean, variance in zip(means, variances, strict=True)]


def _fit_audio_mixtures(dataset: Dataset, items: Sequence[str]) -> Sequence[Any] | None:
    """Return None unless each item is one audio file that is still where its log says."""
    paths = {
        stimulus.id: Path(record.header.study_path).parent / stimulus.file
        for record in dataset.records
        for stimuli in record.header.stimuli
        for stimulus in stimuli
        if not stimulus.condition
    }
    if not all(item in paths and paths[item].is_file() for item in items):
        return None
    is_spectral = dataset.records[-1].study.features == "spectral_mixture"
    feature_set: FeatureSetName = "spectral_mixture" if is_spectral else "mfcc_mixture"
    return extract_features([paths[item] for item in items], feature_set).mixtures
