"""Stored format-1 logs must export the same rows in every later release. Never edit them.

`python -m tests.released.test_format_1` records a session of each kind of step that has none yet.
"""

import csv
import json
import shutil
import tempfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from earmark.session.export.writer import write_export
from earmark.study.steps import list_step_kinds
from tests.faults.all_step_kinds import (
    answer_deterministically,
    isolate_step_kind,
    make_all_kinds_study,
)
from tests.studies import open_session

LOG_DIRECTORY = Path(__file__).with_name("format_1")
FIT_TOLERANCES = {"scores": 0.05, "thresholds": 0.01}  # allows for an improved fit
# These depend on the model rather than on the log.
UNCERTAINTY_COLUMNS = {("scores", column) for column in ("sd", "low95", "high95")}
# The release underestimated the scale of one subject's scores from ratings and from sets.
SCORE_FACTORS = {"mushra": 1.1, "pick": 1.04, "rank": 1.04, "rate": 1.17}


def export_tables(kind, output_directory):
    tables = {}
    for path in write_export(LOG_DIRECTORY / kind, output_directory).files:
        if path.suffix == ".csv":
            with path.open(encoding="utf-8-sig", newline="") as file:
                tables[path.stem] = list(csv.reader(file))
    return tables


def is_close(actual, expected, tolerance):
    try:
        return actual == expected or abs(float(actual) - float(expected)) <= tolerance
    except ValueError:
        return False


@pytest.mark.parametrize("kind", sorted(path.name for path in LOG_DIRECTORY.iterdir()))
def test_format_1_log_exports_released_rows(kind, tmp_path):
    tables = export_tables(kind, tmp_path)
    for name, (columns, *rows) in json.loads(
        (LOG_DIRECTORY / kind / "rows.json").read_bytes()
    ).items():
        actual_columns, *actual_rows = tables[name]  # columns may be added
        for row, actual_row in zip(rows, actual_rows, strict=True):
            actual = dict(zip(actual_columns, actual_row, strict=True))
            for column, expected in zip(columns, row, strict=True):
                if (name, column) == ("scores", "mean") and kind in SCORE_FACTORS:
                    expected = SCORE_FACTORS[kind] * float(expected)
                if (name, column) not in UNCERTAINTY_COLUMNS:
                    assert is_close(actual[column], expected, FIT_TOLERANCES.get(name, 1e-6)), (
                        name,
                        column,
                    )


def record_session(kind, validated_study, temporary_directory):
    validated_study = replace(isolate_step_kind(validated_study, kind), path=Path("study.yaml"))
    with closing(
        open_session(validated_study, temporary_directory / kind, "sim01", mode="simulated")
    ) as runner:
        runner.advance_to_trial()
        runner.log_event("shown", {})
        answer_deterministically(runner)
        runner.undo_answer()
        while answer_deterministically(runner):
            pass
    shutil.copytree(
        runner.log.path.parent, LOG_DIRECTORY / kind, ignore=shutil.ignore_patterns(".*")
    )
    tables = json.dumps(export_tables(kind, temporary_directory / "results" / kind))
    (LOG_DIRECTORY / kind / "rows.json").write_text(tables.replace("], ", "],\n") + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        validated_study = make_all_kinds_study(Path(directory, "study"))
        for kind in list_step_kinds():
            if not (LOG_DIRECTORY / kind).exists():
                record_session(kind, validated_study, Path(directory))
