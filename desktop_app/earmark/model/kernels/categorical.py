"""A kernel over points in which some columns are unordered categories."""

from dataclasses import dataclass

import numpy as np

from earmark.model.arrays import Floats
from earmark.model.kernels.base import Gradient, Kernel
from earmark.model.parameters import Hyperparameters, Parameter


@dataclass(frozen=True)
class CategoricalKernel(Kernel):
    """Applies `kernel` with each category at a vertex of a regular simplex of radius 1.

    All categories of a column are then equally far apart, and have the same prior mean. Column i
    expands to `widths[i]` columns: 1 if it is numeric, and otherwise its number of categories,
    which are evenly spaced from -1 to 1.
    """

    kernel: Kernel
    widths: tuple[int, ...]

    def get_parameters(self) -> tuple[Parameter, ...]:
        return self.kernel.get_parameters()

    def compute_covariance(self, values: Hyperparameters, a: Floats, b: Floats) -> Floats:
        return self.kernel.compute_covariance(values, self._embed_points(a), self._embed_points(b))

    def compute_variance(self, values: Hyperparameters, points: Floats) -> Floats:
        return self.kernel.compute_variance(values, self._embed_points(points))

    def compute_mean(self, values: Hyperparameters, points: Floats) -> Floats:
        return self.kernel.compute_mean(values, self._drop_categories(points))

    def compute_gradient(
        self, values: Hyperparameters, a: Floats, b: Floats, matrix_gradient: Floats
    ) -> Gradient:
        a, b = self._embed_points(a), self._embed_points(b)
        return self.kernel.compute_gradient(values, a, b, matrix_gradient)

    def compute_mean_gradient(
        self, values: Hyperparameters, points: Floats, mean_gradient: Floats
    ) -> Gradient:
        return self.kernel.compute_mean_gradient(
            values, self._drop_categories(points), mean_gradient
        )

    def _drop_categories(self, points: Floats) -> Floats:
        return points[:, np.equal(self.widths, 1)]

    def _embed_points(self, points: Floats) -> Floats:
        blocks = []
        for column, width in zip(points.T, self.widths, strict=True):
            if width == 1:
                blocks.append(column[:, None])
            else:
                vertices = (np.eye(width) - 1 / width) / np.sqrt(1 - 1 / width)
                indices = np.rint((column + 1) / 2 * (width - 1)).astype(int)
                blocks.append(vertices.take(indices, axis=0, mode="clip"))
        return np.hstack(blocks)
