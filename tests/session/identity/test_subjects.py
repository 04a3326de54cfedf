import shutil

import pytest

from earmark.errors import EarmarkError
from earmark.session.store.declarations import declare_same
from earmark.session.store.withdrawal import plan_withdrawal
from tests.session.lab import COMPARE, QUESTIONNAIRE, Lab
from tests.studies import read_logged_events


def run_in_two_booths(lab, visit_count):
    """Give out S01 in two booths with separate directories, then merge the directories."""
    booth = Lab(
        lab.directory.with_name("b"), is_first_release=lab.is_first_release, booth="booth-b"
    )
    for _ in range(visit_count):
        for each in (lab, booth):
            each.write_study(COMPARE)
            each.run_session("S01")
    for number, log in enumerate(booth.sessions.rglob("*.jsonl")):
        shutil.copy(log, lab.sessions / "Tones" / f"from b {number}.jsonl")


def list_visits(lab):
    return lab.read_table("subjects")[["subject", "visit", "booth"]].to_numpy().tolist()


def test_two_first_visits_with_one_id_are_two_subjects_until_declared_one(lab):
    run_in_two_booths(lab, 1)
    for dataset in lab.read_datasets():
        assert dataset.subjects == ("S01 (1)", "S01 (2)")
        assert any("The ID S01 was given to 2 first visits" in note for note in dataset.notes)
    for action in (lambda: plan_withdrawal(lab.sessions, "S01"), lambda: lab.run_session("S01")):
        with pytest.raises(EarmarkError, match=r"2 subjects have the ID 'S01'.*booth-b"):
            action()
    declare_same(lab.sessions, "subject", "S01 (1)", "S01 (2)")
    for dataset in lab.read_datasets():
        assert (dataset.subjects, dataset.notes) == (("S01",), [])
    lab.run_session("S01")
    assert [visit for _, visit, _ in list_visits(lab)] == [1, 2, 3]


def test_repeat_visits_stay_with_their_own_subject(lab):
    run_in_two_booths(lab, 2)
    lab.run_session("S01 (1)")
    assert list_visits(lab) == [
        ["S01 (1)", 1, "booth-a"],
        ["S01 (2)", 1, "booth-b"],
        ["S01 (1)", 2, "booth-a"],
        ["S01 (2)", 2, "booth-b"],
        ["S01 (1)", 3, "booth-a"],
    ]


@pytest.mark.parametrize("edit", ["conflicted copy", "renamed log", "both renamed"])
def test_questionnaire_answers_follow_their_log(lab, edit):
    lab.write_study(QUESTIONNAIRE, COMPARE)
    logs = {subject: lab.run_session(subject) for subject in ("S01", "S02")}
    expected = {
        subject: read_logged_events(log.with_suffix(".personal"))[0]["value"]
        for subject, log in logs.items()
    }
    for subject, log in logs.items():
        shutil.copy(log, log.with_stem(f"{subject} (conflicted copy)"))
        if edit == "conflicted copy":
            log.write_bytes(b"".join(log.read_bytes().splitlines(keepends=True)[:-2]))
        else:
            log.unlink()
        if edit == "both renamed":
            log.with_suffix(".personal").rename(log.with_name(f"other {subject[::-1]}.personal"))
    table = lab.read_table("questionnaires")
    assert dict(zip(table.subject, table.answer, strict=True)) == expected
    for dataset in lab.read_datasets():
        assert dataset.subject_attributes == {"age": {s: str(age) for s, age in expected.items()}}


def test_deleted_personal_file_is_not_replaced_by_another_subjects(lab):
    lab.write_study(QUESTIONNAIRE)
    lab.run_session("S01").with_suffix(".personal").unlink()
    lab.run_session("S02")
    assert [answer != "" for answer in lab.read_table("questionnaires").answer] == [False, True]
