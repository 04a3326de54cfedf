"""Refit scheduling, and exact resumption from replayed answers and a saved state."""

import json
import threading

import numpy as np
import pytest

from earmark import Items, Learner
from earmark.learning.fitting import fitter, strategy
from earmark.learning.panel import pool
from tests.learning.simulation import make_ids, make_listener, run_trials, tell_random_trials


def make_single_subject_panel():
    learner = Learner(Items(make_ids(8)))
    tell_random_trials(learner, make_listener(np.arange(8)), 20)
    return json.loads(json.dumps(pool([learner.summary()])))


FEATURES = np.random.default_rng(0).normal(size=(8, 3))
LEARNERS = {
    "choice": lambda: Learner(Items(make_ids(8)), seed=3),
    "degree": lambda: Learner(Items(make_ids(8), FEATURES), answer="degree"),
    "ranking": lambda: Learner(Items(make_ids(8)), answer="ranking"),
    "label": lambda: Learner(Items(make_ids(8)), answer="label", selector="weighted"),
    "panel": lambda: Learner(Items(make_ids(8)), panel=make_single_subject_panel()),
    "updates": lambda: Learner(Items(make_ids(40))),
    "threaded": lambda: Learner(Items(make_ids(40))),
}


def replay_events(learner, events):
    handles = []
    for event in events:
        if isinstance(event, int):
            learner.retract(handles.pop(event))
        else:
            handles.append(learner.tell(*event))


@pytest.mark.parametrize("case", LEARNERS)
def test_restore_at_any_trial_reproduces_trials_and_scores(case, monkeypatch):
    if case in ("updates", "threaded"):
        monkeypatch.setattr(fitter, "_MAX_FULL_FIT_STIMULI", 10)
    if case == "threaded":
        monkeypatch.setattr(fitter, "_STIMULI_PER_LAG", 10)
        monkeypatch.setattr(fitter, "_MAX_SYNCHRONOUS_LAG", 1)
    kind = case if case in ("degree", "ranking", "label") else "choice"
    live, rng = LEARNERS[case](), np.random.default_rng(1)
    listener = make_listener(rng.normal(0, 1.5, len(live.space)))
    events, handles, snapshots = [], [], []
    for turn in range(36):
        trial = live.ask()
        snapshots.append((trial, json.dumps(live.state()), live.scores().mean))
        for optional_call in (live.prepare, live.settled, live.report):
            if rng.random() < 0.6:
                optional_call()
        if turn % 7 == 6:  # retract the last answer or the second
            events.append(-1 if turn % 2 else 1)
            live.retract(handles.pop(events[-1]))
        else:
            events.append((trial, listener.answer(trial, kind, ties=True)))
            handles.append(live.tell(*events[-1]))

    for resume_index in (0, 3, 7, 14, 22, 29):
        resumed = LEARNERS[case]()
        replay_events(resumed, events[:resume_index])
        resumed.restore(json.loads(snapshots[resume_index][1]))
        active_handles = [answer_record.handle for answer_record in resumed._history.records]
        for event, (trial, state, mean) in zip(
            events[resume_index:], snapshots[resume_index : resume_index + 8], strict=False
        ):
            assert resumed.ask() == trial
            assert json.dumps(resumed.state()) == state
            assert np.array_equal(resumed.scores().mean, mean)
            if isinstance(event, int):
                resumed.retract(active_handles.pop(event))
            else:
                active_handles.append(resumed.tell(*event))


@pytest.fixture
def fit_answer_counts(monkeypatch):
    """Record the answer count of each hyperparameter optimisation."""
    counts, optimize = [], strategy.optimize_hyperparameters

    def record_answer_count(process, **options):
        counts.append(sum(block.count.sum() for block in process.blocks))
        return optimize(process, **options)

    monkeypatch.setattr(strategy, "optimize_hyperparameters", record_answer_count)
    return counts


def test_restore_skips_hyperparameter_optimization(fit_answer_counts):
    live, listener = Learner(Items(make_ids(8))), make_listener(np.arange(8))
    resumed = Learner(Items(make_ids(8)))
    for _ in range(20):
        answered = (trial := live.ask()), listener.answer(trial)
        live.tell(*answered)
        resumed.tell(*answered)
    expected, state = live.ask(), live.state()
    fit_answer_counts.clear()
    resumed.restore(state)
    assert resumed.ask() == expected
    assert not fit_answer_counts


def test_ask_after_prepare_skips_hyperparameter_optimization(fit_answer_counts):
    learner, listener = Learner(Items(make_ids(8))), make_listener(np.arange(8))
    trial = learner.ask()
    for _ in range(30):
        learner.prepare()
        before = len(fit_answer_counts)
        learner.tell(trial, listener.answer(trial))
        trial = learner.ask()
        assert len(fit_answer_counts) == before
    assert len(fit_answer_counts) > 5


def test_long_refit_runs_in_background_without_prepare(monkeypatch):
    monkeypatch.setattr(fitter, "_MAX_FULL_FIT_STIMULI", 10)
    monkeypatch.setattr(fitter, "_STIMULI_PER_LAG", 10)
    monkeypatch.setattr(fitter, "_MAX_SYNCHRONOUS_LAG", 1)
    learner, listener = Learner(Items(make_ids(40))), make_listener(np.arange(40) / 10)
    run_trials(learner, listener, 30)
    threads, optimize = [], strategy.optimize_hyperparameters

    def record_thread(process, **options):
        threads.append(threading.current_thread())
        return optimize(process, **options)

    monkeypatch.setattr(strategy, "optimize_hyperparameters", record_thread)
    run_trials(learner, listener, 30)
    assert threads
    assert threading.current_thread() not in threads


def test_learner_without_ask_fits_once_to_all_answers(fit_answer_counts):
    learner = Learner(Items(make_ids(8)))
    tell_random_trials(learner, make_listener(np.arange(8)), 77)
    learner.scores()
    learner.report()
    assert fit_answer_counts == [77]


def test_retract_restores_previous_scores():
    reference, retracted = Learner(Items(make_ids(8))), Learner(Items(make_ids(8)))
    for learner in (reference, retracted):
        run_trials(learner, make_listener(np.arange(8)), 12)
    handle = retracted.tell(make_ids(2), 0)
    retracted.scores()
    retracted.retract(handle)
    assert np.array_equal(retracted.scores().mean, reference.scores().mean)
