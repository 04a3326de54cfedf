"""SIGKILL at random moments across every kind of step: `python -m benchmarks.soak_kills [KILLS]`.

It stops at the first confirmed answer that is lost, session that does not resume, or trial that
differs from an uninterrupted session's.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # threads do not survive a fork

import sys
import tempfile
from collections import Counter
from pathlib import Path

from tests.faults.all_step_kinds import make_all_kinds_study
from tests.faults.kills import run_killed_session


def main(min_kill_count):
    kill_counts, session_count = Counter(), 0
    with tempfile.TemporaryDirectory() as directory:
        validated_study = make_all_kinds_study(Path(directory, "study"))
        while kill_counts.total() < min_kill_count:
            session_count += 1
            kill_counts += run_killed_session(
                validated_study, Path(directory, str(session_count)), seed=session_count
            )
    print("| killed in | kills |\n| --- | --- |")
    for kind, count in sorted(kill_counts.items()):
        print(f"| {kind} | {count} |")
    total = kill_counts.total()
    print(f"\n{total} kills in {session_count} sessions: no answer lost, no trial changed.")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 200)
