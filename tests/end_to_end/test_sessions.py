"""The real command, real windows under X, real key presses, and PortAudio into a virtual card."""

import itertools
import random
import shutil
import subprocess
import time
from functools import partial

import numpy as np
import pytest
import soundfile

from earmark.session.trial import PlaybackMetrics
from earmark.study.validation.validator import validate_study
from tests.end_to_end.desktop import TIMEOUT_SECONDS, App, Screen
from tests.sound.signals import apply_fades
from tests.studies import open_session, run_session, write_study, write_tone
from tests.virtual_card import SAFE_LATENCY, trim_silence, wait_until

BOOTH_TITLE, CONSOLE_TITLE = "Listening test", "Earmark console"
FREQUENCIES_HZ = {"a": 300, "b": 400, "c": 500, "d": 600, "e": 700}
PEAK = 0.1
# A busy test machine needs a longer buffer than a booth does.
HIGH_LATENCY_SETUP = (
    "from earmark.sound.player import Player; "
    f"Player.__init__.__kwdefaults__['latency'] = {SAFE_LATENCY}"
)


def write_tone_study(directory, trials, listen_at_least):
    text = f"""
        title: Tones
        stimuli: audio
        loudness: "off"
        features: none
        steps:
          - {{kind: compare, trials: {trials}, listen_at_least: {listen_at_least}}}
    """
    for name, frequency_hz in FREQUENCIES_HZ.items():
        path = write_tone(directory / "audio" / f"{name}.wav", frequency_hz, seconds=20, peak=PEAK)
        # A file's start plays unmodified, so an abrupt onset would count as the player's click.
        samples = soundfile.read(path, always_2d=True)[0]
        soundfile.write(path, apply_fades(samples), 48_000)
    return write_study(directory, text, names="")


def detect_tones(samples, rate=48_000):
    """Return, for each 10 ms block, the stimulus that plays at full level, or None."""
    block_size = rate // 100
    blocks = samples[: len(samples) // block_size * block_size, 0].reshape(-1, block_size)
    levels = (
        np.abs(np.fft.rfft(blocks))[
            :, [frequency_hz // 100 for frequency_hz in FREQUENCIES_HZ.values()]
        ]
        * 2
        / block_size
    )
    return [
        list(FREQUENCIES_HZ)[row.argmax()] if abs(row.max() - PEAK) < 1e-3 else None
        for row in levels
    ]


def play_and_wait(screen, card, key, stimulus):
    start_frame = card.frames()
    screen.press_keys(key)
    wait_until(
        lambda: detect_tones(card.read_recording(start_frame, wait=0.05)).count(stimulus) > 20,
        TIMEOUT_SECONDS,
    )


def resume_by_mouse(screen, app):
    x, y, width, _ = screen.get_geometry(CONSOLE_TITLE)
    app.retry_until_event(
        lambda: screen.click_at(x + width - 50, y + 27), "resume", interval_seconds=0.5
    )


def test_session_plays_expected_stimuli_without_clicks(screen, card, tmp_path):
    with App(
        write_tone_study(tmp_path, 3, 0.15), tmp_path / "sessions", setup=HIGH_LATENCY_SETUP
    ) as app:
        for number, key in enumerate(("Left", "Right", "Left"), 1):
            app.wait_for("shown", trial=number)
            assert (screen.get_geometry(BOOTH_TITLE), screen.find_windows(CONSOLE_TITLE)) == (
                (0, 0, 1280, 720),
                [],
            )
            first, second = app.wait_for("trial", number=number)["stimuli"]
            play_and_wait(screen, card, "1", first)
            screen.press_keys(key, "Return")  # too early
            play_and_wait(screen, card, "2", second)
            assert len(app.read_events("answer")) == number - 1
            screen.press_keys("Return", "Return")
        assert app.wait_for("end")["how"] == "finished"
        # Under load the recorder lags, and a recording cut before the fade-out ends in a click.
        wait_until(lambda: not card.read_recording()[-card.rate // 10 :].any(), TIMEOUT_SECONDS)
        recording = card.read_recording()
    assert [event["value"] for event in app.read_events("answer")] == [0, 1, 0]
    assert [event["dropouts"] for event in app.read_events("answer")] == [0, 0, 0]
    expected_stimuli = [
        stimulus for event in app.read_events("trial") for stimulus in event["stimuli"]
    ]
    detected_stimuli = filter(None, detect_tones(recording))
    assert [tone for tone, _ in itertools.groupby(detected_stimuli)] == [
        a for a, _ in itertools.groupby(expected_stimuli)
    ]
    # A sine's second difference is at most its peak times its squared angular step. Truncation
    # without a fade, at any phase, would give at least four times that.
    max_curvature = np.abs(np.diff(np.pad(trim_silence(recording)[:, 0], 2), 2)).max()
    assert max_curvature < 1.2 * PEAK * (2 * np.pi * max(FREQUENCIES_HZ.values()) / card.rate) ** 2


def test_azerty_digit_keys_play_without_shift(screen, card, tmp_path):
    with App(write_tone_study(tmp_path, 1, 0), tmp_path / "sessions") as app:
        app.wait_for("shown")
        screen.press_keys("2")  # the layout is set for the keyboard that was last used
        assert app.wait_for("play")["pad"] == 1
        subprocess.run(["setxkbmap", "fr"], check=True)
        screen.press_keys("10")  # X's code for the key with 1 and &
        assert app.wait_for("switch")["pad"] == 0


def test_random_sigkill_loses_no_answer_and_changes_no_trial(screen, card, tmp_path):
    path = write_tone_study(tmp_path, 400, 0)
    sessions_directory = tmp_path / "sessions"
    spy_path = tmp_path / "presented"
    # Presented trials are recorded independently of the log under test.
    spy = (
        "from earmark.ui.booth.window import BoothWindow; present = BoothWindow.present_page; "
        f"spy_file = open({str(spy_path)!r}, 'a', buffering=1); "
        "BoothWindow.present_page = lambda booth, update, player: "
        "(print(update.page.trial_number, file=spy_file), present(booth, update, player))"
    )
    rng, trial_number = random.Random(1), 0
    for _ in range(5):
        with App(path, sessions_directory, setup=spy) as app:
            trial_number = app.wait_for("shown")["trial"]
            app.retry_until_event(
                partial(screen.press_keys, "Left", "Return"), "answer", trial=trial_number
            )
            kill_time = time.monotonic() + rng.uniform(0, 0.4)
            while time.monotonic() < kill_time:
                screen.press_keys(rng.choice("12"), rng.choice(["Left", "Right"]), "Return")
                time.sleep(rng.uniform(0, 0.02))
        answered = [event["trial"] for event in app.read_events("answer")]
        assert answered == list(range(1, len(answered) + 1))
        assert len(answered) >= int(spy_path.read_text().split()[-1]) - 1
    assert len(list(sessions_directory.glob("*/*.jsonl"))) == 1

    uninterrupted = open_session(
        validate_study(path), tmp_path / "other", seed=app.read_events()[0]["seed"]
    )
    for event in app.read_events("answer"):
        assert list(uninterrupted.advance_to_trial().stimuli) == event["stimuli"]
        uninterrupted.log_answer(event["trial"], event["value"], PlaybackMetrics())
    uninterrupted.close()


@pytest.mark.parametrize(("failure", "recovery"), [("kill", "plug_in"), ("freeze", "thaw")])
def test_device_loss_during_playback_pauses_until_reconnected(
    screen, card, tmp_path, failure, recovery
):
    with App(
        write_tone_study(tmp_path, 3, 0), tmp_path / "sessions", setup=HIGH_LATENCY_SETUP
    ) as app:
        app.wait_for("shown")
        first, second = app.wait_for("trial")["stimuli"]
        screen.press_keys("Right")
        play_and_wait(screen, card, "1", first)
        getattr(card, failure)()
        assert "booth" in app.wait_for("pause")["fault"]
        screen.press_keys("Left", "Return", "ctrl+e")
        getattr(card, recovery)()
        resume_by_mouse(screen, app)
        wait_until(lambda: len(app.read_events("shown")) == 2, TIMEOUT_SECONDS)
        assert app.read_events("answer") == []
        play_and_wait(screen, card, "2", second)
        screen.press_keys("Return")
        assert app.wait_for("answer", trial=1)["value"] == 1


def test_resume_with_changed_stimulus_exits_with_error(screen, card, tmp_path, capfd):
    path = write_tone_study(tmp_path, 3, 0)
    run_session(validate_study(path), tmp_path / "sessions", count=1)
    write_tone(tmp_path / "audio" / "a.wav", 999)
    with App(path, tmp_path / "sessions") as app:
        assert app.process.wait(TIMEOUT_SECONDS) == 2
    assert "has changed" in capfd.readouterr().err


def test_console_shortcut_works_while_a_form_has_focus(screen, card, tmp_path):
    step = "{kind: questionnaire, questions: [{name: job, wording: Your job, answer: text}]}"
    path = write_study(tmp_path, f"{{title: Form, stimuli: audio, steps: [{step}]}}")
    with App(path, tmp_path / "sessions") as app:
        app.wait_for("shown")
        screen.get_geometry(BOOTH_TITLE)
        app.retry_until_event(partial(screen.press_keys, "ctrl+e"), "pause", interval_seconds=0.3)
        wait_until(
            lambda: screen.find_windows(CONSOLE_TITLE) and not screen.find_windows(BOOTH_TITLE),
            TIMEOUT_SECONDS,
        )


@pytest.mark.skipif(not shutil.which("xrandr"), reason="two screens need xrandr")
def test_booth_fills_second_screen_and_pauses_when_it_is_removed(card, tmp_path):
    def run_xrandr(arguments):
        subprocess.run(["xrandr", *arguments.split()], check=True, capture_output=True)

    with Screen(2560, 800) as screen:
        run_xrandr("--setmonitor *desk 1280/340x800/210+0+0 screen")
        run_xrandr("--setmonitor booth 1280/340x800/210+1280+0 none")
        with App(write_tone_study(tmp_path, 3, 0), tmp_path / "sessions") as app:
            app.wait_for("shown")
            assert screen.get_geometry(BOOTH_TITLE) == (1280, 0, 1280, 800)
            x, y, width, height = screen.get_geometry(CONSOLE_TITLE)
            assert x + width <= 1280
            screen.click_at(x + width // 2, y + height - 60)
            screen.run_xdotool(f"windowfocus --sync {screen.find_windows(CONSOLE_TITLE)[0]}")
            screen.press_keys("space", "Right", "Return")
            assert app.wait_for("answer")["value"] == 1
            for console_x, booth_x in ((1300, 0), (20, 1280)):  # the two swap, and swap back
                [console] = screen.find_windows(CONSOLE_TITLE)
                subprocess.run(["xdotool", "windowmove", console, str(console_x), "0"], check=True)
                wait_until(
                    lambda x=booth_x: screen.get_geometry(BOOTH_TITLE)[0] == x, TIMEOUT_SECONDS
                )
            run_xrandr("--delmonitor booth")
            assert "screen was unplugged" in app.wait_for("pause")["fault"]
            wait_until(lambda: not screen.find_windows(BOOTH_TITLE), TIMEOUT_SECONDS)
