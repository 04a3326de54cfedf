from collections import Counter
from itertools import pairwise

import pytest

from earmark.session.randomization import get_latin_square_row
from tests.studies import make_study, read_logged_events, run_session


@pytest.mark.parametrize("size", range(2, 8))
def test_latin_square_balances_positions_and_neighbours(size):
    rows = [get_latin_square_row(size, number) for number in range(1, 2 * size + 1)]
    positions = Counter(cell for row in rows for cell in enumerate(row))
    neighbours = Counter(pair for row in rows for pair in pairwise(row))
    assert (len(positions), set(positions.values())) == (size**2, {2})
    assert (len(neighbours), set(neighbours.values())) == (size * (size - 1), {2})


def test_step_order_is_counterbalanced_or_shuffled(tmp_path):
    rests = [
        f"  - {{kind: rest, {ordering}: x}}\n"
        for ordering in ["counterbalance"] * 2 + ["shuffle"] * 3
    ]
    study = make_study(tmp_path, "title: T\nsteps:\n  - {kind: rest}\n" + "".join(rests), "")
    logs = [run_session(study, tmp_path, f"S{n}", seed=n) for n in range(1, 7)]
    orders = [[trial["step"] for trial in read_logged_events(log, "trial")] for log in logs]
    assert [order[:3] for order in orders] == [[0, 1, 2], [0, 2, 1]] * 3
    assert all(sorted(order[3:]) == [3, 4, 5] for order in orders)
    assert len({tuple(order[3:]) for order in orders}) > 1
