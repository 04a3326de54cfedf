"""The Gaussian-process predictive distribution of the latent scores."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from earmark.model.arrays import Floats
from earmark.model.inference.gaussian import Approximation
from earmark.model.kernels.base import Kernel
from earmark.model.parameters import Hyperparameters

_CHUNK_SIZE = 2048


class Posterior(ABC):
    """A Gaussian posterior over the scores of points, which are rows of an array (n, columns)."""

    hyperparameters: Hyperparameters

    @abstractmethod
    def predict_mean(self, points: Floats) -> Floats: ...

    @abstractmethod
    def predict_variance(self, points: Floats) -> Floats: ...

    @abstractmethod
    def predict_covariance(self, a: Floats, b: Floats) -> Floats: ...

    @abstractmethod
    def predict_offset(self, index: int) -> tuple[float, float]:
        """Return the mean and the variance of an offset, such as side bias."""

    def predict_joint(self, points: Floats) -> tuple[Floats, Floats]:
        """Return the mean (n,) and the covariance (n, n)."""
        return self.predict_mean(points), self.predict_covariance(points, points)

    @abstractmethod
    def predict_average_covariance(self, points: Floats, others: Floats) -> Floats:
        """Return each point's covariance with the average score of `others`."""


@dataclass(eq=False)
class FittedPosterior(Posterior):
    """mean = m + K*ᵀ alpha and covariance = K** - K*ᵀ R K*, given the observed `points`."""

    kernel: Kernel
    hyperparameters: Hyperparameters
    points: Floats
    alpha: Floats
    reduction: Floats
    approximation: Approximation

    def predict_mean(self, points: Floats) -> Floats:
        learned = self._map_chunks(
            points, lambda chunk: self._compute_cross_covariance(chunk) @ self.alpha
        )
        return self.kernel.compute_mean(self.hyperparameters, points) + learned

    def predict_variance(self, points: Floats) -> Floats:
        def compute_explained(chunk: Floats) -> Floats:
            cross = self._compute_cross_covariance(chunk)
            squares: Floats = np.einsum("ij,ij->i", cross @ self.reduction, cross)
            return squares

        prior = self.kernel.compute_variance(self.hyperparameters, points)
        variance: Floats = np.maximum(prior - self._map_chunks(points, compute_explained), 0)
        return variance

    def predict_covariance(self, a: Floats, b: Floats) -> Floats:
        left = self._compute_cross_covariance(a)
        right = left if b is a else self._compute_cross_covariance(b)
        return self.kernel.compute_covariance(self.hyperparameters, a, b) - left @ (
            self.reduction @ right.T
        )

    def predict_offset(self, index: int) -> tuple[float, float]:
        gaussian = self.approximation.gaussian
        return float(gaussian.mean[index]), float(gaussian.compute_variances()[index])

    def predict_average_covariance(self, points: Floats, others: Floats) -> Floats:
        weights = self.reduction @ self._compute_cross_covariance(others).mean(axis=0)

        def compute_chunk(chunk: Floats) -> Floats:
            average: Floats = self.kernel.compute_covariance(
                self.hyperparameters, chunk, others
            ).mean(axis=1)
            average -= self._compute_cross_covariance(chunk) @ weights
            return average

        return self._map_chunks(points, compute_chunk)

    def _compute_cross_covariance(self, points: Floats) -> Floats:
        return self.kernel.compute_covariance(self.hyperparameters, points, self.points)

    @staticmethod
    def _map_chunks(points: Floats, compute: Callable[[Floats], Floats]) -> Floats:
        """Apply `compute` in chunks: a library's cross-covariance would exceed cache or memory."""
        if len(points) <= _CHUNK_SIZE:
            return compute(points)
        return np.concatenate(
            [compute(points[i : i + _CHUNK_SIZE]) for i in range(0, len(points), _CHUNK_SIZE)]
        )
