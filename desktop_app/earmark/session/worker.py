"""The worker thread of a live session: it runs logging, the model and audio loading."""

import atexit
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any

from earmark.errors import EarmarkError
from earmark.session.log.session_log import Timestamp, get_timestamp
from earmark.session.playback import AudioOutput
from earmark.session.recovery import SessionRecovery
from earmark.session.runner import SessionRunner
from earmark.session.sleep_inhibitor import inhibit_sleep
from earmark.session.startup import SessionRequest, start_session
from earmark.session.trial import PlaybackMetrics
from earmark.session.updates import (
    SessionEnded,
    SessionOpened,
    SessionPaused,
    SessionUpdate,
    StartFailed,
    TrialPresented,
)
from earmark.sound.player import Clip, Device, apply_realtime_settings
from earmark.study.validation.validated_study import ValidatedStudy

type Job = Callable[[], None]

# Prefetching starts this long after a job, so that it does not compete with repainting.
_PREFETCH_DELAY_SECONDS = 0.08
_EXIT_TIMEOUT_SECONDS = 60.0  # maximum delay of the application's exit by a slow disk


class SessionWorker:
    """Queues each call as a job and returns at once. `deliver` runs on the worker thread."""

    def __init__(
        self,
        validated_study: ValidatedStudy,
        request: SessionRequest,
        device: Device,
        deliver: Callable[[SessionUpdate], None],
    ) -> None:
        self._validated_study, self._request = validated_study, request
        self._device, self._deliver = device, deliver
        self._jobs: SimpleQueue[Job | None] = SimpleQueue()
        self._prefetch_steps: Iterator[None] = iter(())
        self._paused = self._closing = False
        self._recovery = SessionRecovery(use_fallback=request.mode == "real")
        self._output: AudioOutput
        self._thread = threading.Thread(target=self._run_job_loop, name="model worker", daemon=True)
        self._thread.start()

    @property
    def has_unsaved_answers(self) -> bool:
        """Whether some answers are in memory only, so that closing would lose them."""
        return self._recovery.has_unsaved_answers

    @property
    def _runner(self) -> SessionRunner:
        return self._recovery.runner

    def submit_answer(
        self, trial_number: int, value: Any, metrics: PlaybackMetrics, comment: str = ""
    ) -> None:
        timestamp = get_timestamp()
        self._queue_change(
            lambda: self._runner.log_answer(trial_number, value, metrics, timestamp, comment),
            publish=True,
        )

    def log_event(self, name: str, **fields: Any) -> None:
        timestamp = get_timestamp()
        self._queue_change(lambda: self._runner.log_event(name, fields, timestamp), publish=False)

    def undo_answer(self) -> None:
        self._jobs.put(partial(self._run_command, lambda: self._runner.undo_answer()))

    def undo_for_subject(self, trial_number: int) -> None:
        self._jobs.put(
            partial(self._run_command, lambda: self._runner.undo_for_subject(trial_number))
        )

    def end_session(self) -> None:
        self._jobs.put(partial(self._run_command, lambda: self._runner.end_session("stopped")))

    def pause_session(self, error_message: str | None = None) -> None:
        self._jobs.put(partial(self._apply_pause, error_message, get_timestamp()))

    def resume_session(self) -> None:
        self._jobs.put(self._apply_resume)

    def close(self) -> None:
        """Finish the queued jobs, and close the session so that it can be resumed."""
        self._closing = True
        self._jobs.put(None)
        atexit.register(self._thread.join, _EXIT_TIMEOUT_SECONDS)

    def wait_until_closed(self, timeout_seconds: float) -> bool:
        self._thread.join(timeout_seconds)
        return not self._thread.is_alive()

    def _queue_change(self, change: Job, *, publish: bool) -> None:
        def run_change() -> None:
            self._recovery.apply_change(change)
            if publish:
                self._publish_state()

        self._jobs.put(run_change)

    def _run_command(self, change: Job) -> None:
        """Apply an experimenter's command now or discard it; failed ones must not accumulate."""
        self._recovery.recover_state()
        change()
        self._publish_state()

    def _send_update(self, update: SessionUpdate) -> None:
        if not self._closing:  # the windows may have been deleted
            self._deliver(update)

    def _run_job_loop(self) -> None:
        try:
            self._open_session()
        except Exception as error:
            self._send_update(StartFailed(_describe_error(error)))
            return
        try:
            self._run_job(self._publish_state)
            apply_realtime_settings()
            with inhibit_sleep():
                while job := self._wait_for_job():
                    self._run_job(job)
            self._run_job(self._recovery.flush_to_primary_log)
        finally:
            self._runner.close()
            self._output.player.close()

    def _wait_for_job(self) -> Job | None:
        with suppress(Empty):
            return self._jobs.get(timeout=_PREFETCH_DELAY_SECONDS)
        # An error in prefetching recurs when the result is needed, and is reported then.
        with suppress(Exception):
            while self._jobs.empty():
                next(self._prefetch_steps)
        return self._jobs.get()

    def _run_job(self, job: Job) -> None:
        try:
            job()
        except Exception as error:
            message = _describe_error(error)
            if advice := self._recovery.handle_error(error):
                message = f"{message} {advice}"
            with suppress(EarmarkError):
                self._runner.log_event("pause", {"fault": message})
            self._paused = True
            self._send_update(SessionPaused(message))
            if self._closing:
                print(message, file=sys.stderr)
            elif self._runner.log.fallback_path:
                with suppress(Exception):  # so that the console lists the answers just saved
                    self._publish_state()

    def _open_session(self) -> None:
        self._output = AudioOutput(self._validated_study, self._device)
        try:
            equipment = self._output.describe_equipment()
            self._recovery.runner = start_session(self._validated_study, self._request, equipment)
        except BaseException:
            self._output.player.close()
            raise
        self._send_opened()

    def _send_opened(self) -> None:
        calibration = self._output.calibration
        full_scale = calibration.full_scale_db_spl if calibration else None
        self._send_update(SessionOpened(self._output.player, self._runner.log.path, full_scale))

    def _publish_state(self) -> None:
        runner = self._runner
        self._prefetch_steps = iter(())
        if self._recovery.needs_reload:
            return
        if runner.log.fallback_path:
            pass  # the session is blocked until the log is back at its primary path
        elif (trial := runner.advance_to_trial()) is None:
            assert runner.ending is not None
            self._paused = False
            self._send_update(SessionEnded(runner.ending, runner.feedback))
        elif not (self._paused or self._closing):
            # Step indices are those of the runner's study, which precedes any edit of the file.
            resources = runner.validated_study.step_resources[trial.step_index]
            clips, background = self._output.load_page(runner.get_sounds(), resources.background)
            while self._output.clips.warnings:
                runner.report_error(self._output.clips.warnings.pop())
            page = runner.build_page()
            self._send_update(TrialPresented(page, clips, runner.feedback, background))
            self._prefetch_steps = self._prefetch_next_trial(clips)
        runner.feedback = None
        self._send_update(runner.build_snapshot())

    def _prefetch_next_trial(self, in_use: tuple[Clip, ...]) -> Iterator[None]:
        self._runner.prepare_next_trial()
        yield
        yield from self._output.clips.preload_clips(self._runner.get_upcoming_sounds(), in_use)

    def _apply_pause(self, error_message: str | None, timestamp: Timestamp) -> None:
        if self._runner.ending is None and (error_message or not self._paused):
            self._paused = True
            self._send_update(SessionPaused(error_message))
            self._recovery.apply_change(
                lambda: self._runner.log_event("pause", {"fault": error_message}, timestamp)
            )

    def _apply_resume(self) -> None:
        self._recovery.recover_state()
        if self._output.player.status().fault:
            self._output = AudioOutput(self._validated_study, self._device)
            self._send_opened()
        self._runner.resume_session(self._output.describe_equipment())
        self._paused = False
        self._publish_state()


def _describe_error(error: Exception) -> str:
    if isinstance(error, EarmarkError):
        return str(error)
    traceback.print_exception(error)
    return (
        f"Internal error in Earmark ({type(error).__name__}: {error}). Every confirmed answer is "
        "in the log. Resume to try again, or quit and resume the session."
    )
