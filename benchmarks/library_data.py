"""The public data and the planted corpora that the library's benchmarks share."""

import time
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array, vstack

from earmark.library.index import index_directory
from earmark.storage.tables.table import read_table

DATA_DIRECTORY = Path(__file__).resolve().parents[2] / "shared" / "data"


def read_clocks():
    """Return wall-clock and CPU seconds."""
    return np.array([time.perf_counter(), time.process_time()])


def read_numeric_table(path):
    """Return a table's column names after the first, and their values."""
    table = read_table(path)
    return table.columns[1:], np.column_stack(
        [table.parse_numbers(name) for name in table.columns[1:]]
    )


def load_soundtracks():
    """Return the music library, and a 0/1 column for each soundtrack."""
    library = index_directory(DATA_DIRECTORY / "music_library")
    table = read_table(library.directory / "tracks.csv")
    soundtrack = dict(zip(table.get_strings("file"), table.get_strings("soundtrack"), strict=True))
    labels = np.array([soundtrack[track.file] for track in library.tracks])
    return library, np.unique(labels).tolist(), labels[:, None] == np.unique(labels)


def make_planted_corpus(tracks, length=200, topics=128, words=2112, seed=0):
    """Return word counts drawn from an LDA model of the published size."""
    rng = np.random.default_rng(seed)
    by_topic = rng.dirichlet(np.full(words, 0.02), topics)
    parts = []
    for start in range(0, tracks, 500):
        mixtures = rng.dirichlet(np.full(topics, 0.05), min(500, tracks - start))
        parts.append(csr_array(rng.multinomial(length, mixtures @ by_topic).astype(np.int32)))
    return vstack(parts, format="csr")
