import pytest

from earmark.ui.home.overview import load_overview
from tests.studies import make_study, run_session


@pytest.mark.parametrize("invalid_line", ["trails: 8", "trials: [8"])
def test_load_overview_lists_invalid_study_once_with_its_sessions(invalid_line, tmp_path):
    validated_study = make_study(tmp_path / "pilot")
    run_session(validated_study, tmp_path / "sessions", count=1)
    validated_study.path.write_text(
        validated_study.path.read_text().replace("trials: 8", invalid_line)
    )
    never_run = tmp_path / "draft" / "study.yaml"
    never_run.parent.mkdir()
    never_run.write_text(invalid_line)

    studies = load_overview(tmp_path / "sessions", [validated_study.path, never_run]).studies

    assert [(study.title, len(study.sessions)) for study in studies] == [("Tones", 1), ("draft", 0)]


def test_load_overview_keeps_the_sessions_of_a_retitled_study(tmp_path):
    validated_study = make_study(tmp_path / "pilot")
    run_session(validated_study, tmp_path / "sessions", count=1)
    validated_study.path.write_text(validated_study.path.read_text().replace("Tones", "Pitch"))

    studies = load_overview(tmp_path / "sessions", [validated_study.path]).studies

    assert [(study.title, len(study.sessions)) for study in studies] == [("Pitch", 1)]
