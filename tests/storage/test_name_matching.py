from unicodedata import normalize

import pytest

from earmark.storage.name_matching import NameMatcher, resolve_path


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("CAFÉ  mix", "Café mix"),
        (normalize("NFD", "Café\N{NO-BREAK SPACE}mix"), "Café mix"),
        ("7", "007"),
        ("0", "00"),
        ("Dry", "Dry"),
        ("DRY", None),
        ("70", None),
    ],
)
def test_find_name_returns_only_unique_match(query, expected):
    assert NameMatcher(["Café mix", "007", "00", "dry", "Dry"]).find_name(query) == expected


def test_resolve_path_ignores_case_and_unicode_normalization(tmp_path):
    file = tmp_path / normalize("NFD", "Mes Données") / "List.CSV"
    file.parent.mkdir()
    file.touch()
    assert resolve_path(tmp_path, "mes données\\list.csv").samefile(file)
    assert resolve_path(tmp_path, "gone/list.csv") == tmp_path / "gone" / "list.csv"
