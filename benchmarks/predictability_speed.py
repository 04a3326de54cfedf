"""The entropy rate of a million symbols, alone and through the command."""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks.analysis_speed import measure_command, measure_cpu_time
from benchmarks.listening import print_header, print_row
from earmark.analysis.sequences.entropy import estimate_entropy_rate

LENGTH = 1_000_000


def main():
    rng = np.random.default_rng(31)
    sequences = {
        "constant": np.zeros(LENGTH, int),
        "period 7": np.arange(LENGTH) % 7,
        "random, 2 states": rng.integers(2, size=LENGTH),
        "random, 1,000 states": rng.integers(1000, size=LENGTH),
        "sticky, 6 states": np.cumsum(rng.random(LENGTH) < 0.05) % 6,
    }
    load_seconds, _ = measure_cpu_time(lambda: estimate_entropy_rate(sequences["constant"]), 1)
    print(f"The first call, which loads or compiles the automaton, took {load_seconds:.2f} s.")
    print_header("sequence", "bits", "seconds", "command: seconds", "CPU seconds", "peak MB")
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "sequence.csv"
        for name, states in sequences.items():
            seconds, bits = measure_cpu_time(lambda states=states: estimate_entropy_rate(states), 1)
            path.write_text("symbol\n" + "\n".join(map(str, states.tolist())))
            print_row(
                name, f"{bits:.3f}", f"{seconds:.2f}", *measure_command("predictability", path)
            )


if __name__ == "__main__":
    main()
