from earmark.study.validation.validator import validate_study
from tests.studies import make_study, run_cli, run_session, write_study

STUDY = "title: DCR\nstimuli: audio\nfeatures: none\nsteps:\n- {kind: rate, %s}"


def test_dcr_without_reference_is_an_error_unless_the_study_has_sessions(tmp_path, capsys):
    path = write_study(tmp_path, STUDY % "scale: dcr", "ab")
    arguments = "check", path, "--sessions", tmp_path / "sessions"
    status, _, errors = run_cli(capsys, *arguments)
    assert (status, "line 5: degradation is rated against a reference" in errors) == (2, True)
    run_session(validate_study(path), tmp_path / "sessions", count=1)
    status, output, _ = run_cli(capsys, *arguments)
    assert (status, "degradation is rated against a reference" in output) == (0, True)


def test_dcr_p800_has_the_words_of_the_recommendation(tmp_path):
    study = make_study(tmp_path, STUDY % "scale: dcr_p800, reference: a", "ab").study
    labels = [study.translate(key) for key in study.steps[0].label_phrase_keys]
    assert labels[::4] == ["Degradation is very annoying", "Degradation is inaudible"]
