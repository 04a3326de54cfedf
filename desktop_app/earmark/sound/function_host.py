"""Runs users' processor functions in a child process, with the study as working directory.

The working directory belongs to a whole process, so changing it in the application would redirect
the relative paths of its other threads. Requests and replies are pickles on stdin and stdout.
"""

import atexit
import contextlib
import functools
import os
import pickle
import runpy
import subprocess
import sys
import threading
import traceback
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from earmark.errors import EarmarkError


class FunctionCall(NamedTuple):
    file: Path
    checksum: str  # of `file`, which is loaded again when this changes
    function: str
    directory: Path
    samples: NDArray[np.float32]
    rate: int
    arguments: Mapping[str, float | str]
    arguments_text: str  # for error messages

    def format_arguments(self) -> str:
        return f" (at {self.arguments_text})" if self.arguments else ""


_LOCK = threading.Lock()


@functools.cache
def _get_host() -> subprocess.Popen[bytes]:
    host = subprocess.Popen(
        # -P: the working directory must not supply modules.
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )
    atexit.register(_stop_host, host)
    return host


def _stop_host(host: subprocess.Popen[bytes]) -> None:
    with contextlib.suppress(OSError), host:
        host.kill()


def call_function(call: FunctionCall) -> NDArray[Any]:
    """Return the function's array of floats, or raise `EarmarkError`. Calls run one at a time."""
    with _LOCK:
        host = _get_host()
        assert host.stdin
        assert host.stdout
        try:
            pickle.dump(tuple(call), host.stdin)
            host.stdin.flush()
            reply = pickle.load(host.stdout)
        except BaseException as error:
            # After an interruption, the next call would read this call's reply.
            _get_host.cache_clear()
            _stop_host(host)
            if not isinstance(error, OSError | EOFError | pickle.UnpicklingError):
                raise
            reply = (
                f"{call.file}: {call.function} terminated its process{call.format_arguments()}. "
                "Fix the function, or narrow its ranges."
            )
    if isinstance(reply, str):
        raise EarmarkError(reply)
    return np.asarray(reply)


@functools.lru_cache(maxsize=8)
def _load_namespace(file: Path, checksum: str, directory: Path) -> dict[str, Any]:
    return runpy.run_path(str(file))


def _execute_call(call: FunctionCall) -> NDArray[Any] | str:
    """Return the function's result, or an error message."""
    try:
        with contextlib.chdir(call.directory):
            function = _load_namespace(call.file, call.checksum, call.directory).get(call.function)
            if not callable(function):
                signature = ", ".join(["samples", "rate", *call.arguments])
                return (
                    f"{call.file}: it defines no function {call.function!r}. "
                    f"Add `def {call.function}({signature})`."
                )
            result = function(call.samples.copy(), call.rate, **call.arguments)
    except (Exception, SystemExit) as error:
        frames = traceback.walk_tb(error.__traceback__)
        lines = [line for frame, line in frames if Path(frame.f_code.co_filename) == call.file]
        location = f"{call.file}, line {lines[-1]}" if lines else call.file
        return (
            f"{location}: {type(error).__name__}: {error}{call.format_arguments()}. "
            "Fix the function, or narrow its ranges."
        )
    if not isinstance(result, np.ndarray):
        return describe_invalid_result(
            call, "nothing" if result is None else f"a {type(result).__name__}"
        )
    if result.dtype.kind != "f":
        return describe_invalid_result(call, f"an array of {result.dtype}")
    return np.asarray(result)


def describe_invalid_result(call: FunctionCall, description: str) -> str:
    return (
        f"{call.file}: {call.function} returned {description}{call.format_arguments()}. "
        "It must return an array of finite floats, of shape (frames, channels)."
    )


def _serve_calls() -> None:
    # User code must not read or write the pipes, so its `print` goes to stderr.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    null_descriptor = os.open(os.devnull, os.O_RDWR)
    os.dup2(null_descriptor, 0)
    os.dup2(2 if sys.stderr else null_descriptor, 1)
    sys.stdout = sys.stderr
    # Each call returns to this directory, which must outlast the studies.
    os.chdir(Path(sys.executable).anchor)
    with contextlib.suppress(EOFError, BrokenPipeError):
        while True:
            pickle.dump(_execute_call(FunctionCall(*pickle.load(requests))), replies)
            replies.flush()


if __name__ == "__main__":
    _serve_calls()
