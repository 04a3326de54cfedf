"""Resuming a session with another device, computer or calibration."""

from contextlib import closing

import pytest

from earmark.session.calibration import Calibration
from earmark.session.calibration_store import save_calibration
from earmark.session.startup import SessionRequest, start_session
from earmark.session.trial import PlaybackMetrics
from earmark.session.updates import SessionPaused
from tests.faults.all_step_kinds import answer_deterministically
from tests.faults.harness import DEVICE, WorkerHarness
from tests.studies import export_log_tables, make_study, read_logged_events

STUDY = """
    title: Moved
    stimuli: audio
    features: none
    steps:
      - {kind: sides, trials: 2}
      - {kind: level}
      - {kind: compare, trials: 4}
"""
CALIBRATION = {"reading_db_spl": 70, "ceiling_db_spl": 100, "date": "2027-01-01"}
INITIAL_EQUIPMENT = {"computer": "booth 1", "device": "phones", "rate": 48_000, "level_db_spl": 65}
EQUIPMENT_CHANGES = {
    "device": {"device": "speakers"},
    "computer": {"computer": "booth 2"},
    "calibration": {"calibration": CALIBRATION},
}


@pytest.fixture(scope="module")
def setup_study(tmp_path_factory):
    return make_study(tmp_path_factory.mktemp("moved"), STUDY)


@pytest.fixture
def open_with_equipment(setup_study, sessions_directory):
    return lambda **changes: closing(
        start_session(
            setup_study,
            SessionRequest(subject="S01", sessions_directory=sessions_directory),
            INITIAL_EQUIPMENT | changes,
        )
    )


def answer_setup_steps(runner, volume_db):
    for _ in range(2):
        runner.advance_to_trial()
        assert runner.build_page().kind == "sides"
        answer_deterministically(runner)
    runner.log_answer(runner.advance_to_trial().number, volume_db, PlaybackMetrics())


def get_kind_and_volume(runner):
    runner.advance_to_trial()
    return runner.build_page().kind, runner.build_page().volume_db


@pytest.fixture
def pending_trial(open_with_equipment):
    """The second pair of a session in which the subject set the volume to -1 dB."""
    with open_with_equipment() as runner:
        answer_setup_steps(runner, -1)
        answer_deterministically(runner)
        return runner.advance_to_trial()


@pytest.mark.parametrize("changes", EQUIPMENT_CHANGES.values(), ids=EQUIPMENT_CHANGES)
def test_equipment_change_repeats_sides_and_level_first(
    open_with_equipment, pending_trial, changes
):
    with open_with_equipment(**changes) as runner:
        assert "this session" in runner.build_snapshot().errors[0].lower()
    with open_with_equipment(**changes) as runner:  # the change survives a crash
        answer_setup_steps(runner, -20)
    with open_with_equipment(**changes) as runner:
        assert get_kind_and_volume(runner) == ("compare", -20)
        assert (runner.trial.stimuli, runner.build_page().completed_count) == (
            pending_trial.stimuli,
            1,
        )
        while answer_deterministically(runner):
            pass
    tables = export_log_tables(runner.log.path)
    assert [row["value"] for row in tables["setup"]] == [True, True, -1, -20]
    assert len(tables["answers"]) == 4


def test_sample_rate_change_does_not_repeat_setup(open_with_equipment, pending_trial):
    with open_with_equipment(rate=44_100) as runner:
        assert (get_kind_and_volume(runner), runner.trial) == (("compare", -1), pending_trial)
        assert runner.build_snapshot().errors == ()


def test_undo_does_not_restore_level_of_previous_device(open_with_equipment, pending_trial):
    with open_with_equipment(device="speakers") as runner:
        answer_setup_steps(runner, -20)
        for _ in range(4):  # the level, both sides, and the pair from the first device
            runner.undo_answer()
        answer_setup_steps(runner, -25)
        assert (get_kind_and_volume(runner), runner.build_page().completed_count) == (
            ("compare", -25),
            0,
        )


def test_export_lists_both_devices_and_omits_differing_level(open_with_equipment, pending_trial):
    with open_with_equipment(device="speakers", level_db_spl=80) as runner:
        (row,) = export_log_tables(runner.log.path)["subjects"]
    assert (row["device"], row["rate"], row["level_db_spl"]) == ("phones > speakers", 48_000, None)


def test_worker_detects_computer_and_calibration_changes(
    setup_study, sessions_directory, mute_player, monkeypatch
):
    def get_first_page_kind():
        harness = WorkerHarness(setup_study, sessions_directory, "S01")
        kind = harness.page.kind
        while harness.page.kind == "sides":
            harness.answer_trials(read_logged_events(harness.log, "trial")[-1]["detail"]["ear"])
        if harness.page.kind == "level":
            harness.answer_trials(-3)
        harness.worker.pause_session()
        harness.wait_for_update(SessionPaused)
        harness.resume_session()
        assert harness.page.kind == "compare"
        harness.close_worker()
        return kind

    assert [get_first_page_kind(), get_first_page_kind()] == ["sides", "compare"]
    monkeypatch.setattr("platform.node", lambda: "elsewhere")
    assert get_first_page_kind() == "sides"
    save_calibration(DEVICE, Calibration(**CALIBRATION))
    assert [get_first_page_kind(), get_first_page_kind()] == ["sides", "compare"]
