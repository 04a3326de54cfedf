"""The dropouts of a booth while a study window on the same computer loads 500 sessions.

Usage: python -m benchmarks.windows_study [INPUTS], the directory in which `everything` caches its
inputs. The booth loops one stimulus until the window has shown the panel's scores.
"""

import os
import sys
import tempfile
from pathlib import Path

from benchmarks.everything import DEFAULT_INPUT_DIRECTORY, generate_inputs, measure_command
from benchmarks.everything_inputs import write_audio, write_study
from tests.end_to_end.desktop import App, Screen
from tests.virtual_card import VirtualCard

RUN_COUNT = 2


def main(input_directory=DEFAULT_INPUT_DIRECTORY):
    with tempfile.TemporaryDirectory() as name, Screen() as screen, VirtualCard():
        os.environ.update(EARMARK_SETTINGS=name, EARMARK_CACHE=name)
        directory, panel = Path(name), generate_inputs(input_directory, 10) / "panel" / "study.yaml"
        write_audio(directory / "audio", 2, 1)
        step = "kind: compare, trials: 1, loop: true, listen_at_least: 0"
        with App(write_study(directory / "booth.yaml", step), directory / "sessions") as booth:
            booth.wait_for("shown")
            booth.retry_until_event(lambda: screen.press_keys("1"), "play", 0.5)
            for _ in range(RUN_COUNT):
                assert measure_command(f"open_panel_window '{panel}'", directory)
            # With no window manager, the focus does not return when the study window closes.
            screen.find_windows("Listening test", "windowfocus")
            booth.retry_until_event(lambda: screen.press_keys("2", "Left", "Return"), "answer", 0.5)
            [answer] = booth.read_events("answer")
    print(
        f"The booth played for {answer['heard'][0]:.0f} s, while the study window opened "
        f"{RUN_COUNT} times, with {answer['dropouts']} dropouts."
    )


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
