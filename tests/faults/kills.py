"""Send SIGKILL to a `SessionRunner` in a child process, at a random time in every step."""

import os
import random
import signal
import time
import traceback
from collections import Counter
from contextlib import closing

from earmark.session.log.record import read_record
from tests.faults.all_step_kinds import answer_deterministically, read_deterministic_events
from tests.studies import open_session


def _run_child(validated_study, sessions_directory, seed, permit_reader, status_writer):
    """Answer one trial per byte from `permit_reader`, and report progress to `status_writer`."""
    runner = open_session(validated_study, sessions_directory, seed=seed)
    while trial := runner.advance_to_trial():
        os.write(status_writer, b"shown %d\n" % trial.number)
        if not os.read(permit_reader, 1):
            return
        answer_deterministically(runner)
        os.write(status_writer, b"confirmed %d\n" % trial.number)


def _resume_and_kill(validated_study, sessions_directory, seed, target_trial, delay_seconds):
    """Resume in a child, and kill it `delay_seconds` after it may answer `target_trial`.

    If `target_trial` is None, the delay runs from the fork. Return the confirmed trial numbers.
    """
    (permit_reader, permit_writer), (status_reader, status_writer) = os.pipe(), os.pipe()
    if (child_pid := os.fork()) == 0:  # forking avoids repeating the imports
        try:
            os.close(permit_writer)
            _run_child(validated_study, sessions_directory, seed, permit_reader, status_writer)
            os._exit(0)
        except BaseException:
            traceback.print_exc()
            os._exit(1)
    os.close(status_writer)
    with os.fdopen(status_reader) as lines:
        statuses = []
        for line in lines if target_trial else ():
            statuses.append(line.split())
            if statuses[-1][0] == "shown":
                os.write(permit_writer, b".")
                if int(statuses[-1][1]) >= target_trial:
                    break
        time.sleep(delay_seconds)
        os.kill(child_pid, signal.SIGKILL)
        statuses += map(str.split, lines)
    os.close(permit_reader)
    os.close(permit_writer)
    assert os.waitstatus_to_exitcode(os.waitpid(child_pid, 0)[1]) != 1, "the session did not resume"
    return {int(number) for status, number in statuses if status == "confirmed"}


def _finish_session(validated_study, sessions_directory, seed):
    with closing(open_session(validated_study, sessions_directory, seed=seed)) as runner:
        while answer_deterministically(runner):
            pass
    return read_record(runner.log.path)


def run_killed_session(validated_study, directory, seed):
    """Assert that kills lose no answer and change no trial. Return kill counts by step kind."""
    rng, sessions_directory = random.Random(seed), directory / "killed"
    expected = _finish_session(validated_study, directory / "uninterrupted", seed)
    kill_counts, confirmed = Counter(), set()
    for index in expected.header.step_order:
        target_trial = rng.choice(
            [n for n, trial in expected.trials.items() if trial.step_index == index]
        )
        confirmed |= _resume_and_kill(
            validated_study, sessions_directory, seed, target_trial, 10 ** rng.uniform(-4.5, -1.5)
        )
        kill_counts[validated_study.study.steps[index].kind] += 1
        [log] = sessions_directory.glob("*/*.jsonl")
        record = read_record(log)
        assert {n: record.logged_answers[n].value for n in confirmed} == {
            n: expected.logged_answers[n].value for n in confirmed
        }
        if not record.ending and rng.random() < 0.15:
            _resume_and_kill(validated_study, sessions_directory, seed, None, rng.uniform(0, 0.1))
            kill_counts["while resuming"] += 1
    if not read_record(log).ending:
        _finish_session(validated_study, sessions_directory, seed)
    assert read_deterministic_events(log) == read_deterministic_events(expected.path)
    assert [a.value for a in read_record(log).answers] == [a.value for a in expected.answers]
    return kill_counts
