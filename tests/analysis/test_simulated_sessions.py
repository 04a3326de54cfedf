import numpy as np
import pytest

from earmark.session.discrimination import compute_proportion_correct
from earmark.session.simulated_sessions import simulate_sessions
from earmark.session.simulation.subject import SimulatedSubject
from earmark.session.steps.abx import is_correct_response
from tests.studies import make_grid_study, make_study, open_session


def test_questionnaire_answers_form_groups_and_hold_across_visits(tmp_path, run_json):
    questions = (
        "{name: age, wording: Age, answer: number, low: 18}, {name: city, wording: City}, "
        "{name: trained, wording: Trained, answer: choice, options: [amateur, expert]}"
    )
    steps = f"{{kind: questionnaire, questions: [{questions}]}}, {{kind: rate, visits: [1, 2]}}"
    study = make_study(tmp_path, f"{{title: T, stimuli: audio, features: none, steps: [{steps}]}}")
    simulate_sessions(study, tmp_path / "sessions", 6, 0)
    output = run_json("fit", tmp_path / "sessions", "--group", "trained", "--group", "age")
    result = output["questions"]["quality"]
    assert [group["subjects"] for group in result["groups"]["trained"].values()] == [3, 3]
    assert list(result["slopes"]) == ["age"]


@pytest.mark.parametrize("form", ["abx", "two_interval"])
def test_discrimination_follows_the_d_prime_that_fit_reports(tmp_path, form):
    study = make_grid_study(tmp_path, f"{{kind: abx, form: {form}}}", ("reference", "aac"), ["pop"])
    runner = open_session(study, tmp_path / "sessions")
    trial, logic = runner.advance_to_trial(), runner.get_logic(0)
    runner.close()
    names, subject = logic.get_stimulus_names(trial), SimulatedSubject(0, 1)
    listener = logic.create_listener(trial, subject)
    logic.create_listener = lambda trial, subject: listener  # its noise differs between calls
    responses = [logic.simulate_response(trial, subject) for _ in range(5000)]
    expected = compute_proportion_correct(-min(map(listener.score, trial.stimuli)), form)
    actual = np.mean([is_correct_response(names, response) for response in responses])
    assert 0.6 < expected < 0.95
    assert actual == pytest.approx(expected, abs=0.018)
