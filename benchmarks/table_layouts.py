"""CPU time and peak memory of reading each layout, at a usual size and at ten times that size."""

import tempfile
import time
import tracemalloc
from collections.abc import Callable
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from earmark.analysis.reading.source import read_source

SUBJECT_COUNT, PROGRAMME_COUNT, CONDITION_COUNT = 30, 12, 8


def build_long_table(subject_count: int) -> pd.DataFrame:
    counts = {"L": subject_count, "song": PROGRAMME_COUNT, "codec": CONDITION_COUNT}
    rows = product(*([f"{stem}{n}" for n in range(count)] for stem, count in counts.items()))
    table = pd.DataFrame(rows, columns=["listener", "song", "condition"])
    return table.assign(rating=np.random.default_rng(0).integers(101, size=len(table)))


def build_batch(table: pd.DataFrame) -> pd.DataFrame:
    numbered = table.assign(slot=table.index % CONDITION_COUNT).set_index(
        ["listener", "song", "slot"]
    )
    wide = numbered.unstack("slot")
    names = [f"{role}{slot}" for role in ("condition", "rating") for slot in range(CONDITION_COUNT)]
    return wide.set_axis(names, axis=1).reset_index()


def build_webmushra(table: pd.DataFrame) -> pd.DataFrame:
    names = ["name", "trial_id", "rating_stimulus", "rating_score"]
    return table.set_axis(names, axis=1).assign(rating_time=9000, rating_comment="")


LAYOUTS: dict[str, Callable[[pd.DataFrame], pd.DataFrame]] = {
    "long": lambda table: table,
    "by-item": lambda t: t.pivot_table("rating", ["listener", "song"], "condition").reset_index(),
    "by-subject": lambda t: t.pivot_table(
        "rating", ["song", "condition"], "listener"
    ).reset_index(),
    "batch": build_batch,
    "lists": lambda table: table.groupby(["song", "condition"]).agg(list).reset_index(),
    "webmushra": build_webmushra,
}


def measure_reading(path: Path) -> tuple[float, int]:
    """Return the least CPU time of three reads in seconds, and the peak memory in bytes."""
    seconds = []
    for _ in range(3):
        start = time.process_time()
        read_source(path)
        seconds.append(time.process_time() - start)
    tracemalloc.start()
    read_source(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return min(seconds), peak


def main() -> None:
    print("| layout | time, 10x the ratings | memory, 10x the ratings |\n| --- | --- | --- |")
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "table.csv")
        for name, build_table in LAYOUTS.items():
            measurements = []
            for factor in (1, 10):
                build_table(build_long_table(factor * SUBJECT_COUNT)).to_csv(path, index=False)
                measurements.append(measure_reading(path))
            time_ratio, memory_ratio = np.divide(measurements[1], measurements[0])
            print(f"| {name} | {time_ratio:.1f}x | {memory_ratio:.1f}x |")


if __name__ == "__main__":
    main()
