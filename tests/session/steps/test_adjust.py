import csv
import json
from contextlib import closing

import numpy as np
import pytest
from scipy import stats

from earmark.errors import EarmarkError
from tests.studies import open_session, run_cli, run_session

GAIN_STEP = "- {kind: adjust, processor: {kind: gain, gain_db: [-20, 0]}, trials: 6, %s}"


def measure_level_db(sound):
    return 10 * np.log10(np.square(sound.load(48_000).samples, dtype=float).mean())


def read_rows(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_each_slider_position_plays_its_logged_value(make_noise_study, tmp_path):
    with closing(open_session(make_noise_study(GAIN_STEP % "target: -5"), tmp_path)) as runner:
        values = runner.advance_to_trial().detail["values"]
        assert runner.get_logic(0).build_page(runner.advance_to_trial()).playback.requires_reference
        *levels, reference_level = map(measure_level_db, runner.get_sounds())
    assert (min(values), max(values), len(set(values))) == (-20, 0, 41)
    assert np.subtract(levels, reference_level) == pytest.approx(np.add(values, 5), abs=0.01)


def test_start_value_and_slider_offset_vary_between_trials(make_noise_study, tmp_path):
    log_path = run_session(make_noise_study(GAIN_STEP % "practice: 0"), tmp_path / "sessions")
    events = map(json.loads, log_path.read_text().splitlines())
    details = [event["detail"] for event in events if event["event"] == "trial"]
    assert len({detail["values"].index(-10) for detail in details}) > 2
    assert len({detail["values"][detail["start"]] for detail in details}) > 2
    assert sum(detail["values"][detail["start"]] <= -10 for detail in details) == 3


def test_fit_gives_the_t_interval_of_the_subjects_means(make_noise_study, tmp_path, capsys):
    study = make_noise_study(GAIN_STEP % "target: -8, practice: 1")
    for number in range(1, 5):
        run_session(study, tmp_path / "sessions", f"S0{number}", seed=number)
    run_cli(capsys, "export", tmp_path / "sessions", "--to", tmp_path / "results")
    rows = read_rows(tmp_path / "results" / "adjustments.csv")
    means = np.reshape([float(row["value"]) for row in rows], (4, 6)).mean(axis=1)
    expected = stats.ttest_1samp(means, 0).confidence_interval()
    for source in ("sessions", "results"):
        (result,) = json.loads(run_cli(capsys, "fit", tmp_path / source, "--json")[1])[
            "adjustments"
        ]
        assert (result["low"], result["high"]) == pytest.approx(expected)
        assert result["constant_error"] == pytest.approx(means.mean() + 8)
    assert "constant error" in run_cli(capsys, "fit", tmp_path / "sessions")[1]


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (GAIN_STEP % "target: 3", "target must be from -20 to 0, got 3"),
        (GAIN_STEP % "playback: fixed, loop: false", "Delete `playback`"),
        ("- {kind: adjust, processor: equaliser}", "changes one parameter"),
    ],
)
def test_invalid_adjust_step_is_rejected(make_noise_study, step, message):
    with pytest.raises(EarmarkError, match=message):
        make_noise_study(step)


def test_line_search_exports_the_chosen_setting(make_noise_study, tmp_path, capsys):
    study = make_noise_study(
        "- {kind: tune, answer: line, processor: equaliser, trials: 5, practice: 1, probes: 0.2}"
    )
    log_path = run_session(study, tmp_path / "sessions")
    assert '"fault"' not in log_path.read_text()
    run_cli(capsys, "export", tmp_path / "sessions", "--to", tmp_path / "results")
    rows = read_rows(tmp_path / "results" / "setting_lines.csv")
    assert len(rows) == 5
    for row in rows:
        first, chosen, last = (float(row[f"{prefix}[100 Hz]"]) for prefix in ("a", "", "b"))
        assert min(first, last) <= chosen <= max(first, last)
    assert len(read_rows(tmp_path / "results" / "settings.csv")) == 5
