import json
import re
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator
from ruamel.yaml import YAML

from earmark.storage.directories import get_resources_directory
from earmark.study.definition import Study
from earmark.study.json_schema import to_document_value
from earmark.study.reference import generate_files
from earmark.study.steps import get_step_class, list_step_kinds

DOCS = Path(__file__).resolve().parents[2] / "docs"


@pytest.fixture(scope="module")
def generated():
    return generate_files()


@pytest.fixture(scope="module")
def validator(generated):
    schema = json.loads(generated["study.schema.json"])
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema)


def list_schema_errors(validator, data):
    json_data = json.loads(json.dumps(data))  # an editor reads every key as text
    return [f"{error.json_path}: {error.message}" for error in validator.iter_errors(json_data)]


def iter_examples():
    """Yield the templates, and the complete and partial studies in the docs."""
    for path in (get_resources_directory() / "studies").glob("*.yaml"):
        yield path.name, YAML(typ="safe").load(path)
    for path in DOCS.glob("*.md"):
        for block in re.findall(r"```yaml\n(.*?)```", path.read_text("utf-8"), re.DOTALL):
            data = YAML(typ="safe").load(block)
            if isinstance(data, list):
                data = {"steps": data}
            elif data.keys() == {"processor"}:
                data = {"steps": [{"kind": "tune"} | data]}
            if "steps" in data:
                yield path.name, {"title": "An example"} | data


def test_generated_docs_are_up_to_date(generated):
    stale = [name for name, text in generated.items() if (DOCS / name).read_text("utf-8") != text]
    assert not stale, "run: uv run python -m earmark.study.reference docs"


def test_schema_accepts_every_template_and_example(validator):
    results = [(name, list_schema_errors(validator, data)) for name, data in iter_examples()]
    assert len(results) >= 10
    assert [result for result in results if result[1]] == []


@pytest.mark.parametrize(
    ("step", "expected_text"),
    [
        ({"kind": "compair"}, "compair"),
        ({"kind": "compare", "trails": 4}, "trails"),
        ({"kind": "compare", "trials": 0}, "trials"),
        ({"kind": "mushra", "anchors": ["anchor50"]}, "anchor50"),
        ({"kind": "tune", "processor": {"kind": "gain", "gain_db": [1, 2, 3]}}, "gain_db"),
        ({"kind": "tune", "processor": "reverb"}, "reverb"),
        ({"kind": "compare", "visits": 0}, "visits"),
        ({"kind": "compare", "conditions": {"a": "loud"}}, "loud"),
    ],
)
def test_schema_reports_only_the_invalid_value(validator, step, expected_text):
    (message,) = list_schema_errors(validator, {"title": "T", "steps": [step]})
    assert expected_text in message


@pytest.mark.parametrize(
    "keys",
    [
        {"groups": "patients", "steps": [{"kind": "compare", "visits": 2, "groups": "patients"}]},
        {"exclude_conditions": 64, "headphone_filter": "eq.txt", "stimuli": {"file": "audio"}},
        {"processor": {"kind": "convolution", "file": "room.wav"}},
        {
            "processor": "noise",
            "conditions": {"a": "unprocessed", "b": None, "c": {"noise_db": -9}},
        },
        {"steps": [{"kind": "tournament", "against": "random", "after": 10}]},
    ],
)
def test_schema_accepts_the_shorthand_of_every_field(validator, keys):
    study = {"title": "T", "steps": [{"kind": "compare"}]} | keys
    Study.model_validate(to_document_value(study))
    assert list_schema_errors(validator, study) == []


def test_reference_lists_every_key_and_shared_keys_once(generated):
    page = generated["study-reference.md"]
    keys = {key for kind in list_step_kinds() for key in get_step_class(kind).model_fields}
    keys.remove("kind")
    assert [key for key in keys if f"| `{key}` |" not in page] == []
    assert page.count("| `counterbalance` |") == 1
    assert "| `booth.confirm` |" in page
