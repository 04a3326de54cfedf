"""`study_version` hashes a study's non-default keys in schema order, so it pins both."""

import csv
import json

from tests.released.comparison import load_snapshot
from tests.released.inputs import run_command
from tests.released.test_sessions import LOG_DIRECTORY, find_log, parse_log


def export_study_versions(studies, directory):
    """Write a header-only log for each of `studies`, and return each exported `study_version`."""
    template = parse_log(find_log(LOG_DIRECTORY / "rest"))[0]
    (directory / "logs").mkdir()
    for name, study in studies.items():
        step_count = len(study["steps"])
        header = template | {
            "session": name,
            "subject": name,
            "study": study,
            "step_order": list(range(step_count)),
            "stimuli": [[]] * step_count,
        }
        (directory / "logs" / f"{name}.jsonl").write_text(json.dumps(header) + "\n")
    run_command("export", directory / "logs", "--to", directory / "export")
    with (directory / "export" / "subjects.csv").open(encoding="utf-8-sig") as file:
        return {row["subject"]: row["study_version"] for row in csv.DictReader(file)}


def test_study_versions_match_release(tmp_path):
    """Covers every template, and every step kind and processor with default and other values."""
    snapshot = load_snapshot("study_versions")
    studies = {name: case["study"] for name, case in snapshot.items()}
    expected = {name: case["study_version"] for name, case in snapshot.items()}
    assert export_study_versions(studies, tmp_path) == expected
