"""Known defects of other listening-test tools that no single-layer test covers."""

import os
from contextlib import closing

from earmark.session.trial import PlaybackMetrics
from earmark.session.updates import SessionPaused
from earmark.session.worker import SessionWorker
from earmark.study.validation.validator import validate_study
from tests.faults.harness import WorkerHarness
from tests.studies import (
    MINIMAL_STUDY,
    answer_trials,
    make_grid_study,
    make_study,
    open_session,
    read_logged_events,
    write_study,
    write_tone,
)


def iter_pages(validated_study, sessions_directory):
    with closing(open_session(validated_study, sessions_directory)) as runner:
        while runner.advance_to_trial():
            yield runner.build_page(), runner.get_sounds()
            answer_trials(runner, 1)


def test_log_answer_calls_fsync_before_returning(validated_study, sessions_directory, monkeypatch):
    with closing(open_session(validated_study, sessions_directory)) as runner:
        trial, log, synced = runner.advance_to_trial(), runner.log.path, []
        monkeypatch.setattr(os, "fsync", lambda descriptor: synced.append(os.fstat(descriptor)))
        runner.log_answer(trial.number, 0, PlaybackMetrics())
        assert read_logged_events(log)[-1]["event"] == "answer"
        assert (synced[-1].st_ino, synced[-1].st_size) == (log.stat().st_ino, log.stat().st_size)


def test_missing_audio_file_pauses_at_its_trial(tmp_path, mute_player, monkeypatch):
    monkeypatch.setattr(SessionWorker, "_prefetch_next_trial", lambda *_: iter(()))
    (tmp_path / "list.csv").write_text("a,b\na,b\nc,d\n")
    validated_study = make_study(tmp_path, MINIMAL_STUDY + "        trial_list: list.csv\n")
    harness = WorkerHarness(validated_study, tmp_path / "sessions", "S01")
    moved_path = (tmp_path / "audio" / "d.wav").rename(tmp_path / "d.wav")
    harness.submit_answer(1)
    assert "d.wav" in harness.wait_for_update(SessionPaused).error_message
    moved_path.rename(tmp_path / "audio" / "d.wav")
    harness.resume_session()
    harness.close_worker()
    assert (harness.read_saved_responses(), harness.page.trial_number) == ([1], 2)


def test_unequal_clips_are_not_truncated_and_warn_only_with_continuous_switching(tmp_path):
    for name, seconds in (("a", 0.3), ("b", 300)):
        write_tone(tmp_path / "audio" / f"{name}.wav", seconds=seconds, rate=8000)
    text = MINIMAL_STUDY + "    features: none\n"
    restarting = validate_study(write_study(tmp_path, text, ""))
    text = text.replace("trials: 8", "switching: continue")
    continuing = validate_study(write_study(tmp_path, text, ""))
    [warning] = set(continuing.notes) - set(restarting.notes)
    assert "0.300 to 300.000 s" in warning
    [(_, sounds), *_] = iter_pages(restarting, tmp_path / "sessions")
    assert sorted(len(sound.load(8000).samples) / 8000 for sound in sounds) == [0.3, 300]


def test_budget_reference_and_switching_are_set_per_step_around_a_questionnaire(tmp_path):
    steps = (
        "{kind: compare, trials: 2, switching: restart}, "
        "{kind: questionnaire, questions: [{name: tired, wording: Are you tired}]}, "
        "{kind: compare, trials: 1, switching: continue, reference: reference}"
    )
    actual = [
        (page.kind, len(sounds), page.playback.reference, page.playback.keep_position)
        for page, sounds in iter_pages(make_grid_study(tmp_path, steps), tmp_path / "sessions")
    ]
    plain, form = ("compare", 2, False, False), ("questionnaire", 0, False, False)
    assert actual == [plain, plain, form, ("compare", 3, True, True)]
