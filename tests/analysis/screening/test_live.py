from contextlib import closing

import pytest

from earmark.analysis.screening.live import screen_running_session
from earmark.session.trial import PlaybackMetrics
from tests.studies import make_study, open_session


@pytest.mark.parametrize("step", ["compare", "tune, answer: choice, processor: {kind: noise}"])
def test_running_session_is_flagged_from_its_log(tmp_path, step, monkeypatch):
    text = f"{{title: T, stimuli: audio, features: none, steps: [{{kind: {step}, trials: 40}}]}}"
    runner = open_session(make_study(tmp_path, text), tmp_path / "sessions")
    runner.advance_to_trial()
    monkeypatch.delattr("earmark.session.tuning.results.refit_learner")  # too slow for a session
    assert screen_running_session(runner.log.path) == []
    for _ in range(24):
        runner.log_answer(runner.advance_to_trial().number, 0, PlaybackMetrics(response_time=0.4))
    result = screen_running_session(runner.log.path)
    runner.close()
    assert result == ["usually answered in 0.4 s", "chose the first in 100% of trials"]


def test_running_session_is_screened_against_earlier_sessions(tmp_path):
    steps = "[{kind: compare, trials: 10}, {kind: compare, trials: 12}]"
    study = make_study(tmp_path, f"{{title: T, stimuli: audio, features: none, steps: {steps}}}")
    slow = [60] * 12
    for subject, times in zip("ABCD", [[8] * 10 + slow] * 3 + [[1.5] * 10], strict=True):
        with closing(open_session(study, tmp_path / "sessions", subject)) as runner:
            for number, seconds in enumerate(times):
                runner.log_answer(
                    runner.advance_to_trial().number,
                    number % 2,
                    PlaybackMetrics(response_time=seconds),
                )
    (tmp_path / "sessions/T/damaged.jsonl").write_text("{")
    result = screen_running_session(runner.log.path)
    assert result == ["usually answered in 1.5 s, where the panel took 8.0 s"]
