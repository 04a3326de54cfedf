"""Kernels on feature columns of the points, with a variance of approximately 1."""

from dataclasses import dataclass

import numpy as np

from earmark.model.arrays import Floats
from earmark.model.kernels.base import Gradient, Kernel
from earmark.model.parameters import Hyperparameters, Parameter


def compute_squared_distances(a: Floats, b: Floats) -> Floats:
    squares: Floats = a @ (-2 * b.T)
    squares += np.einsum("ij,ij->i", a, a)[:, None]
    squares += np.einsum("ij,ij->i", b, b)
    return np.maximum(squares, 0, out=squares)


@dataclass(frozen=True)
class DeltaKernel(Kernel):
    """The Kronecker delta: 1 if two points have the same code in `column`, otherwise 0."""

    column: int

    def compute_covariance(self, values: Hyperparameters, a: Floats, b: Floats) -> Floats:
        same: Floats = (a[:, self.column, None] == b[:, self.column]).astype(float)
        return same


@dataclass(frozen=True, eq=False)
class SquaredExponential(Kernel):
    """k = exp(-|e|² / length_scale²), where e is the difference of two points.

    With `relevances`, each column of e is multiplied by its relevance (automatic relevance
    determination, ARD). With `shape`, a positive definite matrix, |e|² is the squared Mahalanobis
    distance eᵀ shape⁻¹ e.
    """

    columns: slice
    length_scale: Parameter
    relevances: tuple[Parameter, ...] = ()
    shape: Floats | None = None

    def get_parameters(self) -> tuple[Parameter, ...]:
        return self.length_scale, *self.relevances

    def compute_covariance(self, values: Hyperparameters, a: Floats, b: Floats) -> Floats:
        squares = compute_squared_distances(
            self.scale_points(values, a), self.scale_points(values, b)
        )
        return np.exp(np.negative(squares, out=squares), out=squares)

    def compute_gradient(
        self, values: Hyperparameters, a: Floats, b: Floats, matrix_gradient: Floats
    ) -> Gradient:
        weights = matrix_gradient * self.compute_covariance(values, a, b)
        x, y = self.scale_points(values, a), self.scale_points(values, b)
        column_gradient = (
            weights.sum(1) @ x**2 + weights.sum(0) @ y**2 - 2 * (x * (weights @ y)).sum(0)
        )
        yield self.length_scale.name, 2 * column_gradient.sum()
        for relevance, total in zip(self.relevances, column_gradient, strict=False):
            yield relevance.name, -2 * total

    def compute_point_gradient(
        self, values: Hyperparameters, a: Floats, b: Floats, matrix_gradient: Floats
    ) -> Floats:
        weights = matrix_gradient * self.compute_covariance(values, a, b)
        displacement = weights.T @ self.scale_points(values, a) - weights.sum(0)[
            :, None
        ] * self.scale_points(values, b)
        gradient: Floats = 2 * displacement @ self.scale_points(values, np.eye(b.shape[1])).T
        return gradient

    def scale_points(self, values: Hyperparameters, points: Floats) -> Floats:
        """Return the points in coordinates where the kernel is exp(-distance²)."""
        x = points[:, self.columns] / self.length_scale.get_value(values)
        if self.shape is not None:
            x = np.linalg.solve(np.linalg.cholesky(self.shape), x.T).T.astype(float)
        if self.relevances:
            x *= [relevance.get_value(values) for relevance in self.relevances]
        return x


def make_band_correlation(count: int) -> Floats:
    """Return the Mahalanobis shape of Jensen (2012), paper I: 1, 0.5 and 0.2 off the diagonal."""
    lag = np.abs(np.subtract.outer(np.arange(count), np.arange(count)))
    shape: Floats = np.array([1.0, 0.5, 0.2, 0.0])[np.minimum(lag, 3)]
    return shape


@dataclass(frozen=True)
class LinearKernel(Kernel):
    """k = (xᵀx' + 1) / length_scale²."""

    columns: slice
    length_scale: Parameter

    def get_parameters(self) -> tuple[Parameter, ...]:
        return (self.length_scale,)

    def compute_covariance(self, values: Hyperparameters, a: Floats, b: Floats) -> Floats:
        products: Floats = a[:, self.columns] @ b[:, self.columns].T
        return (products + 1) / self.length_scale.get_value(values) ** 2

    def compute_variance(self, values: Hyperparameters, points: Floats) -> Floats:
        squares: Floats = (points[:, self.columns] ** 2).sum(axis=1)
        return (squares + 1) / self.length_scale.get_value(values) ** 2

    def compute_gradient(
        self, values: Hyperparameters, a: Floats, b: Floats, matrix_gradient: Floats
    ) -> Gradient:
        yield (
            self.length_scale.name,
            -2 * float(np.vdot(matrix_gradient, self.compute_covariance(values, a, b))),
        )


@dataclass(frozen=True)
class AdditiveKernel(Kernel):
    """A sum of one smooth function for each column, with amplitude proportional to its relevance.

    It needs far fewer responses than a kernel with interactions. Each function has one linear and
    three sinusoidal terms. The rows of `columns` should have a mean squared norm of 1.
    """

    columns: slice
    relevances: tuple[Parameter, ...]

    def get_parameters(self) -> tuple[Parameter, ...]:
        return self.relevances

    def compute_covariance(self, values: Hyperparameters, a: Floats, b: Floats) -> Floats:
        left = self._compute_basis(values, a)
        return left @ (left if b is a else self._compute_basis(values, b)).T

    def compute_variance(self, values: Hyperparameters, points: Floats) -> Floats:
        squares: Floats = (self._compute_basis(values, points) ** 2).sum(axis=1)
        return squares

    def compute_gradient(
        self, values: Hyperparameters, a: Floats, b: Floats, matrix_gradient: Floats
    ) -> Gradient:
        basis_gradient = self._compute_basis(values, a) * (
            matrix_gradient @ self._compute_basis(values, b)
        )
        column_gradient = basis_gradient.sum(axis=0).reshape(-1, len(self.relevances)).sum(axis=0)
        gradient = 2 * (
            column_gradient - self._compute_amplitudes(values) ** 2 * column_gradient.sum()
        )
        yield from zip((p.name for p in self.relevances), gradient, strict=True)

    def _compute_amplitudes(self, values: Hyperparameters) -> Floats:
        amplitudes: Floats = np.array(
            [relevance.get_value(values) for relevance in self.relevances]
        )
        amplitudes /= np.linalg.norm(amplitudes)
        return amplitudes

    def _compute_basis(self, values: Hyperparameters, points: Floats) -> Floats:
        # Clipped, so that one outlying item is not given an outlying score.
        z = np.clip(points[:, self.columns] * len(self.relevances) ** 0.5, -3, 3)
        cos, sin = np.cos(z), np.sin(z)
        # For a standard Normal z, the terms have mean 0 and variances that add up to 1.
        terms = 0.82 * z, 1.1 * (cos - 0.607), 0.7 * sin * cos, 0.35 * (cos * cos - 0.568)
        amplitudes = self._compute_amplitudes(values)
        return np.hstack([term * amplitudes for term in terms])


@dataclass(frozen=True)
class PeriodicKernel(Kernel):
    """k = exp(-2 Σ sin²(pi e / period) / length_scale²), over the columns of the difference e.

    The sum keeps it positive definite in several dimensions, which sin²(pi |e| / period) is not.
    """

    columns: slice
    length_scale: Parameter
    period: Parameter

    def get_parameters(self) -> tuple[Parameter, ...]:
        return self.length_scale, self.period

    def compute_covariance(self, values: Hyperparameters, a: Floats, b: Floats) -> Floats:
        return np.exp(-self._compute_exponent(values, a, b))

    def compute_gradient(
        self, values: Hyperparameters, a: Floats, b: Floats, matrix_gradient: Floats
    ) -> Gradient:
        exponent = self._compute_exponent(values, a, b)
        weights = matrix_gradient * np.exp(-exponent)
        yield self.length_scale.name, 2 * float(np.vdot(weights, exponent))
        for x, y in zip(
            self._compute_phases(values, a).T, self._compute_phases(values, b).T, strict=True
        ):
            angle = np.subtract.outer(x, y)
            total = float(np.vdot(weights, angle * np.sin(angle)))
            yield self.period.name, total / self.length_scale.get_value(values) ** 2

    def _compute_phases(self, values: Hyperparameters, points: Floats) -> Floats:
        return 2 * np.pi * points[:, self.columns] / self.period.get_value(values)

    def _compute_exponent(self, values: Hyperparameters, a: Floats, b: Floats) -> Floats:
        x, y = self._compute_phases(values, a), self._compute_phases(values, b)
        cosines = np.cos(x) @ np.cos(y).T + np.sin(x) @ np.sin(y).T
        exponent: Floats = (x.shape[1] - cosines) / self.length_scale.get_value(values) ** 2
        return exponent
