"""A Gaussian process with observations: its marginal likelihood, gradient and posterior."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from earmark.model.arrays import Floats
from earmark.model.blocks import Block
from earmark.model.inference.dense import DenseProblem
from earmark.model.inference.gaussian import Approximation, Inference
from earmark.model.kernels.base import Kernel
from earmark.model.parameters import Hyperparameters, Parameter
from earmark.model.posterior import FittedPosterior


@dataclass(frozen=True, eq=False)
class GaussianProcess:
    """`blocks` index the latent values: first the offsets, then the scores of `points`.

    An offset, such as side bias, is independent of the scores; `offset_sds` are the prior SDs.
    """

    kernel: Kernel
    points: Floats
    blocks: Sequence[Block]
    inference: Inference
    offset_sds: tuple[float, ...] = ()

    def get_free_parameters(self) -> list[Parameter]:
        """Return the distinct hyperparameters that have a prior, and so are fitted."""
        parameters = chain(
            self.kernel.get_parameters(), *(block.family.parameters for block in self.blocks)
        )
        return list({p.name: p for p in parameters if p.prior is not None}.values())

    def run_inference(
        self, values: Hyperparameters, start: Approximation | None = None, tolerance: float = 1e-6
    ) -> Approximation:
        offset_count = len(self.offset_sds)
        size = offset_count + len(self.points)
        mean, covariance = np.zeros(size), np.zeros((size, size))
        mean[offset_count:] = self.kernel.compute_mean(values, self.points)
        covariance[offset_count:, offset_count:] = self.kernel.compute_covariance(
            values, self.points, self.points
        )
        covariance[:offset_count, :offset_count] = np.diag(np.square(self.offset_sds))
        return self.inference(DenseProblem(mean, covariance, self.blocks), values, start, tolerance)

    def compute_gradient(
        self, values: Hyperparameters, approximation: Approximation
    ) -> dict[str, float]:
        """Return the log marginal likelihood's derivative in the log of each hyperparameter."""
        gradients, offset_count = approximation.compute_gradients(), len(self.offset_sds)
        alpha = approximation.alpha[offset_count:]
        matrix_gradient = np.outer(gradients.mean[offset_count:] - alpha / 2, alpha)
        matrix_gradient = (
            matrix_gradient
            + matrix_gradient.T
            - approximation.gaussian.reduction[offset_count:, offset_count:]
        ) / 2
        total = defaultdict(float, gradients.parameters)
        for name, derivative in chain(
            self.kernel.compute_gradient(values, self.points, self.points, matrix_gradient),
            self.kernel.compute_mean_gradient(values, self.points, gradients.mean[offset_count:]),
        ):
            total[name] += derivative
        return total

    def fit_posterior(self, values: Hyperparameters, tolerance: float = 1e-6) -> FittedPosterior:
        approximation = self.run_inference(values, None, tolerance)
        offset_count = len(self.offset_sds)
        alpha, reduction = approximation.alpha, approximation.gaussian.reduction
        return FittedPosterior(
            self.kernel,
            values,
            self.points,
            alpha[offset_count:],
            reduction[offset_count:, offset_count:],
            approximation,
        )
