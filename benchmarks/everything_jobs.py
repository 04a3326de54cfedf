"""The Python jobs, window jobs and peers that `everything` times, one per process.

Usage: python -m benchmarks.everything_jobs JOB ARGUMENT... Each job imports only what it needs,
and prints the wall-clock and CPU seconds that its work took once the imports were done.
"""

import json
import os
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import psutil

TURN_COUNT = 50


def read_clocks():
    """Return the wall-clock time, and the CPU time of this process and its children."""
    children = sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children())
    return time.perf_counter(), time.process_time() + sum(os.times()[2:4]) + children


@contextmanager
def print_elapsed_time():
    start_times = read_clocks()
    yield
    print([end - start for start, end in zip(start_times, read_clocks(), strict=True)])


def decode_logs(sessions):
    with print_elapsed_time():
        for path in sessions.rglob("*.jsonl"):
            for line in path.read_bytes().splitlines():
                json.loads(line)


def read_audio(directory):
    import soundfile

    with print_elapsed_time():
        for path in directory.glob("*.wav"):
            soundfile.read(path, dtype="float32")


def read_with_pandas(path):
    import pandas as pd

    with print_elapsed_time():
        table = pd.read_csv(path).melt(["subject", "programme"])
        table.groupby("variable").value.describe()


def fit_with_choix(path):
    import choix
    import pandas as pd

    with print_elapsed_time():
        table = pd.read_csv(path)
        pairs = list(zip(table.winner, table.a + table.b - table.winner, strict=True))
        choix.ilsr_pairwise(table.a.max() + 1, pairs, alpha=0.03)


def check_study(study):
    from earmark.study.validation.validator import validate_study

    with print_elapsed_time():
        validate_study(study)


def make_listener(item_count):
    import numpy as np

    from earmark.learning.listeners import SimulatedListener

    return SimulatedListener(dict(enumerate(np.random.default_rng().normal(0, 1.5, item_count))))


def run_learner(answer_kind, item_count):
    from earmark import Items, Learner

    listener = make_listener(item_count)
    with print_elapsed_time():
        learner = Learner(Items(range(item_count)), answer=answer_kind)
        for _ in range(TURN_COUNT):
            trial = learner.ask()
            learner.tell(trial, listener.answer(trial, answer_kind))
        learner.scores()


def run_joint_learner(item_count):
    from earmark import Items, JointLearner, Learner

    listeners = {name: make_listener(item_count) for name in ("arousal", "valence")}
    with print_elapsed_time():
        joint = JointLearner({name: Learner(Items(range(item_count))) for name in listeners})
        for _ in range(TURN_COUNT):
            trial = joint.ask()
            joint.tell(
                trial, {name: listener.answer(trial) for name, listener in listeners.items()}
            )


def list_sessions(sessions):
    from earmark.session.store.table import build_session_table

    with print_elapsed_time():
        build_session_table(sessions)


def export_sessions(sessions):
    from earmark.analysis.export import export_results

    with print_elapsed_time():
        export_results(sessions, sessions.with_name("export"))


def analyse_source(source):
    from earmark.analysis.reading.source import read_source
    from earmark.analysis.results import analyse_dataset

    with print_elapsed_time():
        analyse_dataset(read_source(source))


def create_search(directory):
    from earmark.library.index import index_directory
    from earmark.library.search import Search

    with print_elapsed_time():
        Search(index_directory(directory))


def wait_until(condition):
    """Run Qt's event loop until `condition()` is true and pending paint events are processed."""
    from PySide6.QtCore import QEventLoop, QTimer

    loop, timer = QEventLoop(), QTimer(interval=5)
    timer.timeout.connect(lambda: condition() and QTimer.singleShot(0, loop.quit))
    timer.start()
    loop.exec()


def open_home_window(sessions):
    from earmark.ui.home.window import HomeWindow

    with print_elapsed_time():
        home = HomeWindow(sessions)
        home.show()
        wait_until(lambda: home.overview)


@contextmanager
def time_study_window(study):
    """Time the block from a click on Open, in a home window that has listed the sessions."""
    from earmark.ui.home.window import HomeWindow

    home = HomeWindow(study.parent / "sessions")
    home.show()
    wait_until(lambda: home.overview)
    with print_elapsed_time():
        home.open_study(study)
        wait_until(lambda: home.study_window.state)
        yield home.study_window
    home.study_window.close()


def open_study_window(study):
    with time_study_window(study):
        pass


def open_panel_window(study):
    with time_study_window(study) as window:
        window.tabs.setCurrentWidget(window.panel_page)
        wait_until(lambda: window.panel_page.result)


def open_plan_window(study, listener_count):
    with time_study_window(study) as window:
        window.tabs.setCurrentWidget(window.plan_page)
        window.plan_page.listeners.setValue(listener_count)
        window.plan_page.run_button.click()
        wait_until(lambda: window.plan_page.document_view)


def open_import_window(path):
    from PySide6.QtWidgets import QWidget

    from earmark.ui.results.import_dialog import ImportDialog

    with print_elapsed_time():
        dialog = ImportDialog(_parent := QWidget(), path)
        dialog.open()
        wait_until(dialog.analyse_button.isEnabled)


def open_session_window(study):
    """Time the start or resume of S01's session, until the booth shows a trial."""
    from earmark.ui.console.window import ConsoleWindow

    with print_elapsed_time():
        console = ConsoleWindow(study.parent / "sessions")
        console.open_study(study, subject="S01")
        wait_until(lambda: console.controller and console.controller.booth.accepts_input)
    console.close()


def open_designer_window(study):
    from earmark.study.editor.draft import Draft
    from earmark.ui.designer.window import DesignerWindow

    with print_elapsed_time():
        designer = DesignerWindow(Draft(study), study.parent / "sessions")
        designer.show()
        wait_until(lambda: designer.summary)


def open_results_window(source):
    from PySide6.QtWidgets import QWidget

    from earmark.ui.results.document_view import DocumentView
    from earmark.ui.results.window import open_results

    with print_elapsed_time():
        parent = QWidget()
        open_results(parent, source)
        wait_until(lambda: parent.findChild(DocumentView))


def open_library_window(directory):
    from earmark.ui.library.window import LibraryWindow

    with print_elapsed_time():
        window = LibraryWindow(directory / "sessions")
        window.show()
        window.open_directory(directory)
        wait_until(lambda: window.search_page and window.search_page.is_up_to_date)


def parse_argument(text):
    return int(text) if text.isdigit() else Path(text) if Path(text).exists() else text


if __name__ == "__main__":
    job, *arguments = sys.argv[1:]
    if job.endswith("_window"):
        from earmark.ui.app import create_application

        app = create_application()
    globals()[job](*map(parse_argument, arguments))
