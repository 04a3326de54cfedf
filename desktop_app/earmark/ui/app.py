"""Application start-up."""

import ctypes
import gc
import os
import platform
import signal
import sys
from pathlib import Path

from PySide6.QtCore import QTimer
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication, QWidget

from earmark.errors import EarmarkError
from earmark.sound.player import find_device
from earmark.storage.directories import get_resources_directory
from earmark.ui import theme
lazy from earmark.study.validation.validated_study import ValidatedStudy
lazy from earmark.ui.console.window import ConsoleWindow
lazy from earmark.ui.home.window import HomeWindow

# (parameter, value) pairs for mallopt(3): M_ARENA_MAX, M_MMAP_THRESHOLD and M_TRIM_THRESHOLD.
_ARENA_MAX, _MMAP_THRESHOLD, _TRIM_THRESHOLD = (-8, 1), (-3, 30 * 2**20), (-1, 100 * 2**20)
_UNSCALED_4K = 2000  # logical pixels on the shorter side; a scaled screen has far fewer


class GarbageCollector(QTimer):
    """Runs garbage collection on the GUI thread: freeing a QObject on another thread crashes."""

    def __init__(self, app: QApplication) -> None:
        super().__init__(app)
        self._module_count = self._tick_count = 0
        gc.disable()
        self.timeout.connect(self._collect_garbage)
        self.start(500)

    def _collect_garbage(self) -> None:
        self._tick_count += 1
        if len(sys.modules) != self._module_count:
            # Objects created by imports are permanent, and traversing them would stall the GUI.
            self._module_count = len(sys.modules)
            gc.freeze()
        else:
            gc.collect(1 if self._tick_count % 20 else 2)


def _configure_malloc() -> None:
    """Use one glibc arena. By default each thread has one, and each grows to hold whole clips."""
    if sys.platform == "linux" and platform.libc_ver()[0] == "glibc":
        for option, value in (_ARENA_MAX, _MMAP_THRESHOLD, _TRIM_THRESHOLD):
            ctypes.CDLL(None).mallopt(option, value)


def _create_scaled_application() -> QApplication:
    """Create the application, with scale factor 2 on each 4K screen that is not already scaled."""
    app = QApplication(["earmark"])
    factors = ";".join(
        f"{screen.name()}=2"
        for screen in app.screens()
        if min(screen.size().width(), screen.size().height()) >= _UNSCALED_4K
        and screen.devicePixelRatio() == 1
    )
    if factors and not {"QT_SCALE_FACTOR", "QT_SCREEN_SCALE_FACTORS"} & os.environ.keys():
        app.shutdown()  # Qt reads scale factors only at start-up, and lists screens only after it
        os.environ["QT_SCREEN_SCALE_FACTORS"] = factors
        app = QApplication(["earmark"])
        del os.environ["QT_SCREEN_SCALE_FACTORS"]  # child processes must not inherit it
    return app


def create_application() -> QApplication:
    _configure_malloc()
    if sys.platform == "win32":  # otherwise the taskbar shows Python's icon
        ctypes.windll.shell32.SetCurrentProcessExplicitAppUserModelID("Earmark.Earmark")
    app = _create_scaled_application()
    app.setApplicationName("Earmark")
    app.setDesktopFileName("earmark")
    app.setWindowIcon(QIcon(str(get_resources_directory() / "icons" / "earmark.svg")))
    theme.apply_system_theme(app)
    GarbageCollector(app)
    return app


def run_event_loop(app: QApplication, window: QWidget) -> int:
    """Run until the last window closes, and return the exit code. Keeps `window` referenced."""
    # Qt's event loop would ignore Ctrl-C. Exiting is safe: every answer is already on disk.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return app.exec()


def launch_application(
    study_path: Path | None = None,
    *,
    subject: str | None = None,
    group: str = "",
    device_name: str | None = None,
    sessions_directory: Path,
    validated_study: ValidatedStudy | None = None,
) -> int:
    """Open the home window, or the console for `study_path`. With `subject`, start a session."""
    requested_device = find_device(device_name) if device_name else None
    app = create_application()
    if study_path is None:
        home = HomeWindow(sessions_directory)
        home.show()
        return run_event_loop(app, home)
    console = ConsoleWindow(sessions_directory, requested_device)
    start_errors: list[str] = []
    if subject is not None:  # started from the command line, so report errors there
        console.start_failed.connect(start_errors.append)
        console.start_failed.connect(console.close)
    console.open_study(study_path, subject=subject, group=group, validated_study=validated_study)
    exit_code = run_event_loop(app, console)
    if start_errors:
        hint = (
            " To start a new session, omit --subject." if console.setup_page.cannot_resume else ""
        )
        raise EarmarkError(start_errors[0] + hint)
    return exit_code
