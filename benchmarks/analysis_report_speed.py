"""The report on all 56,868 judgements of the soundquality data."""

import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.analysis_listeners import SOUNDQUALITY
from benchmarks.analysis_speed import measure_command
from benchmarks.listening import print_header, print_row


def main():
    with tempfile.TemporaryDirectory() as directory:
        combined_path = Path(directory) / "soundquality.csv"
        parts = [pd.read_csv(SOUNDQUALITY / f"{name}.csv") for name in ("preference", "attributes")]
        pd.concat(parts, join="inner").to_csv(combined_path, index=False)
        print_header("command", "seconds", "CPU seconds", "peak MB")
        for name, path in (("preference", SOUNDQUALITY / "preference.csv"), ("all", combined_path)):
            print_row(f"`earmark fit`, {name}", *measure_command("fit", path))
            print_row(
                f"`earmark report`, {name}",
                *measure_command("report", path, "--to", f"{combined_path}.html"),
            )


if __name__ == "__main__":
    main()
