"""A fast booth in a real window, with real key presses and playback into a virtual card."""

import itertools

from tests.end_to_end.desktop import App
from tests.end_to_end.test_sessions import HIGH_LATENCY_SETUP, detect_tones, write_tone_study


def test_autoplayed_pair_takes_one_mapped_key_per_question(screen, card, tmp_path):
    path = write_tone_study(tmp_path, 2, 0.15)
    options = "autoplay: true, autoplay_seconds: 0.3, confirm: false, ask: together"
    text = path.read_text().replace("trials:", f"{options}, questions: {{a: A, b: B}}, trials:")
    path.write_text(f"{text}\nsubject_undo: true\nkeys: {{F1: left, F2: right, F3: undo}}\n")
    with App(path, tmp_path / "sessions", setup=HIGH_LATENCY_SETUP) as app:
        app.wait_for("stop", trial=1, pad=1)
        heard = filter(None, detect_tones(card.read_recording()))
        stimuli = app.wait_for("trial", number=1)["stimuli"]
        assert [tone for tone, _ in itertools.groupby(heard)] == stimuli
        screen.press_keys("F2", "F1")
        assert app.wait_for("answer", trial=1)["value"] == [1, 0]
        app.wait_for("shown", trial=2)
        screen.press_keys("F3")
        assert app.wait_for("take_back")["trial"] == 1
        assert app.wait_for("trial", number=3)["stimuli"] == stimuli
