from earmark.analysis.data.answers import Pairs
from earmark.analysis.statistics.response_bias import compute_consistency


def test_consistency_counts_repeats_and_circular_triads():
    # 0 beats 1 beats 2 beats 0, and all beat 3; the first pair comes three times.
    first, second = [0, 0, 1, 1, 2, 0, 1, 2], [1, 1, 0, 2, 0, 3, 3, 3]
    consistency = compute_consistency(Pairs.from_choices(first, second, 0))
    assert (consistency.repeat_count, consistency.agreement) == (3, 1 / 3)
    assert (consistency.triad_count, consistency.circular_count) == (4, 1)
