import numpy as np
import pytest

from earmark.study.issues import StudyValidationError
from earmark.study.learners import build_items
from earmark.study.stimuli.features import write_features
from earmark.study.validation.validator import validate_study
from tests.studies import MINIMAL_STUDY, make_study, write_study


def test_features_table_is_matched_by_item_and_grouped_by_prefix(tmp_path):
    path = write_study(tmp_path, MINIMAL_STUDY + "    features: mine.csv\n", "ab")
    (tmp_path / "mine.csv").write_text(
        "Item;tempo;timbre.1;timbre.2\nb;90;0,5;1\nz;1;1;1\na.wav;120;2;3"
    )
    validated = validate_study(path)
    groups = validated.step_resources[0].features["features"]
    assert {name: np.asarray(values).tolist() for name, values in groups.items()} == {
        "features": [[120], [90]],
        "timbre": [[2, 3], [0.5, 1]],
    }
    space = build_items(validated.step_resources[0])
    assert [group.labels for group in space.groups] == [("tempo",), ("timbre.1", "timbre.2")]
    assert "mine.csv" in validated.checksums
    (tmp_path / "mine.csv").write_text("item,tempo\na,1")
    with pytest.raises(StudyValidationError) as exc_info:
        validate_study(path)
    assert "no row for the item 'b'" in exc_info.value.messages[0]


def test_features_from_written_table_equal_extracted_features(tmp_path):
    computed = make_study(tmp_path).step_resources[0].features["features"]
    write_features(tmp_path / "audio", tmp_path / "f.csv", "default")
    loaded = (
        make_study(tmp_path, MINIMAL_STUDY + "    features: f.csv\n")
        .step_resources[0]
        .features["features"]
    )
    assert list(loaded) == list(computed)
    assert all(np.allclose(loaded[group], computed[group]) for group in loaded)
