"""The fit strategy: the inference method and its tolerances for each problem size."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from earmark.errors import EarmarkError
from earmark.learning.fitting.answer_model import OFFSET_SDS, AnswerModel
from earmark.learning.fitting.observations import AggregatedObservations, ResponseRecord
from earmark.learning.names import AnswerKind, InferenceName
from earmark.learning.spaces.base import SPREAD, Space
from earmark.learning.spaces.items import shrink_feature_variances
from earmark.model.arrays import Floats
from earmark.model.blocks import RankingBlock
from earmark.model.gaussian_process import GaussianProcess
from earmark.model.hyperparameters import (
    compute_log_joint,
    marginalize_scale,
    optimize_hyperparameters,
)
from earmark.model.inference.ep import infer_exactly, run_expectation_propagation
from earmark.model.inference.gaussian import Inference
from earmark.model.inference.laplace import run_laplace
from earmark.model.kernels.base import Kernel
from earmark.model.kernels.combined import ScaledKernel
from earmark.model.kernels.features import DeltaKernel, compute_squared_distances
from earmark.model.kernels.precomputed import PrecomputedKernel
from earmark.model.parameters import Hyperparameters, Parameter
from earmark.model.posterior import FittedPosterior
lazy from earmark.model.sparse import (
    SparseGaussianProcess,
    find_cluster_centres,
    refine_inducing_points,
)

MAX_DENSE_POINTS = 4000
"""The limit on observed stimuli in the dense model. Memory is quadratic: 2 GB at this limit."""

_MAX_PRECOMPUTED_POINTS, _MAX_THOROUGH_FIT_POINTS = 128, 500
_MIN_ONE_SIDED_ANSWERS = 8
_EQUAL_SCORES = ScaledKernel(DeltaKernel(0), Parameter("null_spread", 1e-3))
_INDUCING_POINT_COUNTS = {None: 256, "pseudo_fixed": 64, "pseudo_optimised": 12}


@dataclass(frozen=True, eq=False)
class FitStrategy:
    """Every method is a pure function of the response records passed to it."""

    space: Space
    kernel: Kernel
    model: AnswerModel
    inference: InferenceName | None
    fits_hyperparameters: bool = True

    def __post_init__(self) -> None:
        self.check_inference(
            self.model.kind,
            is_ranking=self.model.get_likelihood_name(self.model.kind)
            in ("plackett_luce", "maxdiff"),
        )
        if self.requests_inducing_points and not self.space.has_coordinates:
            raise EarmarkError(
                f"inference {self.inference!r} places inducing points among features. Pass "
                "features to Items."
            )

    @property
    def requests_inducing_points(self) -> bool:
        return self.inference in ("pseudo_fixed", "pseudo_optimised")

    def check_inference(self, kind: AnswerKind, *, is_ranking: bool) -> None:
        """Raise `EarmarkError` if `inference` does not support this kind of answer."""
        if self.inference == "exact" and not self.model.is_gaussian(kind):
            raise EarmarkError(
                "inference 'exact' requires ratings with the normal or warped likelihood. Use "
                "ep or laplace."
            )
        if self.inference == "ep" and is_ranking:
            raise EarmarkError(
                "inference 'ep' supports only pairs and single stimuli; for more, use laplace."
            )

    def fit_hyperparameters(self, records: Sequence[ResponseRecord]) -> Hyperparameters:
        """Return the MAP hyperparameters given `records`."""
        if not self.fits_hyperparameters:
            return {}
        process = self.build_process(records)
        is_large = len(process.points) > _MAX_THOROUGH_FIT_POINTS
        tolerance = _get_tolerance(process)
        if is_large:
            optimum = optimize_hyperparameters(process, tolerance=tolerance, max_evaluations=15)
        else:
            optimum = optimize_hyperparameters(process)
        values = shrink_feature_variances(process, optimum, tolerance)
        spread = [p for p in process.get_free_parameters() if p.name == SPREAD.name]
        if spread and not is_large:
            values = marginalize_scale(process, values, spread[0])
        return _round_hyperparameters(values)

    def fit_posterior(
        self, records: Sequence[ResponseRecord], values: Hyperparameters
    ) -> FittedPosterior:
        process = self.build_process(records)
        if self.inference == "pseudo_optimised" and records:
            process = refine_inducing_points(process, values)
        return process.fit_posterior(values, _get_tolerance(process))

    def fit_null_hyperparameters(self, records: Sequence[ResponseRecord]) -> Hyperparameters:
        """Return the MAP hyperparameters of the model in which all scores are equal."""
        process = self.build_process(records)
        if not self._supports_bayes_factor(process):
            return {}
        return optimize_hyperparameters(replace(process, kernel=_EQUAL_SCORES), tolerance=0.05)

    def compute_log_bayes_factor(
        self,
        records: Sequence[ResponseRecord],
        get_fit: Callable[[], FittedPosterior],
        null_values: Hyperparameters,
    ) -> float:
        """Return the log evidence of the fit to `records`, minus that of equal scores.

        It is infinite for a model so large that its fitted `spread` settles the question.
        """
        if not records:
            return -math.inf
        process = self.build_process(records)
        if not self._supports_bayes_factor(process):
            return math.inf
        null_process = replace(process, kernel=_EQUAL_SCORES)
        null_fit = null_process.run_inference(null_values, None, _get_tolerance(process))
        fit = get_fit()
        log_joint = compute_log_joint(process, fit.hyperparameters, fit.approximation)
        return log_joint - compute_log_joint(null_process, null_values, null_fit)

    def _supports_bayes_factor(self, process: GaussianProcess) -> bool:
        return len(process.points) <= _MAX_THOROUGH_FIT_POINTS and not self.requests_inducing_points

    def build_process(self, records: Sequence[ResponseRecord]) -> GaussianProcess:
        process = self._build_dense_or_sparse(
            AggregatedObservations.from_records(records, self.model)
        )
        unbiased = replace(process, offset_sds=(1e-4, *OFFSET_SDS[1:]))
        return unbiased if _is_sorted_by_outcome(records, unbiased) else process

    def _build_dense_or_sparse(self, observations: AggregatedObservations) -> GaussianProcess:
        points = self.space.to_points(observations.keys)
        arguments = (
            self._cached_kernel,
            points,
            observations.blocks,
            self._choose_inference(observations),
            OFFSET_SDS,
        )
        if not observations.blocks or (
            len(points) <= MAX_DENSE_POINTS and not self.requests_inducing_points
        ):
            return GaussianProcess(*arguments)
        if not self.space.has_coordinates:
            raise EarmarkError(
                f"The answers cover {len(points)} items, and without features the limit is "
                f"{MAX_DENSE_POINTS}. Pass features to Items, or split the items into several "
                "studies."
            )
        return SparseGaussianProcess(
            *arguments, inducing_points=self._choose_inducing_points(points)
        )

    @cached_property
    def _cached_kernel(self) -> Kernel:
        all_points = self.space.get_all_points()
        if (
            all_points is None
            or len(all_points) > _MAX_PRECOMPUTED_POINTS
            or self.requests_inducing_points
        ):
            return self.kernel
        return PrecomputedKernel(self.kernel, all_points)

    def _choose_inducing_points(self, points: Floats) -> Floats:
        """Return the points nearest to the k-means cluster centres."""
        coordinates = points[:, self.space.coordinates]
        count = _INDUCING_POINT_COUNTS[self.inference if self.requests_inducing_points else None]
        if len(points) <= count:
            return points
        nearest = compute_squared_distances(
            coordinates, find_cluster_centres(coordinates, count)
        ).argmin(axis=0)
        return points.take(np.unique(nearest), axis=0)

    def _choose_inference(self, observations: AggregatedObservations) -> Inference:
        if self.inference == "laplace" or any(
            isinstance(block, RankingBlock) for block in observations.blocks
        ):
            return run_laplace
        if self.inference != "ep" and all(map(self.model.is_gaussian, observations.kinds)):
            return infer_exactly
        return run_expectation_propagation


def _is_sorted_by_outcome(records: Sequence[ResponseRecord], unbiased: GaussianProcess) -> bool:
    """Return whether the caller always lists the winner on one side, which is not a side bias.

    A subject who always presses one key also gives one-sided responses, but their marginal
    likelihood without side bias is no higher than that of random responses.
    """
    outcomes, count = set(), 0.0
    for record in records:
        first = record.observations[0]
        outcomes.add(first.y)
        count += record.weight
        if first.kind != "choice" or first.rank_count or outcomes >= {-1, 1}:
            return False
    if count < _MIN_ONE_SIDED_ANSWERS or outcomes == {0}:
        return False
    chance_log_likelihood = -count * math.log(3 if 0 in outcomes else 2)
    settings: list[Hyperparameters] = [{}, {SPREAD.name: 0.5}]
    return any(
        unbiased.run_inference(values, None, 0.1).compute_log_marginal_likelihood()
        > chance_log_likelihood + 1
        for values in settings
    )


def _round_hyperparameters(values: Hyperparameters) -> Hyperparameters:
    """Round to four significant digits, which exceeds their accuracy: every trial logs them."""
    return {name: float(f"{value:.4g}") for name, value in values.items()}


def _get_tolerance(process: GaussianProcess) -> float:
    """In posterior SDs. It bounds the largest error of any score, so it grows with their number."""
    return max(0.01, min(len(process.points) / 10_000, 0.2))
