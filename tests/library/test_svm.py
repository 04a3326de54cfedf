import numpy as np
import pytest
from scipy.stats import multivariate_normal
from sklearn.svm import SVC

from earmark.library import feature_sets
from earmark.library.feature_sets import make_euclidean_distance
from earmark.library.svm import SvmRanker


@pytest.fixture(scope="module")
def tracks():
    rng = np.random.default_rng(0)
    return [
        rng.normal(size=(1500, 3)) * rng.uniform(0.8, 1.3, 3) + shift for shift in (0, 0.6, 1.5)
    ]


def estimate_kl_divergence(a, b):
    p, q = (multivariate_normal(x.mean(axis=0), np.cov(x.T), seed=1) for x in (a, b))
    x, y = p.rvs(50_000), q.rvs(50_000)
    return np.mean(p.logpdf(x) - q.logpdf(x)) + np.mean(q.logpdf(y) - p.logpdf(y))


def test_kl_distances_match_monte_carlo_estimate(tracks):
    expected = [estimate_kl_divergence(tracks[0], other) for other in tracks]
    assert feature_sets.make_kl_gaussian_distance(tracks)(0) / 2 == pytest.approx(
        expected, abs=0.02, rel=0.02
    )
    assert feature_sets.make_kl_mixture_distance(tracks)(0) == pytest.approx(
        expected, abs=0.4, rel=0.3
    )


def test_posteriors_and_fisher_vectors_match_scikit_learn(tracks):
    mixture = feature_sets._fit_shared_mixture(tracks)
    responsibilities = np.exp(
        feature_sets._compute_log_posteriors(
            tracks[0], feature_sets._compute_quadratic_coefficients(mixture)
        )
    )
    assert responsibilities == pytest.approx(mixture.predict_proba(tracks[0]), abs=1e-9)
    before = mixture.score(tracks[2])
    mixture.means_[7, 1] += 1e-6
    gradient = (mixture.score(tracks[2]) - before) / 1e-6
    assert feature_sets._compute_fisher_vectors(tracks)[2, 7, 1] == pytest.approx(
        gradient, abs=1e-5
    )


def test_svm_scores_match_rbf_svc():
    x = np.random.default_rng(1).normal(size=(25, 4))
    labels = {track: 1.0 if x[track, 0] > 0 else -1.0 for track in range(12)}
    squares = ((x[:, None] - x) ** 2).sum(axis=2)
    classifier = SVC(C=10, gamma=1 / np.median(squares[squares > 0])).fit(x[:12], x[:12, 0] > 0)
    scores = SvmRanker(make_euclidean_distance(x), 25).fit_scores(labels)
    assert scores == pytest.approx(classifier.decision_function(x), abs=1e-2)


def test_angle_diversity_skips_near_duplicate_on_boundary():
    x = np.array([[-1, 0], [1, 0], [0, 0], [0.01, 0], [0.1, 2], [3, 0]], float)
    ranker = SvmRanker(make_euclidean_distance(x), len(x))
    ranker.fit_scores({0: -1.0, 1: 1.0})
    assert ranker.suggest_tracks(2, np.arange(2, 6)) == [2, 4]
