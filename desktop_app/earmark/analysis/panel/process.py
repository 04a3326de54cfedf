"""Computes the panel's result in a child process of low priority.

A thread would hold the GIL against the windows, and compete with a booth on this computer. The
child writes pickles to its standard output: each `PanelResult`, or one error message.
"""

import gc
import os
import pickle
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from earmark.errors import EarmarkError
from earmark.sound.player.processes import reserve_stdout
lazy from earmark.analysis.panel.result import PanelResult, iter_panel_results
lazy from earmark.analysis.reading.source import build_dataset_from_records
lazy from earmark.session.store.collection import load_sessions

_NICENESS = 10
_SINGLE_CORE = {"OPENBLAS_NUM_THREADS": "1", "LOKY_MAX_CPU_COUNT": "1"}
_WINDOWS_FLAGS = ("CREATE_NO_WINDOW", "BELOW_NORMAL_PRIORITY_CLASS")


class PanelProcess:
    def __init__(self, sessions_directory: Path, study_id: str) -> None:
        self._process = subprocess.Popen(
            # -P: the working directory may be a study's, and must not supply modules.
            [sys.executable, "-P", "-m", __name__, sessions_directory.absolute(), study_id],
            stdout=subprocess.PIPE,
            env=os.environ | _SINGLE_CORE,
            creationflags=sum(getattr(subprocess, name, 0) for name in _WINDOWS_FLAGS),
        )

    def receive_result(self) -> PanelResult:
        """Block until the next result. Call this until one is complete, or until it raises."""
        assert self._process.stdout
        try:
            message: PanelResult | str = pickle.load(self._process.stdout)
        except EOFError, pickle.UnpicklingError:
            message = "The analysis stopped unexpectedly. Open Results to see the cause."
        if isinstance(message, str) or message.is_complete:
            self.close()
        if isinstance(message, str):
            raise EarmarkError(message)
        return message

    def kill(self) -> None:
        """End the child. A pending `receive_result` then raises, and releases the pipe."""
        self._process.kill()

    def close(self) -> None:
        """End the child and release the pipe. No `receive_result` may be pending."""
        with self._process:
            self.kill()


def _send_results(sessions_directory: Path, study_id: str) -> None:
    if sys.platform != "win32":
        os.nice(_NICENESS)
    gc.disable()  # reading the logs allocates millions of objects, and the process is short-lived
    pipe = reserve_stdout()
    try:
        records = load_sessions(sessions_directory, study_id=study_id).records
        for result in iter_panel_results(build_dataset_from_records(sessions_directory, records)):
            pickle.dump(result, pipe)
            pipe.flush()
    except EarmarkError as error:
        pickle.dump(str(error), pipe)
        pipe.flush()


if __name__ == "__main__":
    with suppress(BrokenPipeError):  # the application has quit
        _send_results(Path(sys.argv[1]), sys.argv[2])
