"""A fake player with a manual clock, and a driver for a `BoothWindow` that uses it."""

from dataclasses import replace

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from earmark.session.trial import Page
from earmark.session.updates import TrialPresented
from earmark.sound.player import Clip, Status
from earmark.study.phrases import Phrases
from earmark.ui.booth.window import BoothWindow
from earmark.ui.steps import STEP_VIEWS


def make_clip(seconds=5.0):
    envelope = tuple(0.2 + 0.1 * (index * index % 7) for index in range(600))
    frames = round(seconds * 48000)
    return Clip(frames=frames, rate=48000, channels=2, envelope=envelope)


class SilentPlayer:
    def __init__(self):
        self.current_status = Status()
        self.clip = self.loop = self.volume_db = None

    def status(self):
        return self.current_status

    def play(self, clip, *, tag, keep_position=False, start=0.0, loop=None):
        is_switch = keep_position and self.current_status.tag is not None
        self.current_status = replace(
            self.current_status,
            tag=tag,
            position=self.current_status.position if is_switch else start,
        )
        self.clip, self.loop = clip, loop

    def stop(self):
        self.current_status = replace(self.current_status, tag=None)

    def set_loop(self, loop):
        self.loop = loop

    def set_volume_db(self, db):
        self.volume_db = db

    def reset_counts(self):
        self.current_status = replace(self.current_status, played={}, dropouts=0)

    def advance_time(self, seconds):
        status = self.current_status
        if status.tag is None:
            return
        position = status.position + seconds
        if self.loop:
            position = self.loop[0] + (position - self.loop[0]) % (self.loop[1] - self.loop[0])
        elif position >= self.clip.seconds:
            seconds, position = self.clip.seconds - status.position, None
        played = {**status.played, status.tag: status.played.get(status.tag, 0.0) + seconds}
        tag = None if position is None else status.tag
        self.current_status = replace(status, tag=tag, position=position or 0.0, played=played)


class BoothDriver:
    """Simulates input to `booth`. `answers` holds (trial number, response, playback metrics)."""

    def __init__(self, phrases=None, keys=None):
        self.player, self.answers, self.logged_events = SilentPlayer(), [], []
        self.booth = BoothWindow(
            phrases or Phrases(),
            lambda name, **f: self.logged_events.append((name, f)),
            STEP_VIEWS,
            keys,
        )
        self.booth.answered.connect(lambda *answer: self.answers.append(answer))
        self.booth.resize(1280, 720)
        self.booth.show()

    @property
    def view(self):
        return self.booth.page_widget.view

    @property
    def responses(self):
        return [response for _, response, _ in self.answers]

    def present_page(
        self, kind, clip_count=0, *, seconds=5.0, feedback=None, trial_number=1, **page
    ):
        self.clips = tuple(make_clip(seconds) for _ in range(clip_count))
        page = Page(kind=kind, trial_number=trial_number, **page)
        self.booth.present_page(TrialPresented(page, self.clips, feedback), self.player)

    def press_keys(self, *keys):
        """Press keys by their Qt names, such as "1", "Left" and "Return"."""
        for key in keys:
            QTest.keyClick(self.booth.focusWidget() or self.booth, Qt.Key[f"Key_{key}"])

    def listen_to(self, key, seconds=1.0):
        self.press_keys(key)
        self.advance_time(seconds)

    def advance_time(self, seconds):
        self.player.advance_time(seconds)
        self.booth.poll_transport()
