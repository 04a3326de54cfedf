"""Inhibiting the screen saver and system sleep during a session."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

lazy from wakepy import keep


@contextmanager
def inhibit_sleep() -> Iterator[None]:
    """Keep the display on and the system awake, where the desktop supports it.

    The request runs on its own thread, so an unresponsive desktop cannot delay or fail a session.
    """
    released = threading.Event()

    def hold_inhibitor() -> None:
        with suppress(Exception), keep.presenting(on_fail="pass"):
            released.wait()

    threading.Thread(target=hold_inhibitor, name="sleep inhibitor", daemon=True).start()
    try:
        yield
    finally:
        released.set()
