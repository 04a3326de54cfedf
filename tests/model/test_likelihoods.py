import itertools
import math

import numpy as np
import pytest
from scipy import integrate, stats

from earmark.model.likelihoods import continuous
from earmark.model.likelihoods.base import LapseMixture
from earmark.model.likelihoods.discrete import (
    Detection,
    Logit,
    Ordinal,
    Probit,
    compute_relative_information,
)
from earmark.model.likelihoods.ranking import MaxDiff, PlackettLuce
from earmark.model.likelihoods.slider import SignedMagnitudeSlider

SLIDER = continuous.Beta(10, 1 / math.sqrt(2))
DISCRETE = [
    Probit(),
    Logit(),
    Ordinal((-0.5, 0.5), math.sqrt(2)),
    Ordinal((-2.0, -0.3, 0.4, 1.9)),
    Detection(1 / 3, 0.02),
    LapseMixture(Probit(), 0.1, 0.5),
]
BOUNDED = [
    SLIDER,
    continuous.Beta(200, 1 / math.sqrt(2)),
    continuous.Beta.make_for_ratings(15),
    continuous.TruncatedGaussian.make_for_ratings(8),
    LapseMixture(SLIDER, 0.1, 1.0),
]
UNBOUNDED = [continuous.Normal(0.1), continuous.Warped(0.4), continuous.StudentT(0.1)]
CASES = [(likelihood, y) for likelihood in DISCRETE for y in likelihood.get_outcomes()[0]] + [
    (likelihood, y)
    for likelihood in [*BOUNDED, *UNBOUNDED, SignedMagnitudeSlider(0.4)]
    for y in (0.0, 0.03, 0.4, 0.8, 1.0)
]


def to_array(value):
    return np.array([value], dtype=float)


@pytest.mark.parametrize(
    ("likelihood", "expected"),
    [
        (continuous.Beta(10, 1.0), (0.43874, 3.25006, 7.87767)),
        (continuous.TruncatedGaussian(10, 1.0), (-0.27410, 6.94566, 16.61438)),
    ],
)
def test_bounded_likelihoods_match_closed_form_derivatives(likelihood, expected):
    derivatives = likelihood.compute_derivatives(to_array(0.8), to_array(0.3))
    assert np.ravel(derivatives) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("likelihood", DISCRETE)
@pytest.mark.parametrize("t", [-3.0, 0.2, 5.0])
def test_outcome_probabilities_sum_to_one(likelihood, t):
    outcomes, _ = likelihood.get_outcomes()
    assert np.exp(likelihood.compute_log_density(outcomes, to_array(t))).sum() == pytest.approx(1)


@pytest.mark.parametrize("likelihood", BOUNDED)
@pytest.mark.parametrize("t", [-4.0, 0.2, 2.0])
def test_bounded_density_integrates_to_one_including_endpoints(likelihood, t):
    y = (np.arange(100_000) + 0.5) / 100_000
    assert np.exp(likelihood.compute_log_density(y, to_array(t))).mean() == pytest.approx(
        1, abs=1e-4
    )


@pytest.mark.parametrize("precision", [2, 10, 300])
def test_beta_endpoint_has_censored_tail_mass(precision):
    t = np.linspace(-4, 0.5, 10)
    mean_response = stats.norm.cdf(t)
    mass = stats.beta.logcdf(
        continuous.EDGE, precision * mean_response, precision * (1 - mean_response)
    )
    actual = continuous.Beta(precision, 1.0).compute_log_density(to_array(0), t) + math.log(
        continuous.EDGE
    )
    assert actual[mass > -600] == pytest.approx(mass[mass > -600], abs=2e-3)


def test_unbounded_likelihoods_match_scipy_densities():
    y, t = np.array([0.1, 0.7]), np.array([0.5, -1.0])
    z = stats.norm.ppf(y)
    assert UNBOUNDED[0].compute_log_density(y, t) == pytest.approx(
        stats.norm.logpdf(y, 0.5 + t / 10, 0.1)
    )
    assert UNBOUNDED[2].compute_log_density(y, t) == pytest.approx(
        stats.t.logpdf(y, 4, 0.5 + t / 10, 0.1)
    )
    warped = stats.norm.logpdf(z, 0.4 * t, 0.4) - stats.norm.logpdf(z)
    assert UNBOUNDED[1].compute_log_density(y, t) == pytest.approx(warped)


@pytest.mark.parametrize(("likelihood", "y"), CASES)
def test_derivatives_match_finite_differences(likelihood, y):
    t, step = np.array([-2.0, 0.3, 1.7]), 2e-3
    y = np.full(3, y)
    below, centre, above = (
        likelihood.compute_log_density(y, t + shift) for shift in (-step, 0, step)
    )
    derivatives = likelihood.compute_derivatives(y, t)
    assert derivatives.log_density == pytest.approx(centre)
    assert derivatives.gradient == pytest.approx((above - below) / (2 * step), rel=1e-3, abs=1e-4)
    assert derivatives.curvature == pytest.approx(
        (2 * centre - above - below) / step**2, 1e-3, 1e-3
    )


@pytest.mark.parametrize(("likelihood", "y"), CASES)
@pytest.mark.parametrize(("mean", "variance"), [(0.0, 4.5), (1.0, 0.3), (-1.0, 0.01)])
def test_tilted_moments_match_quadrature(likelihood, y, mean, variance):
    t = mean + math.sqrt(variance) * np.linspace(-14, 14, 8001)
    logs = likelihood.compute_log_density(to_array(y), t) + stats.norm.logpdf(
        t, mean, math.sqrt(variance)
    )
    log_mass = math.log(integrate.trapezoid(np.exp(logs - logs.max()), t)) + logs.max()
    weights = np.exp(logs - logs.max()) / np.exp(logs - logs.max()).sum()
    centre = weights @ t
    expected_variance = weights @ (t - centre) ** 2
    log, slope, curvature = np.ravel(
        likelihood.compute_log_normalizer(to_array(y), to_array(mean), to_array(variance))
    )
    if log_mass < -10:
        assert log < -9  # such a response is treated as a lapse, so its moments are unused
        return
    assert log == pytest.approx(log_mass, abs=0.05)
    assert mean + variance * slope == pytest.approx(centre, abs=0.05 * math.sqrt(expected_variance))
    assert variance - variance**2 * curvature == pytest.approx(expected_variance, rel=0.1)


def test_large_batch_quadrature_matches_small_batch_quadrature():
    rng = np.random.default_rng(0)
    y, mean, variance = rng.beta(4, 4, 2000), rng.normal(0, 0.5, 2000), np.full(2000, 0.005)
    large_batch = SLIDER.compute_log_normalizer(y, mean, variance)
    small_batch = SLIDER.compute_log_normalizer(y[:50], mean[:50], variance[:50])
    assert large_batch.log_density[:50] == pytest.approx(small_batch.log_density, abs=1e-3)
    assert large_batch.gradient[:50] == pytest.approx(small_batch.gradient, abs=0.02)
    assert large_batch.curvature[:50] == pytest.approx(small_batch.curvature, rel=0.1)


@pytest.mark.parametrize(("likelihood", "y"), CASES)
def test_extreme_latents_give_finite_values(likelihood, y):
    t = np.array([-60.0, 60.0])
    assert np.isfinite(likelihood.compute_derivatives(np.full(2, y), t)).all()
    assert np.isfinite(
        likelihood.compute_log_normalizer(np.full(2, y), t, np.array([1e-6, 400.0]))
    ).all()


def test_logit_approximates_probit_on_same_scale():
    t = np.linspace(-8, 8, 101)
    probabilities = [
        np.exp(link.compute_log_density(to_array(1), t)) for link in (Logit(), Probit())
    ]
    assert np.abs(probabilities[0] - probabilities[1]).max() < 0.01


def test_relative_information_approximates_probit_fisher_information():
    z = np.linspace(0, 5, 51)
    exact = math.pi / 2 * stats.norm.pdf(z) ** 2 / (stats.norm.cdf(z) * stats.norm.sf(z))
    assert np.abs(compute_relative_information(z, to_array(1)) - exact).max() < 0.02


@pytest.mark.parametrize("lapse", [0.0, 0.1])
def test_plackett_luce_probabilities_sum_to_one(lapse):
    orders = np.array(list(itertools.permutations([0.3, -1.0, 2.0, 0.5])))
    assert np.exp(
        PlackettLuce(3, lapse=lapse).compute_derivatives(orders).log_density
    ).sum() == pytest.approx(1)
    # Each partial order is counted once for each permutation of the unranked items.
    assert np.exp(
        PlackettLuce(1, lapse=lapse).compute_derivatives(orders).log_density
    ).sum() == pytest.approx(6)


@pytest.mark.parametrize("lapse", [0.0, 0.1])
def test_maxdiff_probabilities_sum_to_one(lapse):
    orders = np.array(list(itertools.permutations([0.3, -1.0, 2.0, 0.5])))
    # Each response is counted once for each order of the two middle items.
    assert np.exp(MaxDiff(lapse).compute_derivatives(orders).log_density).sum() == pytest.approx(2)


@pytest.mark.parametrize("model", [PlackettLuce(2), MaxDiff()])
def test_set_derivatives_match_finite_differences(model):
    scores = np.array([[0.3, -1.0, 2.0, 0.5]])
    up, down = (model.compute_derivatives(scores + step * np.eye(4)) for step in (1e-5, -1e-5))
    derivatives = model.compute_derivatives(scores)
    assert derivatives.gradient[0] == pytest.approx(
        (up.log_density - down.log_density) / 2e-5, abs=1e-6
    )
    assert derivatives.curvature[0] == pytest.approx((down.gradient - up.gradient) / 2e-5, abs=1e-6)
