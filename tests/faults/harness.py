"""A `SessionWorker` without windows or audio output, and real file system failures."""

import ctypes
import resource
import sys
from contextlib import contextmanager
from dataclasses import replace
from queue import SimpleQueue

from earmark.session.log.record import read_record
from earmark.session.startup import SessionRequest
from earmark.session.trial import PlaybackMetrics
from earmark.session.updates import (
    SessionEnded,
    SessionOpened,
    SessionPaused,
    StartFailed,
    TrialPresented,
)
from earmark.session.worker import SessionWorker
from earmark.sound.player import Device
from tests.ui.fakes import SilentPlayer, make_clip

TIMEOUT_SECONDS = 60
DEVICE = Device(
    name="mute",
    host_api="ALSA",
    label="mute",
    channels=2,
    default_rate=48_000,
    is_alias=False,
    is_default=True,
)


class MutePlayer(SilentPlayer):
    def __init__(self, device, *, rate, channels, ceiling_dbfs):
        super().__init__()
        del self.clip
        self.rate, self.channels, self.ceiling_dbfs = rate, channels, ceiling_dbfs

    def clip(self, audio, gain_db, routing):
        return replace(make_clip(), envelope=(0.1,))

    def close(self):
        pass


class WorkerHarness:
    def __init__(self, validated_study, sessions_directory, subject):
        self._updates = SimpleQueue()
        request = SessionRequest(subject=subject, sessions_directory=sessions_directory)
        self.worker = SessionWorker(validated_study, request, DEVICE, self._updates.put)
        self.log = self.wait_for_update(SessionOpened).log_path
        self.page = self.wait_for_update(TrialPresented).page

    def wait_for_update(self, expected_type):
        """Return the next update that is not a snapshot, and assert its type."""
        while True:
            update = self._updates.get(timeout=TIMEOUT_SECONDS)
            if isinstance(
                update, StartFailed | SessionOpened | TrialPresented | SessionPaused | SessionEnded
            ):
                assert isinstance(update, expected_type), update
                return update

    def submit_answer(self, value, comment=""):
        self.worker.submit_answer(self.page.trial_number, value, PlaybackMetrics(), comment)

    def answer_trials(self, *values):
        for value in values:
            self.submit_answer(value)
            self.page = self.wait_for_update(TrialPresented).page

    def resume_session(self):
        self.worker.resume_session()
        self.page = self.wait_for_update(TrialPresented).page

    def close_worker(self):
        self.worker.close()
        assert self.worker.wait_until_closed(TIMEOUT_SECONDS)

    def read_saved_responses(self):
        return [answer.value for answer in read_record(self.log).answers]


@contextmanager
def simulate_full_disk(log):
    """Limit the size of every file to the size of `log` plus 20 bytes."""
    previous_limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    # An import would otherwise leave a truncated .pyc file behind.
    previous_flag, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    resource.setrlimit(resource.RLIMIT_FSIZE, (log.stat().st_size + 20, previous_limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, previous_limits)
        sys.dont_write_bytecode = previous_flag


@contextmanager
def enforce_file_permissions():
    """Drop CAP_DAC_OVERRIDE in this thread and its new threads, so permissions apply to root."""
    if sys.platform != "linux":
        yield
        return
    libc, dac_override = ctypes.CDLL(None), 1 << 1
    header, capability_sets = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
    assert libc.capget(header, capability_sets) == 0
    effective = capability_sets[0]
    capability_sets[0] &= ~dac_override
    assert libc.capset(header, capability_sets) == 0
    try:
        yield
    finally:
        capability_sets[0] = effective
        libc.capset(header, capability_sets)
