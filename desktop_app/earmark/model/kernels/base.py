"""The kernel interface."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np

from earmark.model.arrays import Floats
from earmark.model.parameters import Hyperparameters, Parameter

type Gradient = Iterator[tuple[str, float]]
"""Pairs (name, derivative in the log of that hyperparameter). Entries with one name are summed."""


class Kernel(ABC):
    """A prior mean and covariance over the scores of points, the rows of an array (n, columns)."""

    def get_parameters(self) -> tuple[Parameter, ...]:
        return ()

    @abstractmethod
    def compute_covariance(self, values: Hyperparameters, a: Floats, b: Floats) -> Floats:
        """Return the covariance between the rows of `a` and of `b`, shape (len(a), len(b))."""

    def compute_variance(self, values: Hyperparameters, points: Floats) -> Floats:
        """Return each point's variance."""
        return np.ones(len(points))

    def compute_mean(self, values: Hyperparameters, points: Floats) -> Floats:
        return np.zeros(len(points))

    def compute_gradient(
        self, values: Hyperparameters, a: Floats, b: Floats, matrix_gradient: Floats
    ) -> Gradient:
        """Differentiate sum(matrix_gradient * K(a, b)), without a matrix per hyperparameter."""
        yield from ()

    def compute_point_gradient(
        self, values: Hyperparameters, a: Floats, b: Floats, matrix_gradient: Floats
    ) -> Floats:
        """Differentiate the same sum in `b`, the inducing points. Zero leaves them fixed."""
        return np.zeros_like(b)

    def compute_mean_gradient(
        self, values: Hyperparameters, points: Floats, mean_gradient: Floats
    ) -> Gradient:
        """Differentiate mean_gradient @ compute_mean(points)."""
        yield from ()
