"""Multimodal LDA (Jensen, 2012, paper H): one topic mixture per track, shared by all modalities."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from earmark.errors import EarmarkError
from earmark.library.topics.chain import Corpus, GibbsChain
from earmark.library.topics.dirichlet import Counts
from earmark.model.arrays import Floats
from earmark.progress import Progress

MAX_TOPICS = 1024
_BURN_IN_SWEEPS = 50
_PRIOR_UPDATE_INTERVAL = 10
_CANDIDATE_SWEEPS = 50
_FOLD_IN_SWEEPS = 100


@dataclass(frozen=True)
class TopicModel:
    alpha: Floats
    track_counts: Counts  # (tracks, topics)
    words: Mapping[str, tuple[Counts, float]]  # each modality's (words, topics) counts, and beta

    def mixtures(self) -> Floats:
        """Return theta, shape (tracks, topics); rows sum to 1."""
        weights: Floats = self.track_counts + self.alpha
        weights /= weights.sum(axis=1, keepdims=True)
        return weights

    def word_probabilities(self, modality: str) -> Floats:
        """Return B, shape (topics, words); rows sum to 1."""
        counts, beta = self.words[modality]
        weights: Floats = counts.T.astype(float) + beta
        weights /= weights.sum(axis=1, keepdims=True)
        return weights

    def predict(self, modality: str) -> Floats:
        """Return each track's distribution over a modality's words, shape (tracks, words)."""
        return self.mixtures() @ self.word_probabilities(modality)

    def for_tracks(self, corpus: Corpus, *, seed: int = 0) -> TopicModel:
        """Fold in new tracks, from any subset of the modalities, with the topics fixed."""
        chain = GibbsChain(corpus, self.alpha, seed, fixed_words=self.words)
        return replace(
            self, track_counts=_average_counts(chain, chain.track_counts, learn_priors=False)
        )

    def with_modality(self, name: str, counts: csr_array, *, seed: int = 0) -> TopicModel:
        """Fold in another modality, such as labels, with the tracks' mixtures fixed."""
        chain = GibbsChain({name: counts}, self.alpha, seed, fixed_tracks=self.track_counts)
        averaged = _average_counts(chain, chain.get_word_counts(name), learn_priors=True)
        return replace(self, words={**self.words, name: (averaged, chain.tokens[name].beta)})


def fit_topics(
    corpus: Corpus,
    topics: int,
    *,
    sweeps: int = 2000,
    seed: int = 0,
    progress: Progress = lambda done, total: None,
) -> TopicModel:
    """Run the Gibbs sampler; return the state with the highest evidence in the last 50 sweeps.

    `corpus` maps each modality's name to word counts of shape (tracks, words), and `topics` is the
    number of topics. `progress` is called with the completed and total sweeps.
    """
    if not 2 <= topics <= MAX_TOPICS or sweeps < 1:
        raise EarmarkError(
            f"topics must be 2 to {MAX_TOPICS} and sweeps at least 1, "
            f"got topics={topics} and sweeps={sweeps}."
        )
    chain = GibbsChain(corpus, np.full(topics, 50 / topics), seed)
    best_evidence = -np.inf
    for done in _iter_sweeps(chain, sweeps, learn_priors=True):
        progress(done, sweeps)
        if (
            done > sweeps - _CANDIDATE_SWEEPS
            and (evidence := chain.compute_log_evidence()) > best_evidence
        ):
            best_evidence = evidence
            words = {n: (chain.get_word_counts(n).copy(), t.beta) for n, t in chain.tokens.items()}
            best = TopicModel(chain.alpha, chain.track_counts.copy(), words)
    return best


def _iter_sweeps(chain: GibbsChain, sweeps: int, *, learn_priors: bool) -> Iterator[int]:
    for sweep_count in range(1, sweeps + 1):
        chain.run_sweep()
        if (
            learn_priors
            and sweep_count >= min(_BURN_IN_SWEEPS, sweeps // 4)
            and sweep_count % _PRIOR_UPDATE_INTERVAL == 0
        ):
            chain.update_priors()
        yield sweep_count


def _average_counts(chain: GibbsChain, counts: Counts, *, learn_priors: bool) -> Counts:
    """Average `counts`, a view that `chain` updates. One side is fixed, so labels cannot switch."""
    total, sample_count = np.zeros_like(counts), _FOLD_IN_SWEEPS // 2
    for sweep_count in _iter_sweeps(chain, _FOLD_IN_SWEEPS, learn_priors=learn_priors):
        if sweep_count > _FOLD_IN_SWEEPS - sample_count:
            total += counts
    return total / np.float32(sample_count)
