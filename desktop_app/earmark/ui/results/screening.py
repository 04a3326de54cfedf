"""The console's live subject-screening flags."""

from functools import partial
from pathlib import Path

from earmark.progress import Progress
from earmark.ui.jobs import Job
from earmark.ui.widgets import Label
lazy from earmark.analysis.screening.live import screen_running_session

# In answers. The interval grows with the session, because screening reads the whole log.
_MIN_INTERVAL = 5
_INTERVAL_DIVISOR = 15


class ScreeningLabel(Label):
    def __init__(self) -> None:
        super().__init__("", "note")
        self._screened_count = 0
        self._busy = False  # one job at a time, or a stale result could arrive last

    def screen_if_due(self, log_path: Path, answer_count: int) -> None:
        """Start screening if due. Call this during listening, while the model is idle."""
        due = self._screened_count + max(_MIN_INTERVAL, answer_count // _INTERVAL_DIVISOR)
        if answer_count >= due and not self._busy:
            self._screened_count, self._busy = answer_count, True
            Job(self, partial(_describe_flags, log_path), self._show_result, self._show_error)

    def _show_result(self, sentence: str) -> None:
        self._busy = False
        self.show_text(sentence)

    def _show_error(self, error_message: str) -> None:
        self._show_result(f"Screening failed; the session continues. {error_message}")


def _describe_flags(log_path: Path, progress: Progress) -> str:
    reasons = screen_running_session(log_path)
    return f"So far, the subject {'; '.join(reasons)}." if reasons else ""
