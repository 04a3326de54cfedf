"""A live session that resumes under a study whose steps have other indices than in its log."""

import pytest

from earmark.session.updates import TrialPresented
from tests.studies import make_study, write_tone

INTRO = "{kind: instructions, text: Welcome}"
COMPARE = "{kind: compare, trials: 3, background: {file: hum.wav, snr_db: 10}}"


@pytest.mark.parametrize("edited_steps", [[COMPARE], [INTRO, "{kind: rest}", COMPARE]])
def test_resumed_step_keeps_its_background(start_worker, tmp_path, edited_steps):
    def make_edition(steps):
        text = f"title: Edited\nstimuli: audio\nfeatures: none\nsteps: [{', '.join(steps)}]"
        return make_study(tmp_path, text, "ab")

    write_tone(tmp_path / "hum.wav", 100, seconds=2)
    harness = start_worker(study=make_edition([INTRO, COMPARE]))
    harness.answer_trials(None, 0)
    harness.close_worker()
    harness = start_worker(study=make_edition(edited_steps))
    harness.submit_answer(1)
    assert harness.wait_for_update(TrialPresented).background is not None
