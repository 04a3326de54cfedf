from contextlib import closing

import pytest

from earmark.ui.console.plot_area import PlotArea
from tests.studies import answer_trials, make_study, open_session


@pytest.mark.parametrize(
    ("processor", "answer"), [("equaliser", "board"), ("compressor", "choice"), ("noise", "rating")]
)
def test_plot_area_draws_tune_tournament_and_threshold_steps(qtbot, tmp_path, processor, answer):
    text = f"""
        title: Plots
        stimuli: audio
        steps:
          - {{kind: tune, processor: {processor}, answer: {answer}, trials: 2}}
          - {{kind: tournament, rounds: 1}}
          - {{kind: threshold, processor: noise, practice: 0, trials: 2}}
    """
    area = PlotArea()
    area.show()
    screenshots = set()
    with closing(open_session(make_study(tmp_path, text, "a"), tmp_path)) as runner:
        for _ in range(6):
            runner.advance_to_trial()
            snapshot = runner.build_snapshot()
            area.show_snapshot(snapshot)
            qtbot.waitUntil(lambda s=snapshot: len(area.groups) == len(s.plots), timeout=30_000)
            qtbot.wait(1)
            screenshots.add(bytes(area.grab().toImage().copy().bits()))
            answer_trials(runner, 1)
    assert len(screenshots) >= 5
    assert not snapshot.errors
