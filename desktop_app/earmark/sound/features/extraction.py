"""Extraction of a feature matrix from audio files."""

import functools
import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from earmark.errors import EarmarkError
from earmark.progress import Progress
from earmark.sound import cache
from earmark.sound.batch import map_files, measure_within_budget, unwrap_results
from earmark.sound.feature_names import FeatureSetName
from earmark.sound.features import compact, frames, published
from earmark.sound.features.descriptors import Columns
from earmark.sound.features.mixtures import Mixture, fit_mixtures
from earmark.sound.files import AudioFile, Samples
from earmark.sound.filters import Floats

VERSION = 3
_MAX_MIXTURE_FRAME_COUNT = 600

# For each published set: its frame feature function and mixture component count.
_PUBLISHED_SETS: dict[FeatureSetName, tuple[Callable[[Samples], dict[str, Columns]], int]] = {
    "mfcc_mixture": (published.compute_mfcc_with_deltas, 2),
    "frame_statistics": (published.compute_mfcc_with_shapes, 0),
    "spectral_mixture": (published.compute_mfcc_with_contrast, 3),
}


@dataclass(frozen=True, eq=False)
class Features:
    names: list[str]  # of the columns
    values: Floats  # (files, columns), each in its own units
    groups: dict[str, list[int]]
    mixtures: list[Mixture] | None


def get_cache_namespace(feature_set: FeatureSetName) -> str:
    return f"features-{feature_set}-{VERSION}"


def extract_features(
    paths: Sequence[Path], feature_set: FeatureSetName = "default", progress: Progress | None = None
) -> Features:
    """Return a row for each file, or raise an error that lists the unreadable files."""
    if not paths:
        raise EarmarkError(
            "There are no audio files to extract features from. Check the directory."
        )
    compute = functools.partial(compute_file_features, feature_set=feature_set)
    entries = unwrap_results(map_files(get_cache_namespace(feature_set), paths, compute, progress))

    labels = [label.split("/") for label in entries[0][1]["labels"].tobytes().decode().split()]
    groups: dict[str, list[int]] = {}
    for index, (group, _) in enumerate(labels):
        groups.setdefault(group, []).append(index)
    values = np.array([arrays["values"] for _, arrays in entries])
    mixtures = (
        _load_or_fit_mixtures(entries, feature_set, progress) if "frames" in entries[0][1] else None
    )
    return Features([name for _, name in labels], values, groups, mixtures)


def compute_file_features(path: Path, feature_set: FeatureSetName = "default") -> cache.Arrays:
    return measure_within_budget(path, functools.partial(_compute_features, feature_set))


def _compute_features(feature_set: FeatureSetName, file: AudioFile) -> cache.Arrays:
    signal = frames.normalise_to_mono(file.read_audio())
    arrays = {}
    if feature_set == "default":
        groups = compact.compute_default_features(signal)
    else:
        describe, component_count = _PUBLISHED_SETS[feature_set]
        frame_features = describe(signal)
        groups = {group: _compute_statistics(columns) for group, columns in frame_features.items()}
        if component_count:
            columns = [column for group in frame_features.values() for column in group.values()]
            step = -(-len(columns[0]) // _MAX_MIXTURE_FRAME_COUNT)
            arrays["frames"] = np.array([column[::step] for column in columns], np.float32).T
    labels = " ".join(f"{group}/{name}" for group, features in groups.items() for name in features)
    values = [float(value) for features in groups.values() for value in features.values()]
    return {
        "labels": np.frombuffer(labels.encode(), np.uint8),
        "values": np.array(values),
        **arrays,
    }


def _compute_statistics(columns: Columns) -> compact.FeatureValues:
    means = {f"{name}_mean": float(column.mean()) for name, column in columns.items()}
    return means | {f"{name}_variance": float(column.var()) for name, column in columns.items()}


def _load_or_fit_mixtures(
    entries: list[tuple[str, cache.Arrays]], feature_set: FeatureSetName, progress: Progress | None
) -> list[Mixture]:
    """The projection depends on every file, so the cache key covers the whole list."""
    key = hashlib.sha256("".join(checksum for checksum, _ in entries).encode()).hexdigest()
    if (stacked := cache.load_arrays(get_cache_namespace(feature_set), key)) is None:
        fitted = []
        for mixture in fit_mixtures(
            [a["frames"] for _, a in entries], _PUBLISHED_SETS[feature_set][1]
        ):
            fitted.append(mixture)
            if progress:
                progress(len(fitted), len(entries))
        stacked = dict(zip(Mixture._fields, map(np.array, zip(*fitted, strict=True)), strict=True))
        cache.save_arrays(get_cache_namespace(feature_set), key, stacked)
    return [Mixture(*parts) for parts in zip(*stacked.values(), strict=True)]
