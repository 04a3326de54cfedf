from earmark.analysis.sequences.entropy import (
    GAP,
)
from earmark.analysis.sequences.reading import read_streams


def test_window_state_is_set_of_observed_symbols(write_table):
    rows = [(0, "x"), (20, "y"), (70, "y"), (80, "x"), (90, "x"), (130, ""), (400, "x")]
    (stream,) = read_streams(write_table("time,symbol\n" + "".join(f"{t},{s}\n" for t, s in rows)))
    both, repeated, empty, gap, single = stream.split_into_windows(1).to_states()
    assert (both, gap) == (repeated, GAP)
    assert len({both, empty, single, GAP}) == 4
    assert stream.split_into_windows(1, commonest=True).to_states()[[1, 4]].tolist() == [0, 0]
