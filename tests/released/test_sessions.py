"""A seed gives the released trials and log keys, and a released log resumes where it stopped."""

import json
import shutil
from contextlib import closing

import pytest

from earmark.session.trial import PlaybackMetrics
from earmark.study.validation.validator import validate_study
from tests.released.comparison import SNAPSHOT_DIRECTORY, assert_includes, list_key_paths
from tests.released.inputs import SESSION_CASES
from tests.studies import open_session

LOG_DIRECTORY = SNAPSHOT_DIRECTORY / "sessions"
SUBJECT, SEED = "S02", 5
TRIAL_KEYS = ("number", "step", "question", "programme", "role", "stimuli", "detail")
# The slider's learned gain, and the selection of rankings as whole sets, change these stimuli.
RESELECTED_CASES = ("compare_degree", "rank", "tournament", "tune")
# The booth and the console write these, and the tests in this module open no window.
WINDOW_EVENTS = ("shown", "play", "switch", "stop", "loop", "message", "pause", "fault")


def parse_log(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def find_log(directory):
    (path,) = directory.glob("*.jsonl")
    return path


def replay_events(runner, stored_log, start_index):
    """Repeat the answers and undos of `stored_log` from `start_index`, to the session's end."""
    personal_path = stored_log.with_suffix(".personal")
    personal_events = parse_log(personal_path) if personal_path.exists() else []
    personal_values = {event["trial"]: event["value"] for event in personal_events}
    for event in parse_log(stored_log)[start_index:]:
        if event["event"] in ("answer", "form"):
            runner.advance_to_trial()
            value = personal_values[event["trial"]] if event.get("personal") else event["value"]
            runner.log_answer(event["trial"], value, PlaybackMetrics())
        elif event["event"] == "take_back":
            runner.undo_answer()
    assert runner.advance_to_trial() is None


def select_trials(events, case):
    keys = ("number", "step", "question", "role") if case in RESELECTED_CASES else TRIAL_KEYS
    trials = [{key: e[key] for key in keys} for e in events if e["event"] == "trial"]
    for trial in trials:
        # A ranking's convergence is now limited by the evidence that the stimuli differ.
        if "detail" in trial and not case.startswith("tune"):
            trial["detail"] = {k: v for k, v in trial["detail"].items() if k != "settled"}
    return trials


def list_event_keys(events):
    return {
        path
        for event in events
        if event["event"] not in WINDOW_EVENTS
        for path in list_key_paths(event, event["event"])
    }


@pytest.mark.parametrize("case", SESSION_CASES)
def test_seed_gives_released_trials_and_log_keys(case, study_directory, tmp_path):
    stored_log = find_log(LOG_DIRECTORY / case)
    study = validate_study(study_directory / f"{case}.yaml")
    with closing(open_session(study, tmp_path, SUBJECT, SEED)) as runner:
        replay_events(runner, stored_log, 0)
    actual_log = find_log(tmp_path / case)
    actual, expected = parse_log(actual_log), parse_log(stored_log)

    assert_includes(select_trials(actual, case), select_trials(expected, case))
    # The key paths include the hyperparameter names, under trial/model/values.
    assert list_event_keys(expected) - list_event_keys(actual) == set()
    for key in ("format", "subject_number", "study", "step_order", "stimuli", "checksums"):
        assert_includes(actual[0][key], expected[0][key], key)
    if (personal_path := stored_log.with_suffix(".personal")).exists():
        actual_keys = list_event_keys(parse_log(actual_log.with_suffix(".personal")))
        assert list_event_keys(parse_log(personal_path)) <= actual_keys


@pytest.mark.parametrize("case", SESSION_CASES)
@pytest.mark.parametrize("last_event", ["trial", "answer"])
def test_unfinished_log_resumes_with_released_trials(case, last_event, study_directory, tmp_path):
    stored_log = find_log(LOG_DIRECTORY / case)
    expected = parse_log(stored_log)
    event_names = ("answer", "form") if last_event == "answer" else ("trial",)
    indices = [index for index, event in enumerate(expected) if event["event"] in event_names]
    # A log is append-only, so its first lines are what a crash at that moment leaves.
    line_count = indices[(len(indices) - 1) * 2 // 3] + 1
    log = find_log(shutil.copytree(stored_log.parent, tmp_path / case))
    log.write_bytes(b"".join(stored_log.read_bytes().splitlines(keepends=True)[:line_count]))

    study = validate_study(study_directory / f"{case}.yaml")
    with closing(open_session(study, tmp_path, SUBJECT, seed=None)) as runner:
        replay_events(runner, stored_log, line_count)

    actual = parse_log(log)
    assert_includes(select_trials(actual, case), select_trials(expected, case))
    assert actual[line_count]["event"] == "resume"
    assert {"time", "clock", "trial", "equipment", "versions"} <= set(actual[line_count])
    assert actual[-1]["how"] == "finished"
