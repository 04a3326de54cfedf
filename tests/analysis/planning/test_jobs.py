import numpy as np
import pytest

from earmark.analysis.planning.jobs import iter_simulation_jobs
from earmark.analysis.planning.plan import plan_study
from earmark.session.simulation.subject import StratifiedSubject
from tests.studies import make_grid_study


def test_simulated_trials_follow_the_step(tmp_path):
    step = "kind: compare, trials: 6, checks: 2, ask: together, questions: {a: A, b: B}"
    study = make_grid_study(tmp_path, f"{{{step}, programmes_per_subject: 1}}")
    design, (simulate, *arguments) = next(iter_simulation_jobs(study, 0, 4, 0, [6, 8]))
    (run,) = simulate(*arguments)
    trials = [answer.trial for answer in run.answers]
    assert (design, len(trials)) == ("adaptive", 8)
    assert [trial.role for trial in trials[:6]].count("check") == 2
    assert all(sorted(trial.joint_questions) == ["a", "b"] for trial in trials)
    assert len({trial.programme for trial in trials}) == 1


def test_steps_with_few_items_get_more_listeners(tmp_path):
    def count_listeners(item_count):
        names = [f"c{index}" for index in range(item_count)]
        study = make_grid_study(tmp_path / str(item_count), "{kind: compare}", names, ["pop"])
        jobs = iter_simulation_jobs(study, 0, None, 0, [40])
        return sum(design == "adaptive" for design, _ in jobs)

    assert [count_listeners(3), count_listeners(20)] == [48, 24]


def test_trial_list_is_planned_as_listed(tmp_path):
    (tmp_path / "list.csv").write_text("programme,a,b\n" + "pop,aac,mp3\n" * 20)
    study = make_grid_study(tmp_path, "{kind: compare, trial_list: list.csv}")
    (step,) = plan_study(study, listeners=8).steps
    ((point,),) = step.designs.values()
    assert (list(step.designs), point.trial_count) == (["trial list"], 20)
    assert point.minutes == study.minutes
    # Only two items are presented. With no noise at all, tastes alone would need 9 subjects.
    assert 7 <= point.subjects_needed <= 20


def test_stratified_panel_has_the_population_variances():
    names = list("abcdef")
    panel = [StratifiedSubject(3, number, 8, names) for number in range(1, 9)]
    values = np.array([[subject.draw_latent_value("q", n) for n in names] for subject in panel])
    assert values.var(axis=0, ddof=1) == pytest.approx(0.3)
    assert values.mean(axis=0).var(ddof=1) == pytest.approx(0.7)
    assert np.mean(
        [np.log(subject.draw_response_style().gain) for subject in panel]
    ) == pytest.approx(0)
