"""A small Gaussian mixture for each file's frames, for the probability product kernel."""

import warnings
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
lazy from sklearn.exceptions import ConvergenceWarning
lazy from sklearn.mixture import GaussianMixture

from earmark.sound.files import Samples
from earmark.sound.filters import Floats

# The papers give no dimensionality. In more dimensions any two files barely overlap, and the kernel
# tends to the identity.
DIMENSIONS = 12
_VARIANCE_FLOOR = 0.01


class Mixture(NamedTuple):
    weights: Floats  # (components,)
    means: Floats  # (components, DIMENSIONS)
    variances: Floats  # (components, DIMENSIONS)


def fit_mixtures(frames_by_file: Sequence[Samples], components: int) -> Iterator[Mixture]:
    """Standardise over all the files together, project by PCA, and fit each file by EM."""
    mean = np.mean([frames.mean(axis=0, dtype=np.float64) for frames in frames_by_file], axis=0)
    covariance = sum(
        ((frames - mean).T @ (frames - mean) / len(frames) for frames in frames_by_file),
        start=np.zeros((len(mean), len(mean))),
    ) / len(frames_by_file)
    scale = np.sqrt(np.diag(covariance)) + 1e-9
    axes = np.linalg.eigh(covariance / np.outer(scale, scale))[1][:, : -DIMENSIONS - 1 : -1]
    for frames in frames_by_file:
        points = (frames - mean) / scale @ axes
        if len(points) < components:
            points = np.repeat(points, components, axis=0)
        model = GaussianMixture(
            components, covariance_type="diag", reg_covar=_VARIANCE_FLOOR, random_state=0
        )
        # A steady tone has fewer distinct frames than components; its mixture is still valid.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model.fit(points)
        yield Mixture(model.weights_, model.means_, model.covariances_)
