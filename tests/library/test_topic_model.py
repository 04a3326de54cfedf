from itertools import product

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment, minimize_scalar
from scipy.sparse import csr_array
from scipy.stats import dirichlet_multinomial, entropy

from earmark.errors import EarmarkError
from earmark.library.topics.alignment import compute_average_nmi
from earmark.library.topics.chain import GibbsChain
from earmark.library.topics.dirichlet import compute_log_evidence, update_prior
from earmark.library.topics.model import fit_topics

SMALL_CORPUS = {"sound": [[1, 1, 0], [0, 1, 1]], "tags": [[1, 0], [0, 0]]}
TOKENS = [("sound", 0, 0), ("sound", 0, 1), ("sound", 1, 1), ("sound", 1, 2), ("tags", 0, 0)]
BETAS = {"sound": 0.3, "tags": 0.8}


def compute_joint_probability(assignment, alpha):
    """The joint probability by the chain rule, a token at a time, with no gamma function."""
    tracks = np.tile(alpha, (2, 1))
    words = {
        name: np.full((len(alpha), len(SMALL_CORPUS[name][0])), BETAS[name])
        for name in SMALL_CORPUS
    }
    probability = 1.0
    for (name, track, word), topic in zip(TOKENS, assignment, strict=True):
        for counts, index in ((tracks[track], topic), (words[name][topic], word)):
            probability *= counts[index] / counts.sum()
            counts[index] += 1
    return probability


def test_gibbs_chain_matches_exact_enumeration():
    alpha = np.array([0.3, 0.9])
    exact = np.array([compute_joint_probability(z, alpha) for z in product(range(2), repeat=5)])
    chain = GibbsChain(
        {name: csr_array(rows) for name, rows in SMALL_CORPUS.items()}, alpha, seed=0
    )
    for name, beta in BETAS.items():
        chain.tokens[name].beta = beta
    visits = np.zeros((2,) * 5)
    for _ in range(30_000):
        chain.run_sweep()
        state = (*chain.tokens["sound"].topics, *chain.tokens["tags"].topics)
        visits[state] += 1
    assert np.abs(visits.ravel() / visits.sum() - exact / exact.sum()).sum() / 2 < 0.02
    assert chain.compute_log_evidence() == pytest.approx(
        np.log(compute_joint_probability(state, alpha))
    )


@pytest.mark.parametrize("topics", [2, 16, 37, 128])
def test_sweep_samples_topics_in_proportion_to_weights(topics):
    rng = np.random.default_rng(topics)
    alpha, words = rng.gamma(1, size=topics), rng.integers(9, size=(2, topics)).astype("f4")
    tracks = rng.integers(3, size=(1, topics)).astype("f4")
    corpus = {"sound": csr_array([[400_000, 0]])}
    chain = GibbsChain(corpus, alpha, 0, fixed_tracks=tracks, fixed_words={"sound": (words, 0.5)})
    chain.run_sweep()
    weights = (tracks[0] + alpha) * (words[0] + 0.5) / (words.sum(axis=0) + 1)
    expected = 400_000 * weights / weights.sum()
    observed = np.bincount(chain.tokens["sound"].topics, minlength=topics)
    assert np.all(np.abs(observed - expected) < 4.5 * np.sqrt(expected) + 1)


@pytest.fixture(scope="module")
def planted():
    rng = np.random.default_rng(1)
    mixtures = rng.dirichlet(np.full(6, 0.15), 400)
    words = {"sound": rng.dirichlet(np.full(80, 0.1), 6), "tags": rng.dirichlet([0.05] * 30, 6)}
    counts = {name: rng.multinomial(60, mixtures @ words[name]) for name in words}
    counts["tags"][::2] = 0
    counts["sound"][1::10] = 0
    model = fit_topics({name: csr_array(rows) for name, rows in counts.items()}, 6, sweeps=400)
    estimated = model.word_probabilities("sound")
    order = linear_sum_assignment(np.abs(words["sound"][:, None] - estimated).sum(axis=2))[1]
    return mixtures, words, model, order


def test_fit_topics_recovers_planted_model_with_missing_modalities(planted):
    mixtures, words, model, order = planted
    for name, truth in words.items():
        assert np.abs(model.word_probabilities(name)[order] - truth).sum(axis=1).max() / 2 < 0.1
    assert np.abs(model.mixtures()[:, order] - mixtures).sum(axis=1).mean() / 2 < 0.08
    assert model.alpha == pytest.approx(np.full(6, 0.15), rel=0.35)
    assert model.words["sound"][1] == pytest.approx(0.1, rel=0.4)


def test_for_tracks_infers_mixtures_with_fixed_topics(planted):
    _, words, model, order = planted
    rng = np.random.default_rng(2)
    truth = rng.dirichlet(np.full(6, 0.15), 50)
    before = model.word_probabilities("sound")
    new = model.for_tracks({"sound": csr_array(rng.multinomial(100, truth @ words["sound"]))})
    assert np.abs(new.mixtures()[:, order] - truth).sum(axis=1).mean() / 2 < 0.07
    assert np.array_equal(new.word_probabilities("sound"), before)


def test_with_modality_predicts_labels_of_unlabelled_tracks(planted):
    mixtures, _, model, _ = planted
    labels = mixtures.argmax(axis=1)
    known = np.eye(6, dtype=int)[labels]
    known[200:] = 0
    labelled = model.with_modality("labels", csr_array(known))
    assert np.mean(labelled.predict("labels").argmax(axis=1)[200:] == labels[200:]) > 0.9
    assert np.array_equal(labelled.mixtures(), model.mixtures())


def test_update_prior_converges_to_maximum_evidence():
    rng = np.random.default_rng(3)
    counts = rng.multinomial(30, rng.dirichlet(np.full(5, 0.4), 200))

    def compute_reference_evidence(beta):
        return dirichlet_multinomial.logpmf(counts, np.full(5, beta), 30).sum()

    prior = np.full(5, 2.0)
    for _ in range(40):
        prior = update_prior(counts.astype("f4"), prior, symmetric=True)
    best = minimize_scalar(lambda beta: -compute_reference_evidence(beta), bounds=(0.01, 5)).x
    assert prior == pytest.approx(np.full(5, best), rel=1e-3)
    gain = compute_log_evidence(counts.astype("f4"), prior) - compute_log_evidence(
        counts.astype("f4"), prior * 2
    )
    assert gain == pytest.approx(
        compute_reference_evidence(prior[0]) - compute_reference_evidence(2 * prior[0])
    )


def test_average_nmi_matches_joint_distribution():
    rng = np.random.default_rng(4)
    mixtures, tags = rng.dirichlet([1] * 4, 7), rng.dirichlet([0.5] * 3, 4)

    def compute_nmi(theta, b):
        joint = np.column_stack([theta * b, theta * (1 - b)])
        entropy_sum = entropy(joint.sum(axis=0)) + entropy(joint.sum(axis=1))
        return 2 * (entropy_sum - entropy(joint.ravel())) / entropy_sum

    expected = [np.mean([compute_nmi(theta, b) for theta in mixtures]) for b in tags.T]
    assert compute_average_nmi(mixtures, tags) == pytest.approx(expected)


@pytest.mark.parametrize(("count", "topics"), [(5, 1), (5, 5000), (10**9, 4)])
def test_fit_topics_rejects_sizes_outside_limits(count, topics):
    with pytest.raises(EarmarkError, match=r"topics must be 2 to 1024|exceeds the limit"):
        fit_topics({"sound": csr_array([[count]])}, topics)
