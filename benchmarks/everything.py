"""Each feature by command, from Python and in a window, at a usual size and at ten times that.

It prints the table of docs/benchmarks/timings.md. Every measurement runs in a child process. This
module imports little, since a child's peak memory starts from its parent's.
"""

import argparse
import compileall
import json
import math
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path
from typing import NamedTuple

from earmark.storage.directories import get_cache_directory
from tests.end_to_end.desktop import Screen
from tests.virtual_card import VirtualCard

SCALES = (1, 10)
TIMEOUT_SECONDS = 60
REPOSITORY = Path(__file__).resolve().parents[1]


class Input(NamedTuple):
    size: int
    unit: str
    peer: str = ""  # a job that only reads the input, or fits it with another library


STIMULI = Input(200, "stimuli", "read_audio wide/audio")
LONG_FILES = Input(30, "s files", "read_audio concert/audio")
ORIGINALS = Input(3, "originals")
EXCERPT = Input(3, "s excerpts")
TRIALS = Input(20, "trials")
LONG_SESSION = Input(200, "trials")
ITEMS = Input(20, "items")
LISTENERS = Input(4, "listeners")
SESSIONS = Input(50, "sessions", "decode_logs panel/sessions")
PROGRAMMES = Input(6, "programmes", "decode_logs mushra/sessions")
ANSWERS = Input(10_000, "answers", "fit_with_choix answers.csv")
RATINGS = Input(10_000, "ratings", "read_with_pandas wide.csv")
TRACKS = Input(50, "tracks", "read_audio music")
# A row may warm a cache for the next. `{}` is the size. Jobs are in `everything_jobs`.
ROWS = [
    ("new study", Input(200, "stimuli"), "earmark new preference new --audio wide/audio"),
    ("check, first time", STIMULI, "earmark check wide/study.yaml"),
    ("check again", STIMULI, "earmark check wide/study.yaml"),
    ("check again", STIMULI, "check_study wide/study.yaml"),
    ("check long files", LONG_FILES, "earmark check concert/study.yaml"),
    ("check a playback chain", ORIGINALS, "earmark check chain/study.yaml"),
    ("designer", Input(200, "stimuli"), "open_designer_window wide/study.yaml"),
    ("import webMUSHRA", Input(10, "pages"), "earmark import configs/pages.yaml --to imported"),
    ("plan", LISTENERS, "earmark plan steps/study.yaml --listeners {}"),
    ("plan", LISTENERS, "open_plan_window steps/study.yaml {}"),
    ("first trial", Input(200, "stimuli"), "open_session_window wide/study.yaml"),
    ("first trial, with a panel", SESSIONS, "open_session_window panel/study.yaml"),
    ("first trial, with a chain", ORIGINALS, "open_session_window chain/study.yaml"),
    ("first trial of `adjust`", EXCERPT, "open_session_window excerpt/adjust.yaml"),
    ("first trial of `line`", EXCERPT, "open_session_window excerpt/line.yaml"),
    ("resume", LONG_SESSION, "open_session_window long/study.yaml"),
    ("simulate 100 trials", Input(200, "stimuli"), "earmark simulate wide/study.yaml"),
    ("simulate `ask: together`", TRIALS, "earmark simulate steps/together.yaml"),
    ("simulate `best_worst`", TRIALS, "earmark simulate steps/best_worst.yaml"),
    ("simulate `share_model`", TRIALS, "earmark simulate steps/share_model.yaml"),
    ("simulate `embedding`", TRIALS, "earmark simulate steps/embedding.yaml"),
    (
        "simulate `goal: group`",
        Input(2, "subjects"),
        "earmark simulate steps/group.yaml --subjects {}",
    ),
    ("50 turns of a `Learner`", ITEMS, "run_learner choice {}"),
    ("50 turns of best-worst", ITEMS, "run_learner best_worst {}"),
    ("50 turns of a `JointLearner`", ITEMS, "run_joint_learner {}"),
    ("home", SESSIONS, "open_home_window panel/sessions"),
    ("table of sessions", SESSIONS, "open_study_window panel/study.yaml"),
    ("table of sessions", SESSIONS, "earmark sessions panel/sessions"),
    ("table of sessions", SESSIONS, "list_sessions panel/sessions"),
    ("panel so far", SESSIONS, "open_panel_window panel/study.yaml"),
    ("annotate", SESSIONS, "earmark sessions panel/sessions --note P7 late"),
    ("export", SESSIONS, "earmark export panel/sessions --to exported"),
    ("export", SESSIONS, "export_sessions panel/sessions"),
    ("fit", SESSIONS, "earmark fit panel/sessions"),
    ("withdraw", SESSIONS, "earmark withdraw panel/sessions --subject P7 --yes"),
    ("export one session", LONG_SESSION, "earmark export long/sessions --to one"),
    ("export MUSHRA", PROGRAMMES, "earmark export mushra/sessions --to ratings --webmushra"),
    ("ANOVA and equivalence", PROGRAMMES, "earmark fit mushra/sessions --group group --margin 5"),
    ("ANOVA", PROGRAMMES, "analyse_source mushra/sessions"),
    ("report", PROGRAMMES, "earmark report mushra/sessions --to mushra.html"),
    ("results", PROGRAMMES, "open_results_window mushra/sessions"),
    ("compare models", PROGRAMMES, "earmark compare mushra/sessions"),
    ("compare models", Input(200, "answers"), "earmark compare few.csv"),
    ("fit", ANSWERS, "earmark fit answers.csv"),
    ("fit", ANSWERS, "analyse_source answers.csv"),
    ("report", ANSWERS, "earmark report answers.csv --to report.html"),
    ("results", ANSWERS, "open_results_window answers.csv"),
    ("fit a wide table", RATINGS, "earmark fit wide.csv"),
    ("import dialog", RATINGS, "open_import_window wide.csv"),
    ("features", TRACKS, "earmark features music --to features.csv"),
    ("search, first time", TRACKS, "earmark search music --like music/0.wav"),
    ("search again", TRACKS, "earmark search music --like music/1.wav"),
    ("search again", TRACKS, "create_search music"),
    ("library", TRACKS, "open_library_window music"),
    ("topics", TRACKS, "earmark topics music"),
    ("predictability", Input(100_000, "symbols"), "earmark predictability sequence.csv"),
]
DEFAULT_INPUT_DIRECTORY = get_cache_directory() / "benchmark inputs"


class Measurement(NamedTuple):
    wall_seconds: float
    cpu_seconds: float
    peak_mb: float


def generate_inputs(input_directory, scale):
    """Return the directory of the inputs at `scale`, which are generated only if it is missing."""
    if not (directory := input_directory.absolute() / str(scale)).exists():
        partial_directory = directory.with_suffix(".part")
        shutil.rmtree(partial_directory, ignore_errors=True)
        command = [
            sys.executable,
            "-m",
            "benchmarks.everything_inputs",
            partial_directory,
            str(scale),
        ]
        subprocess.run(command, check=True)
        partial_directory.rename(directory)
    return directory


def measure_command(line, directory):
    """Time a command with its start-up, or a job without its imports. Return None on a timeout."""
    name, *arguments = shlex.split(line)
    module = ["earmark"] if name == "earmark" else ["benchmarks.everything_jobs", name]
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join(map(str, (REPOSITORY, REPOSITORY / "desktop_app"))),
        "EARMARK_SESSIONS": tempfile.mkdtemp(dir=directory),
    }
    started_at = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, "-m", *module, *arguments],
        cwd=directory,
        env=environment,
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.alarm(TIMEOUT_SECONDS),
    ) as child:
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    if os.waitstatus_to_exitcode(status) == -signal.SIGALRM:
        return None
    if status:
        return Measurement(math.nan, math.nan, math.nan)  # its error is on stderr
    seconds = time.perf_counter() - started_at, usage.ru_utime + usage.ru_stime
    return Measurement(
        *(seconds if name == "earmark" else json.loads(output)), usage.ru_maxrss / 1024
    )


def get_interface(line):
    return "command" if line.startswith("earmark") else "window" if "_window" in line else "Python"


def print_row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def print_table(rows, directories, clock):
    """`clock` is the field of `Measurement` to print. `directories` has the inputs by scale."""

    def format_cells(result):
        return (
            (f"{getattr(result, clock):.2f}", f"{result.peak_mb:.0f}")
            if result
            else (f"> {TIMEOUT_SECONDS}", "")
        )

    measure_peer = cache(lambda line: measure_command(line, directories[SCALES[-1]]))
    print_row("feature", "through", "usual size", "s", "MB", "ten times: s", "MB", "× peer")
    print_row(*["---"] * 8)
    for line in ("earmark --help", "earmark devices"):
        cells = format_cells(measure_command(line, directories[SCALES[0]]))
        print_row(f"`{line}`", "command", "", *cells, "", "", "")
    for feature, (size, unit, peer_line), line in rows:
        small, large = (measure_command(line.format(size * n), directories[n]) for n in SCALES)
        peer = peer_line and large and measure_peer(peer_line)
        ratio = f"{getattr(large, clock) / getattr(peer, clock):.1f}" if peer else ""
        cells = *format_cells(small), *format_cells(large), ratio
        print_row(feature, get_interface(line), f"{size:,} {unit}", *cells)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="a regex for the rows' commands")
    parser.add_argument("--inputs", type=Path, default=DEFAULT_INPUT_DIRECTORY, help="their cache")
    parser.add_argument("--cpu", action="store_true", help="print CPU time, not wall-clock time")
    options = parser.parse_args()
    compileall.compile_dir(REPOSITORY / "desktop_app", quiet=1)  # as in an installed package
    with tempfile.TemporaryDirectory() as name, Screen(1920, 1080), VirtualCard():
        os.environ.update(EARMARK_SETTINGS=name, EARMARK_CACHE=f"{name}/generation")
        # Some rows modify their input, so they get a copy.
        directories = {
            scale: shutil.copytree(generate_inputs(options.inputs, scale), Path(name, str(scale)))
            for scale in SCALES
        }
        os.environ.update(EARMARK_CACHE=name)
        rows = [row for row in ROWS if re.search(options.pattern, row[-1])]
        print_table(rows, directories, "cpu_seconds" if options.cpu else "wall_seconds")


if __name__ == "__main__":
    main()
