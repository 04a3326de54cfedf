"""Composite kernels, and the kernel of a linear model on basis functions."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

import numpy as np

from earmark.model.arrays import Floats
from earmark.model.kernels.base import Gradient, Kernel
from earmark.model.parameters import Hyperparameters, Parameter


@dataclass(frozen=True)
class ScaledKernel(Kernel):
    """Scores that are `amplitude` times those of `kernel`."""

    kernel: Kernel
    amplitude: Parameter

    def get_parameters(self) -> tuple[Parameter, ...]:
        return self.amplitude, *self.kernel.get_parameters()

    def compute_covariance(self, values: Hyperparameters, a: Floats, b: Floats) -> Floats:
        return self.amplitude.get_value(values) ** 2 * self.kernel.compute_covariance(values, a, b)

    def compute_variance(self, values: Hyperparameters, points: Floats) -> Floats:
        return self.amplitude.get_value(values) ** 2 * self.kernel.compute_variance(values, points)

    def compute_mean(self, values: Hyperparameters, points: Floats) -> Floats:
        return self.amplitude.get_value(values) * self.kernel.compute_mean(values, points)

    def compute_gradient(
        self, values: Hyperparameters, a: Floats, b: Floats, matrix_gradient: Floats
    ) -> Gradient:
        yield (
            self.amplitude.name,
            2 * float(np.vdot(matrix_gradient, self.compute_covariance(values, a, b))),
        )
        for name, derivative in self.kernel.compute_gradient(values, a, b, matrix_gradient):
            yield name, self.amplitude.get_value(values) ** 2 * derivative

    def compute_point_gradient(
        self, values: Hyperparameters, a: Floats, b: Floats, matrix_gradient: Floats
    ) -> Floats:
        return self.amplitude.get_value(values) ** 2 * self.kernel.compute_point_gradient(
            values, a, b, matrix_gradient
        )

    def compute_mean_gradient(
        self, values: Hyperparameters, points: Floats, mean_gradient: Floats
    ) -> Gradient:
        yield self.amplitude.name, float(mean_gradient @ self.compute_mean(values, points))
        yield from self.kernel.compute_mean_gradient(
            values, points, self.amplitude.get_value(values) * mean_gradient
        )


@dataclass(frozen=True)
class SumKernel(Kernel):
    """The sum of independent parts."""

    parts: tuple[Kernel, ...]

    def get_parameters(self) -> tuple[Parameter, ...]:
        return tuple(parameter for part in self.parts for parameter in part.get_parameters())

    def compute_covariance(self, values: Hyperparameters, a: Floats, b: Floats) -> Floats:
        return reduce(np.add, (part.compute_covariance(values, a, b) for part in self.parts))

    def compute_variance(self, values: Hyperparameters, points: Floats) -> Floats:
        return reduce(np.add, (part.compute_variance(values, points) for part in self.parts))

    def compute_mean(self, values: Hyperparameters, points: Floats) -> Floats:
        return reduce(np.add, (part.compute_mean(values, points) for part in self.parts))

    def compute_gradient(
        self, values: Hyperparameters, a: Floats, b: Floats, matrix_gradient: Floats
    ) -> Gradient:
        for part in self.parts:
            yield from part.compute_gradient(values, a, b, matrix_gradient)

    def compute_point_gradient(
        self, values: Hyperparameters, a: Floats, b: Floats, matrix_gradient: Floats
    ) -> Floats:
        return reduce(
            np.add,
            (part.compute_point_gradient(values, a, b, matrix_gradient) for part in self.parts),
        )

    def compute_mean_gradient(
        self, values: Hyperparameters, points: Floats, mean_gradient: Floats
    ) -> Gradient:
        for part in self.parts:
            yield from part.compute_mean_gradient(values, points, mean_gradient)


@dataclass(frozen=True)
class WeightedSumKernel(Kernel):
    """A convex combination of zero-mean `parts`, with `weights` normalised to sum to 1."""

    parts: tuple[Kernel, ...]
    weights: tuple[Parameter, ...]

    def get_parameters(self) -> tuple[Parameter, ...]:
        return *self.weights, *SumKernel(self.parts).get_parameters()

    def compute_proportions(self, values: Hyperparameters) -> list[float]:
        weights = [weight.get_value(values) for weight in self.weights]
        return [weight / math.fsum(weights) for weight in weights]

    def compute_covariance(self, values: Hyperparameters, a: Floats, b: Floats) -> Floats:
        terms = zip(self.compute_proportions(values), self.parts, strict=True)
        return reduce(
            np.add,
            (proportion * part.compute_covariance(values, a, b) for proportion, part in terms),
        )

    def compute_variance(self, values: Hyperparameters, points: Floats) -> Floats:
        terms = zip(self.compute_proportions(values), self.parts, strict=True)
        return reduce(
            np.add,
            (proportion * part.compute_variance(values, points) for proportion, part in terms),
        )

    def compute_gradient(
        self, values: Hyperparameters, a: Floats, b: Floats, matrix_gradient: Floats
    ) -> Gradient:
        proportions = self.compute_proportions(values)
        part_gradients = [
            float(np.vdot(matrix_gradient, part.compute_covariance(values, a, b)))
            for part in self.parts
        ]
        average = float(np.dot(proportions, part_gradients))
        for part, weight, proportion, part_gradient in zip(
            self.parts, self.weights, proportions, part_gradients, strict=True
        ):
            yield weight.name, proportion * (part_gradient - average)
            for name, derivative in part.compute_gradient(values, a, b, matrix_gradient):
                yield name, proportion * derivative

    def compute_point_gradient(
        self, values: Hyperparameters, a: Floats, b: Floats, matrix_gradient: Floats
    ) -> Floats:
        terms = zip(self.compute_proportions(values), self.parts, strict=True)
        return reduce(
            np.add,
            (w * part.compute_point_gradient(values, a, b, matrix_gradient) for w, part in terms),
        )


@dataclass(frozen=True)
class ProductKernel(Kernel):
    """The product of two covariances, such as listener × item, or condition × programme."""

    first: Kernel
    second: Kernel

    def get_parameters(self) -> tuple[Parameter, ...]:
        return *self.first.get_parameters(), *self.second.get_parameters()

    def compute_covariance(self, values: Hyperparameters, a: Floats, b: Floats) -> Floats:
        return self.first.compute_covariance(values, a, b) * self.second.compute_covariance(
            values, a, b
        )

    def compute_variance(self, values: Hyperparameters, points: Floats) -> Floats:
        return self.first.compute_variance(values, points) * self.second.compute_variance(
            values, points
        )

    def compute_gradient(
        self, values: Hyperparameters, a: Floats, b: Floats, matrix_gradient: Floats
    ) -> Gradient:
        for one, other in ((self.first, self.second), (self.second, self.first)):
            yield from one.compute_gradient(
                values, a, b, matrix_gradient * other.compute_covariance(values, a, b)
            )


@dataclass(frozen=True, eq=False)
class BasisKernel(Kernel):
    """f = basis(points) @ w, with independent weights w ~ N(weight_mean, weight_sd²)."""

    basis: Callable[[Floats], Floats]
    weight_mean: Floats
    weight_sd: Floats

    def compute_covariance(self, values: Hyperparameters, a: Floats, b: Floats) -> Floats:
        return (self.basis(a) * self.weight_sd**2) @ self.basis(b).T

    def compute_variance(self, values: Hyperparameters, points: Floats) -> Floats:
        return self.basis(points) ** 2 @ self.weight_sd**2

    def compute_mean(self, values: Hyperparameters, points: Floats) -> Floats:
        return self.basis(points) @ self.weight_mean
