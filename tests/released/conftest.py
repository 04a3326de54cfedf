import pytest

from tests.released.inputs import write_studies


@pytest.fixture(scope="session")
def study_directory(tmp_path_factory):
    return write_studies(tmp_path_factory.mktemp("studies"))
