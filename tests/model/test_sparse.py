import numpy as np
import pytest

from earmark.model.gaussian_process import GaussianProcess
from earmark.model.hyperparameters import optimize_hyperparameters
from earmark.model.inference.ep import run_expectation_propagation
from earmark.model.inference.laplace import run_laplace
from earmark.model.sparse import (
    SparseGaussianProcess,
    find_cluster_centres,
    optimize_inducing_points,
)
from tests.model.factories import SMOOTH, estimate_evidence_gradient, simulate_choices

parametrize_inference = pytest.mark.parametrize(
    "inference", [run_laplace, run_expectation_propagation]
)


@parametrize_inference
def test_inducing_point_at_every_item_equals_dense_model(inference):
    points, block = simulate_choices(10, 40)
    full = GaussianProcess(SMOOTH, points, [block], inference).fit_posterior({})
    sparse = SparseGaussianProcess(
        SMOOTH, points, [block], inference, inducing_points=points
    ).fit_posterior({})
    test_points = points[:4] + 0.3
    assert sparse.predict_mean(test_points) == pytest.approx(
        full.predict_mean(test_points), abs=1e-4
    )
    assert sparse.predict_covariance(test_points, test_points) == pytest.approx(
        full.predict_covariance(test_points, test_points), abs=1e-4
    )
    evidence = full.approximation.compute_log_marginal_likelihood()
    assert sparse.approximation.compute_log_marginal_likelihood() == pytest.approx(
        evidence, abs=1e-4
    )


@pytest.mark.parametrize(("item_count", "answer_count"), [(12, 60), (2000, 300)])
def test_residual_variance_becomes_observation_noise(item_count, answer_count):
    points, block = simulate_choices(item_count, answer_count)
    z = points[:3] + 0.1
    cross = SMOOTH.compute_covariance({}, points, z)
    residual_covariance = SMOOTH.compute_covariance({}, points, points) - cross @ np.linalg.solve(
        SMOOTH.compute_covariance({}, z, z), cross.T
    )
    u, v = block.index.T
    fit = SparseGaussianProcess(
        SMOOTH, points, [block], run_laplace, inducing_points=z
    ).run_inference({})
    expected = residual_covariance[u, u] + residual_covariance[v, v] - 2 * residual_covariance[u, v]
    assert fit.gaussian.problem.blocks[0].noise_variance == pytest.approx(expected, abs=1e-6)


@parametrize_inference
@pytest.mark.parametrize(("item_count", "answer_count"), [(12, 60), (700, 200)])
def test_gradients_match_finite_differences(inference, item_count, answer_count):
    points, block = simulate_choices(item_count, answer_count)
    process = SparseGaussianProcess(
        SMOOTH, points, [block], inference, inducing_points=points[:3] + 0.1
    )
    gradient, inducing_gradient = process.compute_all_gradients(
        {}, process.run_inference({}, None, 1e-9)
    )
    for parameter in process.get_free_parameters():
        expected = estimate_evidence_gradient(process, parameter.name, parameter.start)
        assert gradient[parameter.name] == pytest.approx(expected, abs=5e-3)
    direction = np.random.default_rng(1).normal(size=(3, 2))
    up, down = (
        process.move_inducing_points(process.inducing_points + step * direction)
        .run_inference({}, None, 1e-9)
        .compute_log_marginal_likelihood()
        for step in (1e-4, -1e-4)
    )
    assert np.vdot(inducing_gradient, direction) == pytest.approx((up - down) / 2e-4, abs=1e-2)


def test_optimize_inducing_points_increases_marginal_likelihood():
    points, block = simulate_choices(40, 400)
    fixed = SparseGaussianProcess(
        SMOOTH, points, [block], run_laplace, inducing_points=find_cluster_centres(points, 1)
    )
    moved, values = optimize_inducing_points(fixed)
    before = fixed.run_inference(optimize_hyperparameters(fixed)).compute_log_marginal_likelihood()
    assert moved.run_inference(values).compute_log_marginal_likelihood() > before + 5
