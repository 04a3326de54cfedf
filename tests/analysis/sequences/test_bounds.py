import numpy as np
import pandas as pd
import pytest

from earmark.analysis.sequences.bounds import (
    compute_predictability,
    count_transitions,
)
from earmark.analysis.sequences.entropy import (
    GAP,
)
from earmark.analysis.sequences.reading import read_streams


def test_markov_chain_has_known_entropy_rate_and_bounds():
    states = np.cumsum(np.random.default_rng(0).random(60_000) < 0.1) % 2
    result = compute_predictability(states)
    assert result.entropy_rate == pytest.approx(0.469, abs=0.04)
    assert result.markov == pytest.approx(0.9, abs=0.005)
    assert result.upper_bound == pytest.approx(0.9, abs=0.015)


def test_transition_probabilities_match_traminer(shared_data):
    path = shared_data / "mvad/sequences.csv"
    names = pd.read_csv(path).symbol.unique()
    joined = np.concatenate([[*stream.symbols, GAP] for stream in read_streams(path)])
    counts = np.zeros((6, 6))
    before, after, counts[before, after] = count_transitions(joined)
    result = pd.DataFrame(counts / counts.sum(axis=1, keepdims=True), names, names)
    for start, end, probability in pd.read_csv(shared_data / "mvad/reference.csv").to_numpy():
        assert result.loc[start, end] == pytest.approx(probability, abs=1e-6)
