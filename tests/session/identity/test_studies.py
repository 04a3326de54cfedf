import shutil

import numpy as np

from earmark.session.store.declarations import declare_same
from earmark.session.store.history import find_study_sessions, suggest_subject_id
from tests.session.lab import COMPARE, RATE, Lab, count_subjects
from tests.studies import write_tone


def make_second_lab(lab):
    directory = lab.directory.with_name("other")
    return Lab(directory, lab.sessions, is_first_release=lab.is_first_release)


def test_retitled_study_keeps_its_sessions(lab):
    lab.write_study(COMPARE, title="tones final v2")
    first_log = lab.run_session("S01")
    lab.write_study(COMPARE, title="Preference for tones")
    assert [entry.path for entry in find_study_sessions(lab.study.path, lab.sessions)] == [
        first_log
    ]
    assert suggest_subject_id(lab.study, lab.sessions) == "S02"
    assert lab.run_session("S02").parent == first_log.parent
    for dataset in lab.read_datasets():
        assert (dataset.title, dataset.notes) == ("Preference for tones", [])
        assert count_subjects(dataset) == {"preference": 2}


def test_copied_study_is_the_same_unless_it_is_also_retitled(lab):
    lab.write_study(COMPARE)
    lab.run_session("S01")
    copy = make_second_lab(lab)
    copy.write_study(COMPARE)
    assert suggest_subject_id(copy.study, lab.sessions) == "S02"
    copy.write_study(COMPARE, title="Replication")
    assert suggest_subject_id(copy.study, lab.sessions) == "S01"
    copy.run_session("S02")
    assert len(lab.read_datasets()[0].questions) == 2
    declare_same(lab.sessions, "study", "Tones", "replication")
    assert count_subjects(lab.read_datasets()[1]) == {"preference": 2}


def test_moved_and_retitled_study_is_the_same(tmp_path):
    lab = Lab(tmp_path / "lab", tmp_path / "sessions", booth="")
    lab.write_study(COMPARE)
    lab.run_session("S01")
    lab.directory = shutil.move(lab.directory, tmp_path / "moved")
    lab.write_study(COMPARE, title="Tidied")
    lab.run_session("S02")
    assert count_subjects(lab.read_datasets()[0]) == {"preference": 2}


def test_two_studies_have_separate_subjects_with_one_id(lab):
    other = make_second_lab(lab)
    for study_lab, title in ((lab, "A"), (other, "B")):
        study_lab.write_study(COMPARE, title=title)
        study_lab.run_session("S01")
    other.run_session("S02")
    for dataset in lab.read_datasets():
        answer_counts = np.bincount(dataset.responses.subject).tolist()
        assert dict(zip(dataset.subjects, answer_counts, strict=True)) == {
            "A: S01": 4,
            "B: S01": 4,
            "S02": 4,
        }
        remaining = dataset.exclude_subjects(["A: S01"])
        assert count_subjects(remaining) == {"B: preference": 2}
        assert len(remaining.records) in (0, 2)


def test_two_studies_with_one_title_and_different_audio_are_separate(lab):
    lab.write_study(RATE)
    lab.run_session("S01")
    other = make_second_lab(lab)
    write_tone(other.directory / "audio" / "a.wav", 999)
    other.write_study(RATE)
    other.run_session("S01")
    for dataset in lab.read_datasets():
        assert count_subjects(dataset) == {"Tones (1): quality": 1, "Tones (2): quality": 1}
