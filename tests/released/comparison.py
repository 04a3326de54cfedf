"""Load the values recorded from release 0.1.0, and compare current values with them."""

import json
from pathlib import Path

import pytest

SNAPSHOT_DIRECTORY = Path(__file__).with_name("snapshots")


def load_snapshot(name):
    return json.loads((SNAPSHOT_DIRECTORY / f"{name}.json").read_bytes())


def list_key_paths(value, prefix=""):
    """Return the path of every key in nested JSON. The items of a list share one path."""
    if isinstance(value, list):
        return {path for item in value for path in list_key_paths(item, f"{prefix}[]")}
    if not isinstance(value, dict):
        return set()
    children = {f"{prefix}/{key}": child for key, child in value.items()}
    return set(children).union(*(list_key_paths(child, path) for path, child in children.items()))


def assert_includes(actual, expected, path=""):
    """Assert equality of nested JSON, except that dictionaries in `actual` may have extra keys.

    Floats match to 0.1%, which allows for rounding differences between machines in an optimizer.
    """
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert key in actual, f"{path}/{key} is missing"
            assert_includes(actual[key], value, f"{path}/{key}")
    elif isinstance(expected, list):
        assert len(actual) == len(expected), f"{path}: expected {expected}, got {actual}"
        for index, value in enumerate(expected):
            assert_includes(actual[index], value, f"{path}[{index}]")
    elif isinstance(expected, float):
        assert actual == pytest.approx(expected, rel=1e-3, abs=1e-3), path
    else:
        assert actual == expected, f"{path}: expected {expected!r}, got {actual!r}"
