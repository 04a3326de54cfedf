"""The messages that the session worker sends to the GUI thread."""

from dataclasses import dataclass
from pathlib import Path

from earmark.session.log.events import Ending
from earmark.session.plot_data import SessionSnapshot
from earmark.session.trial import Page
from earmark.sound.player import Clip, Player


@dataclass(frozen=True)
class StartFailed:
    """The session could not start, and the worker thread has exited."""

    message: str


@dataclass(frozen=True)
class SessionOpened:
    """The log and the device are open. Sent again when a lost device is reopened."""

    player: Player
    log_path: Path
    full_scale_db_spl: float | None = None  # if the device is calibrated


@dataclass(frozen=True)
class TrialPresented:
    """A trial for the booth. Every earlier answer is on disk. Sent again after a pause."""

    page: Page
    clips: tuple[Clip, ...]
    feedback: bool | None  # feedback on the previous answer, if the step gives any
    background: Clip | None = None  # loops until a page has another, or none


@dataclass(frozen=True)
class SessionPaused:
    error_message: str | None  # the error to fix; None if the experimenter paused


@dataclass(frozen=True)
class SessionEnded:
    """The session has ended; its last answer can still be undone."""

    ending: Ending
    feedback: bool | None


SessionUpdate = (
    StartFailed | SessionOpened | TrialPresented | SessionSnapshot | SessionPaused | SessionEnded
)
