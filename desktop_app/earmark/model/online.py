"""Online posterior updates over a finite set of points (assumed density filtering)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from earmark.model.arrays import Floats, Ints
from earmark.model.blocks import Block
from earmark.model.inference.dense import DenseProblem
from earmark.model.inference.gaussian import Inference
from earmark.model.parameters import Hyperparameters
from earmark.model.posterior import FittedPosterior, Posterior


@dataclass(frozen=True, eq=False)
class OnlinePosterior(Posterior):
    """The latent values are `offset_count` offsets, then the points, indexed by their column 0.

    The covariance is `base_covariance` - updatesᵀ updates, so a response only appends rows.
    """

    hyperparameters: Hyperparameters
    offset_count: int
    means: Floats
    base_covariance: Floats
    updates: Floats

    @classmethod
    def from_fitted(
        cls, fitted: FittedPosterior, offset_count: int, points: Floats
    ) -> OnlinePosterior:
        gaussian, size = fitted.approximation.gaussian, offset_count + len(points)
        cross = np.zeros((size, len(gaussian.shift)))
        cross[:offset_count] = gaussian.problem.multiply_covariance(
            np.eye(len(gaussian.shift), offset_count)
        ).T
        cross[offset_count:, offset_count:] = fitted.kernel.compute_covariance(
            fitted.hyperparameters, points, fitted.points
        )
        base = cross @ (gaussian.reduction @ -cross.T)
        base[:offset_count, :offset_count] += cross[:offset_count, :offset_count]
        base[offset_count:, offset_count:] += fitted.kernel.compute_covariance(
            fitted.hyperparameters, points, points
        )
        means = cross @ fitted.approximation.alpha
        means[offset_count:] += fitted.kernel.compute_mean(fitted.hyperparameters, points)
        return cls(fitted.hyperparameters, offset_count, means, base, np.zeros((0, size)))

    def condition_on(
        self, points: Floats, blocks: Sequence[Block], inference: Inference
    ) -> OnlinePosterior:
        """Return the posterior given `blocks`, which index the offsets and then `points`."""
        indices = np.concatenate([np.arange(self.offset_count), self._get_indices(points)])
        cross = self.base_covariance[indices] - self.updates[:, indices].T @ self.updates
        local_fit = inference(
            DenseProblem(self.means[indices], cross[:, indices], blocks),
            self.hyperparameters,
            None,
            1e-3,
        )
        eigenvalues, eigenvectors = np.linalg.eigh(local_fit.gaussian.reduction)
        kept = eigenvalues > 1e-9
        rows = (eigenvectors[:, kept] * np.sqrt(eigenvalues[kept])).T @ cross
        means = self.means + local_fit.alpha @ cross
        return replace(self, means=means, updates=np.vstack([self.updates, rows]))

    def predict_mean(self, points: Floats) -> Floats:
        return self.means[self._get_indices(points)]

    def predict_variance(self, points: Floats) -> Floats:
        return self._compute_variances(self._get_indices(points))

    def predict_covariance(self, a: Floats, b: Floats) -> Floats:
        rows, columns = self._get_indices(a), self._get_indices(b)
        left = self.updates[:, rows]
        right = left if b is a else self.updates[:, columns]
        covariance: Floats = self.base_covariance[np.ix_(rows, columns)] - left.T @ right
        return covariance

    def predict_average_covariance(self, points: Floats, others: Floats) -> Floats:
        weights = np.bincount(self._get_indices(others), minlength=len(self.means)) / len(others)
        covariances: Floats = (
            self.base_covariance @ weights - (self.updates @ weights) @ self.updates
        )
        return covariances[self._get_indices(points)]

    def predict_offset(self, index: int) -> tuple[float, float]:
        return float(self.means[index]), float(self._compute_variances(np.array([index]))[0])

    def _compute_variances(self, indices: Ints) -> Floats:
        explained = np.einsum("ij,ij->j", self.updates, self.updates)
        variances: Floats = np.maximum(self.base_covariance.diagonal() - explained, 0)
        return variances[indices]

    def _get_indices(self, points: Floats) -> Ints:
        return points[:, 0].astype(np.intp) + self.offset_count
