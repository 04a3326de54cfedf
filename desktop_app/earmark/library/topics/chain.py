"""The state of the Gibbs sampler: a topic assignment per token, and the resulting counts."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from earmark.errors import EarmarkError
from earmark.library.topics.dirichlet import Counts, compute_log_evidence, update_prior
from earmark.library.topics.sweep import LANES, sweep
from earmark.model.arrays import Floats

MAX_TOKENS = 100_000_000
_INITIAL_BETA = 0.01

Corpus = Mapping[str, csr_array]
"""Modality name -> word counts, shape (tracks, words). A track without the modality has zeros."""


class Tokens:
    """One modality's tokens, in track order."""

    def __init__(self, counts: csr_array, topic_count: int, rng: np.random.Generator) -> None:
        repeats = counts.data.astype(np.int64)
        self.starts = np.append(0, np.cumsum(repeats))[counts.indptr].astype(np.uint64)
        self.words: NDArray[np.uint32] = np.repeat(counts.indices.astype(np.uint32), repeats)
        self.topics = rng.integers(topic_count, size=len(self.words), dtype=np.uint16)
        self.counts = _allocate_padded(counts.shape[1], topic_count)  # (words, topics)
        self.beta = _INITIAL_BETA

    def get_track_indices(self) -> NDArray[np.uint32]:
        lengths = np.diff(self.starts).astype(np.intp)
        return np.repeat(np.arange(len(lengths), dtype=np.uint32), lengths)


class GibbsChain:
    """Collapsed Gibbs sampling from a random initialization.

    `fixed_tracks`, shape (tracks, topics), freezes the tracks' mixtures. `fixed_words`, a (counts,
    beta) pair per modality, freezes the topics' word distributions.
    """

    def __init__(
        self,
        corpus: Corpus,
        alpha: Floats,
        seed: int,
        *,
        fixed_tracks: Counts | None = None,
        fixed_words: Mapping[str, tuple[Counts, float]] | None = None,
    ) -> None:
        if sum(counts.sum() for counts in corpus.values()) > MAX_TOKENS:
            raise EarmarkError(
                f"The corpus exceeds the limit of {MAX_TOKENS:,} tokens of audio, tags and lyrics. "
                "Fit topics to a subdirectory."
            )
        self.alpha = alpha
        self._topic_count = topic_count = len(alpha)
        self._rng = np.random.default_rng(seed)
        self._updates_tracks, self._updates_words = fixed_tracks is None, fixed_words is None
        self._padded_track_counts = _allocate_padded(
            next(iter(corpus.values())).shape[0], topic_count
        )
        self.tokens = {
            name: Tokens(counts, topic_count, self._rng) for name, counts in corpus.items()
        }
        if fixed_tracks is not None:
            self.track_counts[:] = fixed_tracks
        for name, tokens in self.tokens.items():
            if fixed_tracks is None:
                cells = tokens.get_track_indices(), tokens.topics
                np.add.at(self._padded_track_counts, cells, np.float32(1))
            if fixed_words is None:
                np.add.at(tokens.counts, (tokens.words, tokens.topics), np.float32(1))
            else:
                tokens.counts[:, :topic_count], tokens.beta = fixed_words[name]

    @property
    def track_counts(self) -> Counts:
        return self._padded_track_counts[:, : self._topic_count]

    def get_word_counts(self, modality: str) -> Counts:
        return self.tokens[modality].counts[:, : self._topic_count]

    def run_sweep(self) -> None:
        alpha = _allocate_padded(1, self._topic_count)[0]
        scratch = _allocate_padded(2, self._topic_count)
        alpha[: self._topic_count] = self.alpha
        for tokens in self.tokens.values():
            sweep(
                tokens.starts,
                tokens.words,
                tokens.topics,
                self._rng.random(len(tokens.words), np.float32),
                self._padded_track_counts,
                tokens.counts,
                tokens.counts.sum(axis=0, dtype=float) + len(tokens.counts) * tokens.beta,
                alpha,
                np.float32(tokens.beta),
                np.float32(self._updates_tracks),
                np.float32(self._updates_words),
                scratch,
            )

    def update_priors(self) -> None:
        if self._updates_tracks:
            self.alpha = update_prior(self.track_counts, self.alpha, symmetric=False)
        for name, tokens in self.tokens.items():
            counts, prior = self._get_word_counts_and_prior(name)
            tokens.beta = float(update_prior(counts, prior, symmetric=True)[0])

    def compute_log_evidence(self) -> float:
        """Return log p(words, topics | alpha, beta)."""
        words = sum(
            compute_log_evidence(*self._get_word_counts_and_prior(name)) for name in self.tokens
        )
        return compute_log_evidence(self.track_counts, self.alpha) + words

    def _get_word_counts_and_prior(self, modality: str) -> tuple[Counts, Floats]:
        counts = self.get_word_counts(modality)
        return counts.T, np.full(len(counts), self.tokens[modality].beta)


def _allocate_padded(row_count: int, topic_count: int) -> Counts:
    return np.zeros((row_count, -(-topic_count // LANES) * LANES), np.float32)
