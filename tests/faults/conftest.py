import pytest

from tests.faults.all_step_kinds import make_all_kinds_study
from tests.faults.harness import MutePlayer, WorkerHarness
from tests.studies import make_study
from tests.ui.conftest import _apply_theme, _delete_windows  # noqa: F401

STUDY = """
    title: Tones
    stimuli: audio
    features: none
    steps:
      - {kind: compare, trials: 3, listen_at_least: 0}
      - {kind: questionnaire, questions: [{name: town, wording: Your town}]}
      - {kind: compare, trials: 1, listen_at_least: 0}
"""


@pytest.fixture(scope="session")
def all_kinds_study(tmp_path_factory):
    return make_all_kinds_study(tmp_path_factory.mktemp("all_kinds"))


@pytest.fixture(scope="session")
def validated_study(tmp_path_factory):
    return make_study(tmp_path_factory.mktemp("tones"), STUDY)


@pytest.fixture
def sessions_directory(tmp_path):
    return tmp_path / "share" / "sessions"


@pytest.fixture
def mute_player(monkeypatch):
    monkeypatch.setattr("earmark.session.playback.Player", MutePlayer)


@pytest.fixture
def start_worker(validated_study, sessions_directory, mute_player):
    """Return a function that starts or resumes a session in a real `SessionWorker`."""
    harnesses = []

    def start_worker(subject="S01", study=validated_study):
        harnesses.append(WorkerHarness(study, sessions_directory, subject))
        return harnesses[-1]

    yield start_worker
    for harness in harnesses:
        harness.close_worker()
