"""Keeps a live session's answers through disk errors and unexpected exceptions."""

from collections import deque
from collections.abc import Callable

from earmark.errors import EarmarkError
from earmark.session.log.jsonl import LogWriteError
from earmark.session.runner import SessionRunner


class SessionRecovery:
    """Holds a session's runner, and the changes to it that could not be logged yet.

    Use it from the worker thread only, except for reading `has_unsaved_answers`.
    """

    runner: SessionRunner  # set once the session has started; `recover_state` may replace it

    def __init__(self, *, use_fallback: bool) -> None:
        self._use_fallback = use_fallback
        self._pending_changes: deque[Callable[[], None]] = deque()
        self.needs_reload = False  # an unexpected exception may have left `runner` inconsistent
        self.has_unsaved_answers = False  # no disk has the whole session

    def apply_change(self, change: Callable[[], None]) -> None:
        """Call `change` after any pending changes. It stays pending if it cannot be logged."""
        self._pending_changes.append(change)
        self._apply_pending_changes()

    def handle_error(self, error: Exception) -> str | None:
        """After a write error, save the session to a fallback log and return advice to the user."""
        self.needs_reload |= not isinstance(error, EarmarkError)
        if not (isinstance(error, LogWriteError) or self._is_primary_log_stale):
            return None
        if not self._use_fallback:
            return "Then resume."
        try:
            fallback_path = self.runner.log.switch_to_fallback()
            self._apply_pending_changes()
        except Exception as fallback_error:
            self.needs_reload |= not isinstance(fallback_error, EarmarkError)
            self.has_unsaved_answers = True
            return "Then resume. Do not quit before that: the last answers are in memory only."
        self.has_unsaved_answers = False
        return f"Then resume, now or later. Until then every answer is safe in {fallback_path}."

    def flush_to_primary_log(self) -> None:
        if self._is_primary_log_stale:
            self.runner.log.restore_primary_log()
        self._apply_pending_changes()
        self.has_unsaved_answers = False

    def recover_state(self) -> None:
        """Write everything to the primary log, then rebuild `runner` from it if necessary."""
        self.flush_to_primary_log()
        if self.needs_reload:
            self.runner, self.needs_reload = self.runner.reload_from_log(), False

    @property
    def _is_primary_log_stale(self) -> bool:
        return self.has_unsaved_answers or self.runner.log.fallback_path is not None

    def _apply_pending_changes(self) -> None:
        while self._pending_changes:
            change = self._pending_changes.popleft()
            try:
                change()
            except EarmarkError:
                self._pending_changes.appendleft(change)
                raise
