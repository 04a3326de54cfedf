"""Gibbs sweeps at 128 topics against tomotopy on one thread, and their scaling with size.

Both samplers get the same fixed priors. Their topics are scored by the same code: half of each
unseen track's tokens are folded in, and perplexity is taken on the other half.
"""

import time
import tracemalloc

import numpy as np
import tomotopy
from scipy.sparse import csr_array

from benchmarks.library_data import load_soundtracks, make_planted_corpus
from benchmarks.listening import print_header, print_row
from earmark.library.topics.chain import GibbsChain
from earmark.library.topics.library_topics import read_corpus
from earmark.library.topics.model import TopicModel

TOPICS, BETA = 128, 0.01
ALPHA = np.full(TOPICS, 0.1)
ROUND_COUNT = 5  # the samplers alternate, so that load spikes affect both


def compute_perplexity(word_counts, test_counts):
    observed = test_counts.copy()
    observed.data = np.random.default_rng(0).binomial(test_counts.data, 0.5)
    held_out = (test_counts - observed).toarray()
    model = TopicModel(ALPHA, np.empty((0, TOPICS)), {"sound": (word_counts, BETA)})
    probabilities = model.for_tracks({"sound": observed}).predict("sound")
    return np.exp(-(held_out * np.log(probabilities)).sum() / held_out.sum())


def measure_cpu_time(function):
    start_time = time.process_time()
    function()
    return time.process_time() - start_time


def compare_samplers(name, counts, sweeps):
    split = counts.shape[0] * 4 // 5
    training, test_counts = counts[:split], counts[split:]
    ours = GibbsChain({"sound": training}, ALPHA, seed=0)
    peer = tomotopy.LDAModel(k=TOPICS, alpha=ALPHA[0], eta=BETA, seed=0)
    peer.optim_interval = 0
    for row in training.toarray():
        peer.add_doc(np.repeat(np.arange(len(row)), row).astype(str).tolist())
    peer.train(0, workers=1)
    times = np.zeros(2)
    for _ in range(ROUND_COUNT):
        times[0] += measure_cpu_time(
            lambda: [ours.run_sweep() for _ in range(sweeps // ROUND_COUNT)]
        )
        times[1] += measure_cpu_time(lambda: peer.train(sweeps // ROUND_COUNT, workers=1))
    peer_counts = np.zeros((counts.shape[1], TOPICS), np.float32)
    columns = np.array(list(peer.vocabs), int)
    for track in peer.docs:
        np.add.at(peer_counts, (columns[track.words], track.topics), 1)
    unit_time = times / sweeps / training.sum() * 1e9
    scores = (
        compute_perplexity(word_counts, test_counts)
        for word_counts in (ours.get_word_counts("sound"), peer_counts)
    )
    ratio = f"{times[1] / times[0]:.2f}"
    print_row(name, *(f"{t:.0f}" for t in unit_time), ratio, *(f"{score:.1f}" for score in scores))


def print_scaling():
    print_header("tracks", "tokens", "seconds a sweep", "ns a token", "peak MB")
    corpus = make_planted_corpus(2000)
    for tracks in (2000, 10_000, 50_000):
        counts = corpus[np.arange(tracks) % 2000]
        tracemalloc.start()
        chain = GibbsChain({"sound": counts}, ALPHA, seed=0)
        unit_time = measure_cpu_time(lambda chain=chain: (chain.run_sweep(), chain.run_sweep())) / 2
        chain.update_priors()
        peak = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        tokens = counts.sum()
        print_row(
            tracks, tokens, f"{unit_time:.3f}", f"{unit_time / tokens * 1e9:.0f}", f"{peak:.0f}"
        )


def main():
    # Exclude JIT compilation from the timings.
    GibbsChain({"sound": csr_array([[1]])}, ALPHA, seed=0).run_sweep()
    print(f"tomotopy {tomotopy.__version__}, {tomotopy.isa}")
    print_header("corpus", "ns a token", "tomotopy", "speed-up", "perplexity", "tomotopy")
    compare_samplers("planted, 1,000 tracks, 200 sweeps", make_planted_corpus(1250), 200)
    compare_samplers(
        "music_library, 1,000 sweeps", read_corpus(load_soundtracks()[0]).counts["sound"], 1000
    )
    print_scaling()


if __name__ == "__main__":
    main()
