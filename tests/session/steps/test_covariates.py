import pytest

from earmark.errors import EarmarkError
from earmark.session.log.record import get_personal_path
from earmark.session.trial import PlaybackMetrics
from tests.studies import make_study, open_session, read_logged_events

QUESTIONS = (
    "[{name: training, wording: Trained, answer: choice, options: [expert, novice]}, "
    "{name: town, wording: Town, required: false}]"
)


def make_covariate_study(directory, options):
    text = (
        "title: T\nstimuli: audio\nfeatures: none\ngroups: [expert, novice]\nsteps:\n"
        f"- {{kind: questionnaire, questions: {QUESTIONS}}}\n"
        f"- {{kind: compare, trials: 10, {options}}}"
    )
    return make_study(directory, text, "abc")


def run_subject(study, sessions, subject, group, training):
    """Experts prefer a to b to c, and novices the reverse. Return the log's path."""
    runner = open_session(study, sessions, subject, group=group)
    prefer = min if "expert" in (group, training) else max
    form = {"training": training, "town": None}
    while trial := runner.advance_to_trial():
        value = (
            trial.stimuli.index(prefer(trial.stimuli)) if trial.stimuli else form[trial.question]
        )
        runner.log_answer(trial.number, value, PlaybackMetrics())
    runner.close()
    assert not read_logged_events(runner.log.path, "fault")
    return runner.log.path


def read_prior_preference(log):
    """Return the panel prior's score of a minus that of c."""
    (start,) = read_logged_events(log, "start")
    return start["value"]["mean"][0] - start["value"]["mean"][2]


@pytest.mark.parametrize("name", ["group", "training"])
def test_panel_prior_follows_subjects_with_same_covariate(tmp_path, name):
    study = make_covariate_study(tmp_path, f"panel_covariates: {name}")
    logs = [
        run_subject(
            study,
            tmp_path / "s",
            f"S{index}",
            **{"group": "novice", "training": "novice", name: value},
        )
        for index, value in enumerate(["expert", "novice"] * 3)
    ]
    assert read_prior_preference(logs[-2]) > 0.5
    assert read_prior_preference(logs[-1]) < -0.5
    get_personal_path(logs[0]).write_text("damaged\n{}\n")
    log = run_subject(study, tmp_path / "s", "S9", "novice", "novice")
    assert read_prior_preference(log) < -0.5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("panel_covariates: town", "Use one of: group, training"),
        ("panel_covariates: group, panel: false", "Delete `panel: false`"),
        ("panel_covariates: group, goal: group", "all subjects"),
    ],
)
def test_invalid_panel_covariates_are_rejected(tmp_path, options, message):
    with pytest.raises(EarmarkError, match=message):
        make_covariate_study(tmp_path, options)
