"""Starting and scheduling the audio child processes. Messages in both directions are JSON lines."""

import json
import os
import subprocess
import sys
from functools import cache
from typing import Any, BinaryIO

lazy from threadpoolctl import threadpool_limits

type Message = dict[str, Any]

# A first start from a slow disk, or ALSA probing many cards, takes seconds.
START_TIMEOUT_SECONDS = 15.0


def start_child(module_name: str, request: Message) -> subprocess.Popen[bytes]:
    """Run a module of this package, with `request` as its only argument."""
    return subprocess.Popen(
        # -P: the working directory may be a study's, and must not supply modules.
        [sys.executable, "-P", "-m", f"{__package__}.{module_name}", json.dumps(request)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,  # ALSA and JACK log an error for every device that they probe
        env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
        # Only the parent handles Ctrl-C; its exit ends the child. Windows ignores
        # start_new_session, and without the flag shows a console for a GUI program's child.
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )


def encode_message(message: Message) -> bytes:
    return json.dumps(message).encode() + b"\n"


@cache
def reserve_stdout() -> BinaryIO:
    """Return the pipe to the parent, and redirect stdout so that drivers cannot corrupt it."""
    pipe = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    return pipe


def send_to_parent(message: Message) -> None:
    reserve_stdout().write(encode_message(message))
    reserve_stdout().flush()


def apply_realtime_settings() -> None:
    """Keep the model thread from starving the GUI thread. Call after importing numpy and scipy."""
    threadpool_limits(1)
    # A repaint releases the GIL dozens of times, and waits this long to reacquire it each time.
    sys.setswitchinterval(0.0001)
