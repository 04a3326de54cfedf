"""A kernel whose Gram matrix over a few points is cached for the latest hyperparameters."""

import numpy as np

from earmark.model.arrays import Floats, Ints
from earmark.model.kernels.base import Gradient, Kernel
from earmark.model.parameters import Hyperparameters, Parameter


class PrecomputedKernel(Kernel):
    """Column 0 of a point is its row index in `points`."""

    def __init__(self, kernel: Kernel, points: Floats) -> None:
        self._kernel, self._points = kernel, points
        self._cached: tuple[Hyperparameters, Floats] | None = None

    def get_parameters(self) -> tuple[Parameter, ...]:
        return self._kernel.get_parameters()

    def compute_covariance(self, values: Hyperparameters, a: Floats, b: Floats) -> Floats:
        return (
            self._get_gram_matrix(values)
            .take(_get_indices(a), axis=0)
            .take(_get_indices(b), axis=1)
        )

    def compute_variance(self, values: Hyperparameters, points: Floats) -> Floats:
        return self._get_gram_matrix(values).diagonal()[_get_indices(points)]

    def compute_mean(self, values: Hyperparameters, points: Floats) -> Floats:
        return self._kernel.compute_mean(values, points)

    def compute_gradient(
        self, values: Hyperparameters, a: Floats, b: Floats, matrix_gradient: Floats
    ) -> Gradient:
        return self._kernel.compute_gradient(values, a, b, matrix_gradient)

    def compute_mean_gradient(
        self, values: Hyperparameters, points: Floats, mean_gradient: Floats
    ) -> Gradient:
        return self._kernel.compute_mean_gradient(values, points, mean_gradient)

    def _get_gram_matrix(self, values: Hyperparameters) -> Floats:
        cached = self._cached
        if cached is None or cached[0] != values:
            cached = (
                dict(values),
                self._kernel.compute_covariance(values, self._points, self._points),
            )
            self._cached = cached
        return cached[1]


def _get_indices(points: Floats) -> Ints:
    return points[:, 0].astype(np.intp)
