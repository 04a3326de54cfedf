import pytest

from tests.session.lab import Lab


@pytest.fixture(params=[False, True], ids=["current", "first_release"])
def lab(tmp_path, request):
    return Lab(tmp_path / "lab", is_first_release=request.param)
