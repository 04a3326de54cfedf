"""How long `earmark check` takes on 500 files, the first time and the second.

Usage: python -m benchmarks.methods_check [SECONDS], which is the length of each file.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.listening import print_header, print_row

RATE, PROGRAMMES = 48_000, 50
CONDITIONS = ["reference", *(f"codec{number}" for number in range(9))]


def write_audio(directory, seconds):
    rng, an_hour_ago = np.random.default_rng(0), time.time() - 3600
    for programme in range(PROGRAMMES):
        (directory / f"p{programme}").mkdir(parents=True)
        for name in CONDITIONS:
            path = directory / f"p{programme}" / f"{name}.wav"
            soundfile.write(path, 0.05 * rng.standard_normal((round(RATE * seconds), 2)), RATE)
            os.utime(path, (an_hour_ago, an_hour_ago))  # new files bypass the cache


def get_child_cpu_seconds():
    times = os.times()
    return times.children_user + times.children_system


def time_check(study, cache):
    environment = os.environ | {"EARMARK_CACHE": str(cache), "EARMARK_SESSIONS": str(cache)}
    started_at, cpu_seconds = time.perf_counter(), get_child_cpu_seconds()
    command = [sys.executable, "-m", "earmark", "check", str(study)]
    subprocess.run(command, env=environment, check=True, capture_output=True)
    return time.perf_counter() - started_at, get_child_cpu_seconds() - cpu_seconds


def main(seconds=2.0):
    print_header(f"500 files of {seconds:g} s", "first", "second", "second, processor time")
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        write_audio(directory / "audio", seconds)
        for kind, workload in (("mushra", "100 anchors"), ("compare", "audio features")):
            study = directory / f"{kind}.yaml"
            study.write_text(
                f"title: T\nstimuli: audio/{{programme}}/{{condition}}\nsteps: [{{kind: {kind}}}]"
            )
            (first, _), (second, cpu_seconds) = (
                time_check(study, directory / kind) for _ in range(2)
            )
            times = f"{first:.1f} s", f"{second:.2f} s", f"{cpu_seconds:.2f} s"
            print_row(f"`{kind}`, with {workload}", *times)


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
