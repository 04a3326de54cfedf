import math
from dataclasses import replace

import choix
import numpy as np
import pytest
from scipy import optimize, stats

from earmark.model.blocks import LikelihoodFamily, RankingBlock
from earmark.model.gaussian_process import GaussianProcess
from earmark.model.hyperparameters import (
    SCALE_UNCERTAINTY,
    marginalize_scale,
    optimize_hyperparameters,
)
from earmark.model.inference.ep import infer_exactly, run_expectation_propagation
from earmark.model.inference.laplace import run_laplace
from earmark.model.kernels.combined import BasisKernel, ScaledKernel, SumKernel
from earmark.model.kernels.features import DeltaKernel
from earmark.model.likelihoods import continuous
from earmark.model.likelihoods.base import LapseMixture
from earmark.model.likelihoods.discrete import Logit, Ordinal
from earmark.model.likelihoods.ranking import PlackettLuce
from earmark.model.linalg import invert_positive_definite
from earmark.model.online import OnlinePosterior
from earmark.model.parameters import Parameter, make_lognormal_parameter
from tests.model.factories import (
    SMOOTH,
    estimate_evidence_gradient,
    make_pair_block,
    make_rating_block,
    simulate_choices,
)

LINE = np.arange(3.0)[:, None]
THREE_CHOICES = make_pair_block([[0, 1], [2, 1], [0, 2]], [1, 1, 1])
SLIDER = LikelihoodFamily(
    lambda nu: continuous.Beta(nu, 1 / math.sqrt(2)),
    (make_lognormal_parameter("precision", 10.0, 1.0),),
)
NORMAL = LikelihoodFamily(continuous.Normal, (make_lognormal_parameter("rating noise", 0.2, 1.0),))


def test_laplace_matches_reference_values():
    fit = GaussianProcess(SMOOTH, LINE, [THREE_CHOICES], run_laplace).fit_posterior({})
    mean, covariance = fit.predict_joint(LINE)
    assert mean == pytest.approx([-0.41193, 0.49437, 0.19095], abs=1e-5)
    assert fit.approximation.compute_log_marginal_likelihood() == pytest.approx(-2.03677, abs=1e-5)
    variance = covariance[0, 0] + covariance[1, 1] - 2 * covariance[0, 1]
    probability = stats.norm.cdf((mean[1] - mean[0]) / math.sqrt(2 + variance))
    assert probability == pytest.approx(0.70462, abs=1e-5)


def test_ep_matches_reference_values():
    fit = GaussianProcess(SMOOTH, LINE, [THREE_CHOICES], run_expectation_propagation).fit_posterior(
        {}
    )
    assert fit.predict_mean(LINE) == pytest.approx([-0.45030, 0.52912, 0.21379], abs=1e-5)
    assert fit.approximation.compute_log_marginal_likelihood() == pytest.approx(-2.02584, abs=1e-5)


@pytest.mark.parametrize("inference", [infer_exactly, run_laplace, run_expectation_propagation])
def test_normal_likelihood_matches_closed_form_regression(inference):
    observed = [0, 1, 1, 2]
    y = np.array([0.2, 0.9, 0.7, 0.4])
    test_points = np.array([[0.5], [4.0]])
    fit = GaussianProcess(
        SMOOTH, LINE, [make_rating_block(observed, y, NORMAL)], inference
    ).fit_posterior({})
    noisy_covariance = SMOOTH.compute_covariance({}, LINE[observed], LINE[observed]) + np.eye(4)
    cross = SMOOTH.compute_covariance({}, test_points, LINE[observed])
    assert fit.predict_mean(test_points) == pytest.approx(
        cross @ np.linalg.solve(noisy_covariance, (y - 0.5) / 0.2)
    )
    expected = SMOOTH.compute_covariance({}, test_points, test_points) - cross @ np.linalg.solve(
        noisy_covariance, cross.T
    )
    assert fit.predict_covariance(test_points, test_points) == pytest.approx(expected)
    assert fit.predict_variance(test_points) == pytest.approx(expected.diagonal())
    assert fit.predict_average_covariance(test_points, test_points) == pytest.approx(
        expected.mean(axis=1)
    )
    evidence = stats.multivariate_normal(np.full(4, 0.5), 0.04 * noisy_covariance).logpdf(y)
    assert fit.approximation.compute_log_marginal_likelihood() == pytest.approx(evidence)


INDEX = [[0, 1], [2, 1], [0, 2], [1, 2]]
BLOCKS = {
    "probit": make_pair_block(INDEX, [1, 1, -1, 1]),
    "logit": make_pair_block(INDEX, [1, 1, 0, 1], LikelihoodFamily(Logit)),
    "ties": make_pair_block(
        INDEX,
        [2, 1, 0, 2],
        LikelihoodFamily(lambda b: Ordinal((-b, b)), (make_lognormal_parameter("b", 0.5, 1),)),
    ),
    "slider": make_pair_block(INDEX, [0.8, 0.6, 0.7, 0.3], SLIDER),
    "slider_endpoint": make_pair_block(INDEX, [1.0, 0.6, 0.9, 0.3], SLIDER),
    "lapses": make_pair_block(
        INDEX,
        [0.8, 0.6, 0.7, 0.3],
        LikelihoodFamily(lambda: LapseMixture(SLIDER.make_likelihood({}), 0.02, 1)),
    ),
    "beta": make_rating_block(
        [0, 1, 1], [0.3, 0.7, 0.6], LikelihoodFamily(lambda: continuous.Beta.make_for_ratings(10))
    ),
    "truncated": make_rating_block(
        [0, 1],
        [0.3, 0.7],
        LikelihoodFamily(lambda: continuous.TruncatedGaussian.make_for_ratings(8)),
    ),
    "student": make_rating_block(
        [0, 1], [0.4, 0.6], LikelihoodFamily(lambda: continuous.StudentT(0.2))
    ),
    "ranking": RankingBlock(
        LikelihoodFamily(lambda: PlackettLuce(2)), np.array([[1, 2, 0], [1, 0, 2]]), np.ones(2)
    ),
}
CASES = [(name, run_laplace) for name in BLOCKS] + [
    (n, run_expectation_propagation) for n in BLOCKS if n != "ranking"
]


@pytest.mark.parametrize(("name", "inference"), CASES)
def test_posterior_matches_importance_sampling(name, inference):
    block = BLOCKS[name]
    prior = SMOOTH.compute_covariance({}, LINE, LINE)
    samples = stats.qmc.MultivariateNormalQMC(np.zeros(3), prior, rng=0).random(2**15)
    if name == "ranking":
        logs = sum(
            block.compute_derivatives({}, samples[:, row]).log_density for row in block.index
        )
    else:
        logs = (
            block.make_likelihood({})
            .compute_log_density(block.y, samples[:, block.index] @ block.signs)
            .sum(1)
        )
    weights = np.exp(logs)
    fit = GaussianProcess(SMOOTH, LINE, [block], inference).fit_posterior({})
    mean, covariance = fit.predict_joint(LINE)
    tolerance = 0.02 if inference is run_expectation_propagation else 0.15
    assert mean == pytest.approx(np.average(samples, axis=0, weights=weights), abs=tolerance)
    assert covariance == pytest.approx(np.cov(samples.T, aweights=weights), abs=tolerance)
    assert fit.approximation.compute_log_marginal_likelihood() == pytest.approx(
        math.log(weights.mean()), abs=tolerance
    )


@pytest.mark.parametrize(("name", "inference"), CASES)
def test_evidence_gradients_match_finite_differences(name, inference):
    trend = BasisKernel(lambda x: x, np.array([0.2]), np.array([0.1]))
    kernel = SumKernel((SMOOTH, ScaledKernel(trend, make_lognormal_parameter("trend", 1.0, 1.0))))
    process = GaussianProcess(kernel, LINE, [BLOCKS[name]], inference)
    gradient = process.compute_gradient({}, process.run_inference({}, None, 1e-9))
    for parameter in process.get_free_parameters():
        expected = estimate_evidence_gradient(process, parameter.name, parameter.start)
        assert gradient[parameter.name] == pytest.approx(expected, abs=3e-3)


@pytest.mark.parametrize("inference", [run_laplace, run_expectation_propagation])
def test_row_count_equals_repeated_rows(inference):
    merged = replace(THREE_CHOICES, count=np.array([30.0, 1.0, 2.0]))
    repeated = make_pair_block(np.repeat(merged.index, [30, 1, 2], axis=0), np.ones(33))
    a, b = (
        GaussianProcess(SMOOTH, LINE, [block], inference).fit_posterior({})
        for block in (merged, repeated)
    )
    assert a.predict_mean(LINE) == pytest.approx(b.predict_mean(LINE), abs=1e-5)
    assert a.approximation.compute_log_marginal_likelihood() == pytest.approx(
        b.approximation.compute_log_marginal_likelihood()
    )


def make_independent_process(item_count, block, inference, spread):
    points = np.arange(item_count, dtype=float)[:, None]
    return GaussianProcess(ScaledKernel(DeltaKernel(0), spread), points, [block], inference)


@pytest.mark.parametrize("item_count", [12, 110])  # the linear-solve and explicit-inverse paths
def test_ep_matches_choix(item_count):
    _, block = simulate_choices(item_count, 3 * item_count)
    process = make_independent_process(
        item_count, block, run_expectation_propagation, Parameter("spread", math.sqrt(2))
    )
    wins = [tuple(row[::-1] if y > 0 else row) for row, y in zip(block.index, block.y, strict=True)]
    np.random.seed(0)  # choix shuffles with the global generator
    mean, covariance = choix.ep_pairwise(item_count, wins, alpha=1.0, model="probit")
    actual = process.fit_posterior({}).predict_joint(process.points)
    assert actual[0] / math.sqrt(2) == pytest.approx(mean, abs=1e-3)
    assert actual[1] / 2 == pytest.approx(covariance, abs=1e-3)


@pytest.mark.parametrize("inference", [run_laplace, run_expectation_propagation])
@pytest.mark.parametrize("residual_sd", [0.5, 1e-6])  # well- and ill-conditioned prior
def test_evidence_gradient_matches_finite_differences_on_100_items(inference, residual_sd):
    points, block = simulate_choices(100, 200)
    process = GaussianProcess(
        SumKernel(
            (
                SMOOTH,
                ScaledKernel(
                    DeltaKernel(0), make_lognormal_parameter("residual_sd", residual_sd, 1)
                ),
            )
        ),
        points,
        [block],
        inference,
    )
    gradient = process.compute_gradient({}, process.run_inference({}))
    assert gradient["length"] == pytest.approx(
        estimate_evidence_gradient(process, "length", 1.0), abs=1e-2
    )


def test_invert_positive_definite_returns_inverse_and_log_determinant():
    root = np.random.default_rng(0).normal(size=(131, 150))
    actual, log_determinant = invert_positive_definite(root @ root.T)
    assert actual @ root @ root.T == pytest.approx(np.eye(131), abs=1e-9)
    assert log_determinant == pytest.approx(np.linalg.slogdet(root @ root.T).logabsdet)


@pytest.mark.parametrize("inference", [run_laplace, run_expectation_propagation])
def test_optimize_hyperparameters_reaches_nelder_mead_optimum(inference):
    points, block = simulate_choices(15, 120)
    process = GaussianProcess(SMOOTH, points, [block], inference)
    parameters = process.get_free_parameters()

    def compute_negative_log_posterior(logs):
        values = {
            parameter.name: math.exp(x) for parameter, x in zip(parameters, logs, strict=True)
        }
        priors = sum(parameter.prior(values[parameter.name])[0] for parameter in parameters)
        return -process.run_inference(values).compute_log_marginal_likelihood() - priors

    actual = optimize_hyperparameters(process)
    best = optimize.minimize(
        compute_negative_log_posterior, np.zeros(3), method="Nelder-Mead", tol=1e-2
    )
    assert (
        compute_negative_log_posterior(np.log([actual[parameter.name] for parameter in parameters]))
        < best.fun + 0.05
    )


def test_marginalize_scale_matches_grid_quadrature():
    spread = make_lognormal_parameter("spread", 1.5, 0.7)
    block = simulate_choices(12, 40)[1]
    process = make_independent_process(
        12, replace(block, family=LikelihoodFamily(Logit)), run_expectation_propagation, spread
    )
    logs = np.linspace(-2, 3, 41)
    fits = [process.run_inference({"spread": math.exp(x)}) for x in logs]
    weights = np.exp([fit.compute_log_marginal_likelihood() for fit in fits]) * stats.norm.pdf(
        logs, math.log(1.5), 0.7
    )
    means = np.array([fit.gaussian.mean for fit in fits])
    average = np.average(means, axis=0, weights=weights)
    relative_variance = np.average(((means - average) ** 2).sum(1), weights=weights) / (
        average @ average
    )
    values = marginalize_scale(process, optimize_hyperparameters(process), spread)
    assert math.log(values["spread"]) == pytest.approx(np.average(logs, weights=weights), abs=0.05)
    assert SCALE_UNCERTAINTY.get_value(values) == pytest.approx(
        math.sqrt(relative_variance), rel=0.2
    )


def test_online_updates_approximate_full_fit():
    _, block = simulate_choices(15, 100)
    full = make_independent_process(
        15, block, run_expectation_propagation, Parameter("spread", 1.5)
    )
    initial_process = replace(full, blocks=[make_pair_block(block.index[:85], block.y[:85])])
    online_posterior = OnlinePosterior.from_fitted(
        initial_process.fit_posterior({}), 0, full.points
    )
    for row, y in zip(block.index[85:], block.y[85:], strict=True):
        online_posterior = online_posterior.condition_on(
            full.points[row], [make_pair_block([[0, 1]], [y])], run_expectation_propagation
        )
    fit, x = full.fit_posterior({}), full.points
    assert online_posterior.predict_mean(x) == pytest.approx(fit.predict_mean(x), abs=0.1)
    assert online_posterior.predict_covariance(x[:4], x) == pytest.approx(
        fit.predict_covariance(x[:4], x), abs=0.06
    )
    assert online_posterior.predict_variance(x) == pytest.approx(
        online_posterior.predict_covariance(x, x).diagonal()
    )
    assert online_posterior.predict_average_covariance(x, x[:5]) == pytest.approx(
        online_posterior.predict_covariance(x, x[:5]).mean(axis=1)
    )


@pytest.mark.parametrize(("item_count", "size"), [(20, 4), (60, 4), (24, 8)])
def test_disjoint_rankings_leave_scale_near_prior(item_count, size):
    spread = make_lognormal_parameter("spread", 1.5, 0.7)
    index = np.arange(item_count).reshape(-1, size)
    family = LikelihoodFamily(lambda: PlackettLuce(size - 1))
    block = RankingBlock(family, index, np.ones(len(index)))
    process = make_independent_process(item_count, block, run_laplace, spread)
    values = marginalize_scale(process, optimize_hyperparameters(process), spread)
    assert values["spread"] == pytest.approx(1.5, rel=0.2)
