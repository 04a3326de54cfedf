import json
from itertools import product

import numpy as np
import pytest
from scipy import integrate, stats

from earmark import Box, Items, Learner
from earmark.learning.goals import REGRET_TOLERANCE
from earmark.learning.listeners import SimulatedListener
from earmark.learning.selectors import optimum_samples
from earmark.learning.selectors.gradient_ascent import find_local_maxima
from earmark.learning.selectors.improvement import compute_expected_improvement, predict_improvement
from earmark.learning.spaces.box import make_ideal_point_prior

RANGES = {"bass": (-12, 12), "treble": (-12, 12)}
SELECTORS = ["optimum", "ei", "ei_uncorrelated", "poi", "ucb", "thompson"]


def make_quadratic_utility(bass, treble):
    return lambda s: -((s["bass"] - bass) ** 2 + (s["treble"] - treble) ** 2) / 30


def run_search(learner, truth, trial_count, kind="choice", seed=0):
    listener, trials = SimulatedListener(truth, seed=seed), []
    for _ in range(trial_count):
        trials.append(trial := learner.ask())
        learner.tell(trial, listener.answer(trial, kind))
    return trials


@pytest.mark.parametrize("kind", ["choice", "degree", "rating", "ranking"])
@pytest.mark.parametrize("ideal", [(6, -3), (-12, 12)])
def test_search_finds_interior_and_corner_optima(kind, ideal):
    learner, truth = Learner(Box(RANGES), answer=kind, goal="best"), make_quadratic_utility(*ideal)
    run_search(learner, lambda setting: 2 + truth(setting), 20, kind)
    assert truth(learner.best()) > -0.7


@pytest.mark.parametrize("selector", SELECTORS)
@pytest.mark.parametrize("kind", ["degree", "rating"])
def test_selector_finds_optimum_without_consecutive_repeats(selector, kind):
    box, truth = Box(RANGES, dict.fromkeys(RANGES, 3)), make_quadratic_utility(6, -9)
    learner = Learner(box, answer=kind, goal="best", selector=selector)
    trials = [set(map(box.to_key, trial)) for trial in run_search(learner, truth, 26, kind)]
    assert truth(learner.best()) > -1.3  # the flat setting has -3.9
    assert all(len(trial) == (2 if kind == "degree" else 1) for trial in trials)
    assert all(map(set.__ne__, trials, trials[1:], strict=False))


@pytest.mark.parametrize("selector", SELECTORS)
def test_item_search_respects_programmes_and_among(selector):
    truth = dict(enumerate([0, 1, 4, -1, 0.5, -2, 0, 0.5, -0.5]))
    items = Items(list(truth), programmes=["a"] * 6 + ["b"] * 3)
    learner = Learner(items, answer="degree", goal="best", selector=selector)
    assert all((a < 6) == (b < 6) for a, b in run_search(learner, truth, 25, "degree"))
    assert learner.best() == 2
    assert set(learner.ask(among=[0, 3, 7])) == {0, 3}


def test_expected_improvement_matches_quadrature():
    assert compute_expected_improvement(np.array(0.5), np.array(1.0)) == pytest.approx(
        0.69780, abs=1e-5
    )
    exact = integrate.quad(lambda d: d * stats.norm.pdf(d, -1, 0.7), 0, 10)[0]
    assert compute_expected_improvement(np.array(-1.0), np.array(0.7)) == pytest.approx(exact)


def test_correlated_improvement_sd_vanishes_near_incumbent():
    learner = Learner(Box(RANGES), goal="best", kernel="se")
    arguments = learner._get_posterior(), np.array([[0.5, 0.501]]), np.array([[0.5, 0.5]])
    assert predict_improvement(*arguments)[1] < 0.01
    assert predict_improvement(*arguments, correlated=False)[1] == pytest.approx(1.5 * 2**0.5)


def test_uncorrelated_ei_rates_each_setting_once():
    box = Box({"bass": (-12, 12)}, {"bass": 3})
    learner = Learner(box, answer="rating", goal="best", selector="ei_uncorrelated", kernel="se")
    trials = run_search(learner, lambda setting: -abs(setting["bass"]) / 4, 9, "rating")
    assert sorted(trial[0]["bass"] for trial in trials) == list(range(-12, 13, 3))


def test_find_local_maxima_finds_boundary_optimum():
    box, shape = Box(dict.fromkeys("abc", (-1, 1))), np.array([[2, 1, 0], [1, 2, 0], [0, 0, 1.0]])

    def compute_objective(x):
        displacement = x - [1.4, 0.1, -0.3]
        return -((displacement @ shape) * displacement).sum(axis=1)

    maximum = find_local_maxima(box, compute_objective, np.zeros((1, 3)), step_count=12)[0]
    assert maximum == pytest.approx([1, 0.3, -0.3], abs=2e-3)


def test_best_maximizes_posterior_mean_over_grid():
    ranges = dict.fromkeys(("bass", "mid", "treble"), (-12, 12))
    learner = Learner(Box(ranges, dict.fromkeys(ranges, 3)), goal="best", answer="degree")
    run_search(learner, make_quadratic_utility(4, -7), 12, "degree")
    grid = [dict(zip(ranges, gains, strict=True)) for gains in product(range(-12, 13, 3), repeat=3)]
    assert learner.best() == grid[learner.scores(grid).mean.argmax()]


@pytest.mark.parametrize("bands", [False, True])
def test_ideal_point_gradient_matches_finite_differences(bands):
    kernel = make_ideal_point_prior(Box(dict.fromkeys("abc", (-1, 1)), bands=bands))
    rng = np.random.default_rng(0)
    a, b, weights = rng.uniform(-1, 1, (4, 3)), rng.uniform(-1, 1, (5, 3)), rng.normal(size=(4, 5))
    gradient = dict(kernel.compute_gradient({}, a, b, weights))
    for parameter in kernel.get_parameters():
        change = kernel.compute_covariance(
            {parameter.name: parameter.start * np.exp(1e-6)}, a, b
        ) - kernel.compute_covariance({}, a, b)
        assert gradient[parameter.name] == pytest.approx((weights * change).sum() / 1e-6, rel=1e-4)
    assert kernel.compute_variance({}, a) == pytest.approx(
        kernel.compute_covariance({}, a, a).diagonal()
    )


@pytest.mark.parametrize("use_box", [True, False])
def test_gain_left_matches_dense_posterior_sampling(use_box):
    gains = np.linspace(-12, 12, 25)
    grid = [{"bass": bass, "treble": treble} for bass, treble in product(gains, gains)]
    space, stimuli = (Box(RANGES), grid) if use_box else (Items(range(8)), range(8))
    learner = Learner(space, goal="best")
    run_search(learner, make_quadratic_utility(3, 3) if use_box else lambda item: item / 2, 12)
    posterior = optimum_samples._inflate_prior(learner._make_context(0)).posterior
    mean, covariance = posterior.predict_joint(space.encode_stimuli([learner.best(), *stimuli]))
    samples = np.random.default_rng(0).multivariate_normal(mean, covariance, 3000, method="eigh")
    gain = samples.max(axis=1) - samples[:, 0]
    assert learner.gain_left() == pytest.approx(gain.mean(), rel=0.25)
    assert learner.settled() == pytest.approx(np.mean(gain < REGRET_TOLERANCE), abs=0.1)


def test_best_draws_concentrate_on_optimum():
    learner = Learner(Box(RANGES), answer="degree", goal="best")
    before = learner.settled(), learner.gain_left()
    run_search(learner, make_quadratic_utility(6, -3), 30, "degree")
    low, high = np.percentile([sample["bass"] for sample in learner.best_draws()], [5, 95])
    assert 0 < low < 6 < high <= 12
    assert before[0] < 0.4 < 0.7 < learner.settled()
    assert learner.gain_left() < before[1] / 4


def test_restored_search_is_unaffected_by_read_only_calls():
    first, second = (Learner(Box(RANGES), goal="best", seed=4) for _ in range(2))
    for turn in range(11):
        trial = first.ask()
        first.settled(), first.best_draws(), first.prepare()
        for learner in (first, second):
            learner.tell(json.loads(json.dumps(trial)), turn % 2)
    second.restore(json.loads(json.dumps(first.state())))
    for method_name in ("ask", "best", "settled", "gain_left", "best_draws"):
        assert getattr(first, method_name)() == getattr(second, method_name)()


@pytest.mark.parametrize(("kind", "answer"), [("choice", 0), ("degree", 1.0), ("rating", [0.0])])
def test_constant_responses_do_not_converge(kind, answer):
    learner = Learner(Box(RANGES), answer=kind, goal="best")
    for _ in range(15):
        learner.tell(learner.ask(), answer)
    assert np.isfinite(learner.scores([learner.best()]).sd).all()
    assert learner.settled() < 0.9
