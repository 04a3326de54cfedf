"""Sparse Gaussian process on inducing points (the pseudo-inputs of Jensen, 2012, paper G).

The variance of a response's t that the inducing points do not explain is added to that response's
noise. Unlike FITC, this keeps the covariance within a pair.
"""

import warnings
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import cast

import numpy as np
lazy from scipy.cluster.vq import kmeans2

from earmark.model.arrays import Floats, Ints
from earmark.model.blocks import ContrastBlock
from earmark.model.gaussian_process import GaussianProcess
from earmark.model.hyperparameters import LogParameterSpace
from earmark.model.inference.gaussian import Approximation
from earmark.model.inference.low_rank import LowRankProblem, SparsityPattern, WeightSpaceGaussian
from earmark.model.kernels.features import compute_squared_distances
from earmark.model.linalg import solve_linear_system
from earmark.model.optimize import maximize_objective
from earmark.model.parameters import Hyperparameters
from earmark.model.posterior import FittedPosterior

_JITTER = 1e-8
_TILE_SIZE = 512


@dataclass(frozen=True, eq=False)
class SparseGaussianProcess(GaussianProcess):
    """A `GaussianProcess` whose kernel is approximated through `inducing_points` (m, columns)."""

    inducing_points: Floats = field(kw_only=True)

    @cached_property
    def pattern(self) -> SparsityPattern:
        return SparsityPattern(self.blocks, len(self.offset_sds) + len(self.points))

    def move_inducing_points(self, inducing: Floats) -> SparseGaussianProcess:
        process = replace(self, inducing_points=inducing)
        vars(process).update(
            pattern=self.pattern, _tiles=self._tiles
        )  # reuse the cached properties
        return process

    def run_inference(
        self, values: Hyperparameters, start: Approximation | None = None, tolerance: float = 1e-6
    ) -> Approximation:
        offset_count, pattern = len(self.offset_sds), self.pattern
        mean = np.zeros(pattern.size)
        basis = np.zeros((pattern.size, offset_count + len(self.inducing_points)))
        mean[offset_count:] = self.kernel.compute_mean(values, self.points)
        basis[:offset_count, :offset_count] = np.diag(self.offset_sds)
        cross = self.kernel.compute_covariance(values, self.points, self.inducing_points)
        basis[offset_count:, offset_count:] = scores = cross @ self._compute_whitening(values).T

        residual = np.zeros(len(pattern.rows))
        for entries, a, b, flat_indices in self._tiles:
            tile = self.kernel.compute_covariance(values, self.points[a], self.points[b])
            residual[entries] = (tile - scores[a] @ scores[b].T).take(flat_indices)
        blocks = [
            replace(
                block,
                noise_variance=np.maximum(
                    (residual[indices] * block.sign_products).sum((1, 2)), 1e-8
                ),
            )
            if isinstance(block, ContrastBlock)
            else block
            for block, indices in zip(self.blocks, pattern.entry_indices, strict=True)
        ]
        return self.inference(
            LowRankProblem(mean, basis, blocks, pattern), values, start, tolerance
        )

    def compute_gradient(
        self, values: Hyperparameters, approximation: Approximation
    ) -> dict[str, float]:
        return self.compute_all_gradients(values, approximation)[0]

    def compute_all_gradients(
        self, values: Hyperparameters, approximation: Approximation
    ) -> tuple[dict[str, float], Floats]:
        """Differentiate the log marginal likelihood in log hyperparameters and inducing points."""
        gradients = approximation.compute_gradients()
        offset_count = len(self.offset_sds)
        pattern = self.pattern
        gaussian, alpha = cast(WeightSpaceGaussian, approximation.gaussian), approximation.alpha
        residual_gradient = np.zeros(len(pattern.rows))
        for block, indices, noise_gradient in zip(
            self.blocks, pattern.entry_indices, gradients.noise, strict=True
        ):
            if isinstance(block, ContrastBlock) and noise_gradient is not None:
                weights = (noise_gradient[:, None, None] * block.sign_products).ravel()
                residual_gradient += np.bincount(indices.ravel(), weights, len(residual_gradient))

        # The scores' covariance is Q = Kxz Kzz⁻¹ Kzx. With G the derivative in Q and A = Kxz Kzz⁻¹,
        # those in Kxz and Kzz are 2GA and -AᵀGA.
        a = gaussian.problem.basis[:, offset_count:] @ self._compute_whitening(values)
        u = gradients.mean - alpha / 2
        twice_ga = np.outer(u, alpha @ a) + np.outer(alpha, u @ a)
        twice_ga -= gaussian.solve_system(gaussian.multiply_precision(a)) + 2 * (
            pattern.to_sparse_matrix(residual_gradient) @ a
        )
        kxz_gradient, kzz_gradient = twice_ga[offset_count:], -(a.T @ twice_ga) / 2

        kernel, x, z = self.kernel, self.points, self.inducing_points
        terms = [
            kernel.compute_gradient(values, x, z, kxz_gradient),
            kernel.compute_gradient(values, z, z, kzz_gradient),
            kernel.compute_mean_gradient(values, x, gradients.mean[offset_count:]),
        ]
        total = defaultdict(float, gradients.parameters)
        for name, derivative in chain(*terms, self._differentiate_tiles(values, residual_gradient)):
            total[name] += derivative
        inducing_gradient = kernel.compute_point_gradient(values, x, z, kxz_gradient)
        return total, inducing_gradient + 2 * kernel.compute_point_gradient(
            values, z, z, kzz_gradient
        )

    def fit_posterior(self, values: Hyperparameters, tolerance: float = 1e-6) -> FittedPosterior:
        approximation = self.run_inference(values, None, tolerance)
        offset_count = len(self.offset_sds)
        gaussian = cast(WeightSpaceGaussian, approximation.gaussian)
        whitening = self._compute_whitening(values)
        weights = (gaussian.problem.basis.T @ approximation.alpha)[offset_count:]
        learned = np.eye(len(weights)) - gaussian.weight_covariance[offset_count:, offset_count:]
        alpha, reduction = whitening.T @ weights, whitening.T @ learned @ whitening
        return FittedPosterior(
            self.kernel, values, self.inducing_points, alpha, reduction, approximation
        )

    def _compute_whitening(self, values: Hyperparameters) -> Floats:
        """Return L⁻¹, where LLᵀ = Kzz."""
        kzz = self.kernel.compute_covariance(values, self.inducing_points, self.inducing_points)
        identity = np.eye(len(kzz))
        cholesky = np.linalg.cholesky(kzz + _JITTER * kzz.diagonal().mean() * identity)
        return solve_linear_system(np.asarray(cholesky, dtype=float), identity)

    @cached_property
    def _tiles(self) -> list[tuple[Ints, Ints, Ints, Ints]]:
        """Small dense tiles that cover `pattern`: (entries, rows, columns, flat indices)."""
        offset_count = len(self.offset_sds)
        rows, columns = self.pattern.rows - offset_count, self.pattern.columns - offset_count
        entries = np.flatnonzero((rows >= 0) & (columns >= 0))
        single_tile = (
            len(self.points) ** 2 < _TILE_SIZE * len(entries) / 4 and len(self.points) <= 2048
        )
        tiles = []
        for part in np.array_split(entries, 1 if single_tile else len(entries) // _TILE_SIZE + 1):
            a, row = np.unique(rows[part], return_inverse=True)
            b, column = np.unique(columns[part], return_inverse=True)
            tiles.append((part, a, b, row * len(b) + column))
        return tiles

    def _differentiate_tiles(
        self, values: Hyperparameters, entry_gradient: Floats
    ) -> Iterator[tuple[str, float]]:
        for entries, a, b, flat_indices in self._tiles:
            tile_gradient = np.zeros((len(a), len(b)))
            tile_gradient.flat[flat_indices] = entry_gradient[entries]
            yield from self.kernel.compute_gradient(
                values, self.points[a], self.points[b], tile_gradient
            )


def find_cluster_centres(points: Floats, count: int, run_count: int = 5) -> Floats:
    """Return the centres of the best of several seeded k-means runs."""
    distinct = np.unique(points, axis=0)
    if len(distinct) <= count:
        return distinct
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # a cluster may be empty
        solutions = [
            kmeans2(distinct, count, minit="points", rng=run)[0] for run in range(run_count)
        ]
    best: Floats = min(
        solutions, key=lambda centres: compute_squared_distances(points, centres).min(1).sum()
    )
    return best


def optimize_inducing_points(
    process: SparseGaussianProcess,
    *,
    fixed_values: Hyperparameters | None = None,
    tolerance: float = 0.01,
    max_evaluations: int = 60,
) -> tuple[SparseGaussianProcess, dict[str, float]]:
    """Return the MAP inducing points, and hyperparameters unless `fixed_values` gives those."""
    log_space = LogParameterSpace(process.get_free_parameters() if fixed_values is None else [])
    shape = process.inducing_points.shape
    count = len(log_space.start)
    latest: Approximation | None = None

    def compute_objective(x: Floats) -> tuple[float, Floats]:
        nonlocal latest
        moved = process.move_inducing_points(x[count:].reshape(shape))
        values = log_space.to_hyperparameters(x[:count]) if fixed_values is None else fixed_values
        latest = moved.run_inference(values, latest, tolerance)
        gradient, inducing_gradient = moved.compute_all_gradients(values, latest)
        value, log_gradient = log_space.add_log_priors(
            values, latest.compute_log_marginal_likelihood(), gradient
        )
        return value, np.concatenate([log_gradient, inducing_gradient.ravel()])

    unbounded = np.full(process.inducing_points.size, np.inf)
    optimum = maximize_objective(
        compute_objective,
        np.concatenate([log_space.start, process.inducing_points.ravel()]),
        np.concatenate([log_space.low, -unbounded]),
        np.concatenate([log_space.high, unbounded]),
        scale=np.concatenate([log_space.scale, np.tile(process.points.std(axis=0) / 2, shape[0])]),
        tolerance=tolerance,
        max_evaluations=max_evaluations,
    )
    return process.move_inducing_points(
        optimum[count:].reshape(shape)
    ), log_space.to_hyperparameters(optimum[:count])


def refine_inducing_points(process: GaussianProcess, values: Hyperparameters) -> GaussianProcess:
    """Maximise the marginal likelihood over the inducing points only, at fixed `values`."""
    assert isinstance(process, SparseGaussianProcess)
    return optimize_inducing_points(
        process, fixed_values=values, tolerance=0.05, max_evaluations=20
    )[0]
