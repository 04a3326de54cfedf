"""A search round on 100,000 tracks, from Python and through the window, and scrolling its list."""

import os
import resource
import time
from pathlib import Path

import numpy as np

from benchmarks.library_data import read_clocks
from benchmarks.listening import print_header, print_row
from earmark.library.index import Library, Track
from earmark.library.projection import project_tracks
from earmark.library.search import Search

TRACK_COUNT = 100_000


def make_planted_library():
    """Return tracks in 300 Gaussian clusters, and a mask of those in the ten relevant ones."""
    rng = np.random.default_rng(0)
    clusters = rng.integers(300, size=TRACK_COUNT)
    features = rng.normal(size=(300, 39))[clusters] + rng.normal(size=(TRACK_COUNT, 39))
    tracks = [
        Track(f"{cluster}/{n}.mp3", f"{n:064}", 200.0, f"Song {n}", f"Artist {cluster}", "Pop")
        for n, cluster in enumerate(clusters.tolist())
    ]
    return Library(Path("music"), tracks, features.astype(np.float32)), clusters < 10


def print_timings(name, seconds):
    wall, cpu = np.transpose(seconds) * 1e3
    print_row(name, *(f"{ms:.0f}" for ms in (np.median(wall), wall.max(), np.median(cpu))))


def measure_time(function):
    start_time = read_clocks()
    result = function()
    return read_clocks() - start_time, result


def time_search(library, is_relevant):
    elapsed, search = measure_time(
        lambda: Search(library, marks={int(is_relevant.argmax()): "yes"})
    )
    print_timings("preparing the search, once", [elapsed])
    rounds = []
    for _ in range(34):
        elapsed, search_round = measure_time(search.run_round)
        rounds.append(elapsed)
        search.marks |= {
            track: "yes" if is_relevant[track] else "no" for track in search_round.suggestions
        }
    print_timings("a round, up to 48 marks", rounds[:9])
    print_timings("a round, 150 to 200 marks", rounds[-9:])
    search.marks = dict(list(search.marks.items())[:48])
    return search


def time_window(search, is_relevant):
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    from earmark.ui.app import create_application
    from earmark.ui.library.preview_player import PreviewPlayer
    from earmark.ui.library.search_page import SearchPage

    app = create_application()
    page = SearchPage(search, project_tracks(search.library), PreviewPlayer(app))
    page.resize(1100, 680)
    page.show()

    def wait_for_ranking():
        while not page.is_up_to_date:
            time.sleep(0.001)
            app.processEvents()
        page.repaint()

    def mark_suggestion():
        track = next(track for track in page.suggestion_panel.tracks if track not in search.marks)
        page.toggle_mark(track, "yes" if is_relevant[track] else "no")
        wait_for_ranking()

    def scroll_to_row(row):
        page.track_list.verticalScrollBar().setValue(row)
        app.processEvents()

    wait_for_ranking()
    print_timings(
        "from a mark to the redrawn window", [measure_time(mark_suggestion)[0] for _ in range(12)]
    )
    rows = range(997, TRACK_COUNT, 997)
    print_timings(
        "scrolling to a fresh page",
        [measure_time(lambda row=row: scroll_to_row(row))[0] for row in rows],
    )
    rows = range(3, 300, 3)
    print_timings(
        "scrolling by a wheel's step",
        [measure_time(lambda row=row: scroll_to_row(row))[0] for row in rows],
    )


def main():
    library, is_relevant = make_planted_library()
    print_header(f"{TRACK_COUNT:,} tracks", "median ms", "slowest ms", "median CPU ms")
    time_window(time_search(library, is_relevant), is_relevant)
    print(f"\nPeak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3:.0f} MB")


if __name__ == "__main__":
    main()
