"""The ideal-point prior: scores decrease quadratically with distance from one optimum."""

from dataclasses import dataclass

import numpy as np

from earmark.model.arrays import Floats
from earmark.model.kernels.base import Gradient, Kernel
from earmark.model.parameters import Hyperparameters, Parameter


@dataclass(frozen=True, eq=False)
class IdealPointKernel(Kernel):
    """f(x) = -(x - ideal)ᵀM(x - ideal) + xᵀ(D + B)x + constant, for x in [-1, 1] in every column.

    Each coordinate of the ideal point is N(0, ideal_sd²). D is diagonal with entries N(0,
    anisotropy²), so columns may differ in importance. B is random and couples the columns: its
    eigenvalues lie within about ±`skew`. M is `metric`, by default the identity.
    """

    ideal_sd: Parameter
    anisotropy: Parameter
    skew: Parameter
    metric: Floats | None = None

    def get_parameters(self) -> tuple[Parameter, ...]:
        return self.ideal_sd, self.anisotropy, self.skew

    def compute_covariance(self, values: Hyperparameters, a: Floats, b: Floats) -> Floats:
        linear, diagonal, crossed = self._compute_term_variances(values, a.shape[1])
        products = a @ b.T
        covariance: Floats = (diagonal * a * a) @ (b * b).T
        covariance += linear * self._apply_metric(a) @ self._apply_metric(b).T
        covariance += crossed * products * products
        return covariance

    def compute_variance(self, values: Hyperparameters, points: Floats) -> Floats:
        linear, diagonal, crossed = self._compute_term_variances(values, points.shape[1])
        squares = points * points
        variance: Floats = linear * np.square(self._apply_metric(points)).sum(axis=1)
        variance += crossed * squares.sum(axis=1) ** 2 + diagonal * (squares**2).sum(axis=1)
        return variance

    def compute_mean(self, values: Hyperparameters, points: Floats) -> Floats:
        """Return a mean that averages zero over the cube, so that ratings start at mid-scale."""
        squares: Floats = np.einsum("ij,ij->i", self._apply_metric(points), points)
        trace = len(points.T) if self.metric is None else float(self.metric.trace())
        return trace / 3 - squares

    def compute_gradient(
        self, values: Hyperparameters, a: Floats, b: Floats, matrix_gradient: Floats
    ) -> Gradient:
        linear_term = self._apply_metric(a) @ self._apply_metric(b).T
        terms = linear_term, (a * a) @ (b * b).T, (a @ b.T) ** 2
        variances = self._compute_term_variances(values, a.shape[1])
        for parameter, variance, term in zip(self.get_parameters(), variances, terms, strict=True):
            yield parameter.name, 2 * variance * float(np.vdot(matrix_gradient, term))

    def _apply_metric(self, points: Floats) -> Floats:
        return points if self.metric is None else points @ self.metric

    def _compute_term_variances(
        self, values: Hyperparameters, column_count: int
    ) -> tuple[float, float, float]:
        ideal_sd, anisotropy, skew = (
            parameter.get_value(values) for parameter in self.get_parameters()
        )
        return 4 * ideal_sd**2, anisotropy**2, skew**2 / (2 * column_count)
