from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from earmark.analysis.data.answers import Pairs, Rankings
from earmark.analysis.statistics import scaling
from earmark.analysis.statistics.scaling import fit_group_scores
from tests.analysis.simulated import make_question, simulate_panel, simulate_session


def measure_coverage(panel_count, individual_sd, seed):
    rng, covered = np.random.default_rng(seed), []
    for _ in range(panel_count):
        truth, subjects = simulate_panel(rng, 12, 8, individual_sd)
        fit = fit_group_scores(
            make_question([simulate_session(rng, scores, 56) for scores in subjects], 8)
        ).estimate
        covered.append(np.abs(fit.mean - truth) < fit.margin)
    return np.mean(covered)


@pytest.mark.parametrize("individual_sd", [0.3, 1.2])
def test_hierarchical_intervals_have_nominal_coverage(individual_sd):
    assert 0.92 <= measure_coverage(50, individual_sd, seed=11) <= 0.98


def test_pooled_fallback_intervals_have_nominal_coverage(monkeypatch):
    monkeypatch.setattr(scaling, "_MAX_ROWS", 0)
    assert 0.92 <= measure_coverage(80, 0.8, seed=12) <= 0.98


def test_standard_error_is_bounded_by_between_subject_variance():
    rng = np.random.default_rng(1)
    _, subjects = simulate_panel(rng, 8, 6, 1.0)
    short_session_se, long_session_se = (
        fit_group_scores(
            make_question([simulate_session(rng, scores, trials) for scores in subjects], 6)
        ).estimate.standard_error.mean()
        for trials in (100, 1600)
    )
    assert long_session_se > 0.6 * short_session_se  # independent answers would give a quarter


def test_single_subject_posterior_matches_quadrature():
    fit = fit_group_scores(make_question([[(0, 1, 1)] * 30 + [(0, 1, 0)] * 10], 2)).estimate
    difference = np.linspace(-5, 5, 2001)
    weight = stats.norm.cdf(difference / 2**0.5) ** 30 * stats.norm.cdf(-difference / 2**0.5) ** 10
    weight *= stats.norm.pdf(difference, scale=1.2 * 2**0.5)
    mean = np.average(difference, weights=weight)
    assert 2 * fit.mean[1] == pytest.approx(mean, abs=0.02)
    assert 2 * fit.standard_error[1] == pytest.approx(
        np.average((difference - mean) ** 2, weights=weight) ** 0.5, abs=0.01
    )


def fit_ranking_panel(rng):
    """Return the fitted and the true scores of 60 subjects who each give four rankings."""
    truth, subjects = simulate_panel(rng, 60, 5, 0.6)
    question = make_question([simulate_session(rng, scores, 1) for scores in subjects], 5)
    subject_codes = np.repeat(np.arange(60), 4)
    order = np.argsort(-subjects[subject_codes] - rng.gumbel(size=(240, 5)) * 2**0.5 / 1.702)
    rankings = Rankings(
        subject=subject_codes,
        programme=0 * subject_codes,
        order=order,
        rank_counts=0 * subject_codes + 5,
    )
    fit = fit_group_scores(replace(question, pairs=Pairs.create_empty(), rankings=rankings))
    return fit.estimate.mean, truth


def test_rankings_recover_true_scores():
    rng = np.random.default_rng(2)
    scores, truth = np.hstack([fit_ranking_panel(rng) for _ in range(8)])
    assert scores @ truth / (truth @ truth) == pytest.approx(1, abs=0.1)
    assert np.std(scores - truth) < 0.2


@pytest.mark.parametrize("flat", [False, True])
def test_unanimous_answers_give_finite_scores_and_a_note(flat):
    fit = fit_group_scores(make_question([[(0, 1, 1), (1, 2, 1), (0, 2, 1)] * 5] * 4, 3), flat=flat)
    assert fit.estimate.rank_items() == [2, 1, 0]
    assert np.abs(fit.estimate.mean).max() < 8
    assert fit.notes[0].startswith("Unanimous: i2 never lost")
    assert not fit.is_maximum_likelihood


def test_flat_fit_falls_back_to_prior_if_unidentified():
    ties = make_question([[(0, 1, 1)] * 4], 2)
    ties = replace(ties, pairs=replace(ties.pairs, second_preference=np.full(4, 0.5)))
    extreme_sliders = replace(
        ties, pairs=replace(ties.pairs, second_preference=np.ones(4), is_graded=np.ones(4, bool))
    )
    for question in (ties, extreme_sliders):
        fit = fit_group_scores(question, flat=True)
        assert fit.notes[-1].startswith("No maximum-likelihood scores exist")
        assert fit.estimate.standard_error.max() < 3
    assert fit.notes[0].startswith("Unanimous: i1 never lost")


def test_disconnected_components_are_reported():
    rows = [(0, 1, 1), (0, 1, 1), (0, 1, 0), (2, 3, 1), (2, 3, 1), (2, 3, 0)] * 40
    fit = fit_group_scores(make_question([rows], 4))
    assert "2 unconnected groups" in fit.notes[0]
    significant = {
        (d.better, d.worse) for d in fit.estimate.compute_differences() if d.p_holm < 0.05
    }
    assert significant == {("i1", "i0"), ("i3", "i2")}
