import math
from collections import Counter

import numpy as np
import pytest
from scipy import integrate, stats

from earmark.errors import EarmarkError
from earmark.model.kernels.combined import (
    BasisKernel,
    ProductKernel,
    ScaledKernel,
    SumKernel,
    WeightedSumKernel,
)
from earmark.model.kernels.features import (
    AdditiveKernel,
    DeltaKernel,
    LinearKernel,
    PeriodicKernel,
    SquaredExponential,
    make_band_correlation,
)
from earmark.model.kernels.mixtures import (
    ProbabilityProductKernel,
    compute_probability_products,
    stack_mixtures,
)
from earmark.model.parameters import Exponential, HalfStudent, LogNormal, make_lognormal_parameter

COLUMNS = slice(1, 4)
LENGTH = make_lognormal_parameter("length", 1.3, 1)
PERIOD = make_lognormal_parameter("period", 2.2, 1)
SIZE = make_lognormal_parameter("size", 0.7, 1)
RELEVANCES = tuple(
    make_lognormal_parameter(f"relevance {i}", start, 1) for i, start in enumerate([0.5, 1.0, 2.0])
)
ARD = SquaredExponential(COLUMNS, LENGTH, RELEVANCES)
KERNELS = [
    DeltaKernel(0),
    ARD,
    SquaredExponential(COLUMNS, LENGTH, shape=make_band_correlation(3)),
    LinearKernel(COLUMNS, LENGTH),
    AdditiveKernel(COLUMNS, RELEVANCES),
    PeriodicKernel(COLUMNS, LENGTH, PERIOD),
    ScaledKernel(
        WeightedSumKernel(
            (DeltaKernel(0), ARD), (PERIOD, make_lognormal_parameter("share", 3.0, 1))
        ),
        SIZE,
    ),
    ProductKernel(ARD, PeriodicKernel(COLUMNS, SIZE, PERIOD)),
    ScaledKernel(
        SumKernel((ARD, BasisKernel(lambda x: x[:, 1:3], np.array([1.0, -2.0]), np.ones(2)))), SIZE
    ),
]


def sample_points(count, seed):
    rng = np.random.default_rng(seed)
    return np.column_stack([rng.integers(0, 4, count), rng.normal(0, 0.6, (count, 3))])


@pytest.mark.parametrize("kernel", KERNELS)
def test_covariance_is_symmetric_positive_semidefinite(kernel):
    x = sample_points(40, 0)
    matrix = kernel.compute_covariance({}, x, x)
    assert matrix == pytest.approx(matrix.T)
    assert np.linalg.eigvalsh(matrix).min() > -1e-9
    assert kernel.compute_variance({}, x) == pytest.approx(matrix.diagonal())


@pytest.mark.parametrize("kernel", KERNELS[1:])
def test_gradients_match_finite_differences(kernel):
    a, b = sample_points(7, 1), sample_points(5, 2)
    matrix_weights, mean_weights = np.random.default_rng(3).normal(size=(7, 5)), np.arange(7.0)
    actual = Counter()
    for name, slope in [
        *kernel.compute_gradient({}, a, b, matrix_weights),
        *kernel.compute_mean_gradient({}, a, mean_weights),
    ]:
        actual[name] += slope
    for parameter in kernel.get_parameters():
        up, down = (
            np.vdot(matrix_weights, kernel.compute_covariance(values, a, b))
            + mean_weights @ kernel.compute_mean(values, a)
            for values in ({parameter.name: parameter.start * math.exp(h)} for h in (1e-5, -1e-5))
        )
        assert actual[parameter.name] == pytest.approx((up - down) / 2e-5, abs=1e-6)


def test_kernels_match_closed_forms():
    a, b = np.array([[0, 1.0, 0.0, 2.0]]), np.array([[0, 0.5, 1.0, 2.0]])
    e = (a - b)[0, 1:]
    expected = [
        math.exp(-((0.5 * 0.5) ** 2 + 1) / 1.3**2),
        math.exp(-e @ np.linalg.inv(make_band_correlation(3)) @ e / 1.3**2),
        (4.5 + 1) / 1.3**2,
        math.exp(-2 * np.sum(np.sin(math.pi * e / 2.2) ** 2) / 1.3**2),
    ]
    assert [KERNELS[i].compute_covariance({}, a, b).item() for i in (1, 2, 3, 5)] == pytest.approx(
        expected
    )
    assert np.linalg.eigvalsh(make_band_correlation(5)).min() == pytest.approx(0.35528, abs=1e-5)


def test_probability_product_of_gaussians_matches_quadrature():
    pair = stack_mixtures([([1], [[0]], [[1]]), ([1], [[1]], [[4]])], "ab")
    integral, _ = integrate.quad(
        lambda x: (stats.norm.pdf(x) * stats.norm.pdf(x, 1, 2)) ** 0.5, -30, 30
    )
    assert compute_probability_products(pair.get_item(0), pair.get_item(1)).item() == pytest.approx(
        integral
    )


def test_probability_product_supports_unequal_component_counts():
    mixtures = stack_mixtures(
        [
            ([0.5, 0.5], [[0], [1]], [[1], [1]]),
            ([0.3, 0.7], [[0], [2]], [[4], [1]]),
            ([1.0], [[0]], [[1]]),
        ],
        "abc",
    )
    assert compute_probability_products(
        mixtures.get_item(0), mixtures.get_item(1)
    ).item() == pytest.approx(1.55685, abs=1e-5)
    x = np.arange(3.0)[:, None]
    matrix = ProbabilityProductKernel(0, mixtures).compute_covariance({}, x, x)
    assert matrix[0, 1] == pytest.approx(0.87775, abs=1e-5)
    assert matrix.diagonal() == pytest.approx(1)


@pytest.mark.parametrize(
    "invalid_mixture",
    [([1], [[0]], [[0]]), ([1], [[0, 1]], [[1, 1]]), ([1], [[np.nan]], [[1]]), None, ([], [], [])],
)
def test_stack_mixtures_error_names_invalid_item(invalid_mixture):
    with pytest.raises(EarmarkError, match="item 'b'"):
        stack_mixtures([([1], [[0]], [[1]]), invalid_mixture], "ab")


@pytest.mark.parametrize(
    ("prior", "log_density"),
    [
        (Exponential(), stats.expon(scale=20).logpdf),
        (HalfStudent(), stats.t(4, scale=6).logpdf),
        (LogNormal(2, 0.5), lambda x: stats.norm(math.log(2), 0.5).logpdf(math.log(x))),
    ],
)
def test_hyperpriors_match_scipy_distributions(prior, log_density):
    assert prior(7.0)[0] - prior(1.0)[0] == pytest.approx(log_density(7.0) - log_density(1.0))
    slope = (log_density(7 * math.exp(1e-5)) - log_density(7 * math.exp(-1e-5))) / 2e-5
    assert prior(7.0)[1] == pytest.approx(slope)
