"""Topic modelling of an indexed library, from its audio and any tags and lyrics."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array
lazy from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from earmark.library.index import Library, decode_json, encode_json
from earmark.library.metadata import read_tags
from earmark.library.topics.alignment import compute_average_nmi
from earmark.library.topics.audio_words import count_audio_words, extract_beat_features
from earmark.library.topics.model import TopicModel, fit_topics
from earmark.library.topics.texts import (
    TAG_FIELDS,
    TrackTexts,
    count_words,
    read_texts,
    split_lyrics,
    split_tags,
)
from earmark.library.track_features import read_analysis_signal
from earmark.model.arrays import Floats
from earmark.progress import Progress
from earmark.sound.cache import Arrays
from earmark.storage.tables.table import write_table

_MAX_VOCABULARY_SIZES = {"tags": 20_000, "lyrics": 5_000}
_DRAW_BUDGET = 10**9  # the default sweep count draws about this many tokens in total
_MIN_PROPORTION = 0.25  # of the top word's probability, for another word to be listed


@dataclass(frozen=True)
class LibraryCorpus:
    counts: dict[str, csr_array]  # for "sound", and for "tags" and "lyrics" if present
    vocabularies: dict[str, list[str]]
    unmatched: list[str]  # names in the table that match no track


@dataclass(frozen=True, eq=False)
class LibraryTopics:
    library: Library
    corpus: LibraryCorpus
    model: TopicModel
    alignment: dict[str, float]  # tag -> avgNMI with topics fitted without tags, descending

    @cached_property
    def mixtures(self) -> Floats:
        return self.model.mixtures()

    def sort_topics(self) -> list[tuple[int, float]]:
        """Return (topic, mean proportion over tracks) pairs, largest first."""
        proportions = self.mixtures.mean(axis=0)
        return [(int(topic), float(proportions[topic])) for topic in np.argsort(-proportions)]

    def get_typical_tracks(self, topic: int, count: int = 5) -> list[int]:
        return [int(track) for track in np.argsort(-self.mixtures[:, topic])[:count]]

    def get_top_words(self, topic: int, modality: str, count: int = 5) -> list[str]:
        """Return the most probable tags or lyrics among those assigned to `topic`."""
        if modality not in self.corpus.vocabularies:
            return []
        counts = self.model.words[modality][0][:, topic].astype(float)
        return list(self._select_top_words(np.where(counts >= 0.5, counts, 0), modality, count))

    def suggest_tags(self, count: int = 3) -> dict[int, dict[str, float]]:
        """Return, for each untagged track, its most probable tags and their probabilities."""
        if "tags" not in self.corpus.counts:
            return {}
        by_topic = self.model.word_probabilities("tags")
        untagged = np.flatnonzero(self.corpus.counts["tags"].sum(axis=1) == 0)
        return {
            int(track): self._select_top_words(self.mixtures[track] @ by_topic, "tags", count)
            for track in untagged
        }

    def write_mixtures(self, path: Path) -> None:
        """Write a features table, with topics numbered by size."""
        order = [topic for topic, _ in self.sort_topics()]
        names = [f"topic_{number + 1}" for number in range(len(order))]
        rows = zip(self.library.ids, self.mixtures[:, order].round(6), strict=True)
        write_table(path, ["item", *names], ([item, *row.tolist()] for item, row in rows))

    def _select_top_words(self, weights: Floats, modality: str, count: int) -> dict[str, float]:
        candidates = np.flatnonzero(weights > _MIN_PROPORTION * weights.max())
        best = candidates[np.argsort(-weights[candidates])[:count]]
        return {self.corpus.vocabularies[modality][word]: float(weights[word]) for word in best}


def read_corpus(
    library: Library,
    table: Path | None = None,
    tag_columns: Sequence[str] = (),
    *,
    seed: int = 0,
    progress: Progress | None = None,
) -> LibraryCorpus:
    texts, unmatched = [TrackTexts() for _ in library.tracks], list[str]()
    if table:
        texts, unmatched = read_texts(table, library, tag_columns)
    beats, tags, lyrics = [], [], []
    results = library.map_tracks("library-words-6", _extract_beats_and_texts, progress)
    for result, table_words in zip(results, texts, strict=True):
        file_tags, file_lyrics = decode_json(result["texts"])
        beats.append(result["beats"])
        tags.append(list(dict.fromkeys(file_tags + table_words.tags)))
        lyrics.append(table_words.lyrics or file_lyrics)

    corpus = LibraryCorpus({"sound": count_audio_words(beats, seed)}, {}, unmatched)
    for name, words, stop_words in (("tags", tags, ()), ("lyrics", lyrics, ENGLISH_STOP_WORDS)):
        vocabulary, counts = count_words(words, _MAX_VOCABULARY_SIZES[name], frozenset(stop_words))
        if vocabulary:
            corpus.vocabularies[name], corpus.counts[name] = vocabulary, counts
    return corpus


def fit_library_topics(
    library: Library,
    corpus: LibraryCorpus,
    topics: int | None = None,
    *,
    sweeps: int | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> LibraryTopics:
    topics = get_default_topic_count(library) if topics is None else topics
    if sweeps is None:
        token_count = sum(counts.sum() for counts in corpus.counts.values())
        sweeps = int(np.clip(_DRAW_BUDGET // token_count, 200, 2000))
    tags = corpus.counts.get("tags")

    def make_fit_progress(fit_index: int) -> Progress:
        fit_count = 1 if tags is None else 2
        return lambda done, total: (
            progress(fit_index * total + done, fit_count * total) if progress else None
        )

    model = fit_topics(
        corpus.counts, topics, sweeps=sweeps, seed=seed, progress=make_fit_progress(0)
    )
    if tags is None:
        return LibraryTopics(library, corpus, model, {})
    # Tracks have few tags, so a single state gives noisy tag counts; folding in averages them.
    model = model.with_modality("tags", tags, seed=seed)
    untagged_corpus = {name: counts for name, counts in corpus.counts.items() if name != "tags"}
    untagged_model = fit_topics(
        untagged_corpus, topics, sweeps=sweeps, seed=seed, progress=make_fit_progress(1)
    )
    by_topic = untagged_model.with_modality("tags", tags, seed=seed).word_probabilities("tags")
    scores = compute_average_nmi(untagged_model.mixtures(), by_topic)
    names = corpus.vocabularies["tags"]
    alignment = {names[tag]: float(scores[tag]) for tag in np.argsort(-scores)}
    return LibraryTopics(library, corpus, model, alignment)


def get_default_topic_count(library: Library) -> int:
    return int(np.clip(round(len(library.tracks) ** 0.5), 2, 32))


def _extract_beats_and_texts(path: Path) -> Arrays:
    fields = read_tags(path)
    tags = split_tags(value for name in TAG_FIELDS for value in fields.get(name, []))
    lyrics = split_lyrics(next(iter(fields.get("lyrics", [])), ""))
    return {
        "beats": extract_beat_features(read_analysis_signal(path)[0]),
        "texts": encode_json([tags, lyrics]),
    }
