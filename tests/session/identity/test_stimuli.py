import shutil

import pytest

from earmark.errors import EarmarkError
from earmark.session.log.header import read_header
from earmark.session.store.declarations import declare_same
from tests.session.lab import RATE, swap_files
from tests.studies import read_logged_events, write_tone

GRID = {
    "stimuli": "'audio/{programme}/{condition}'",
    "names": [f"{p}/{c}" for p in ("jazz", "pop") for c in ("reference", "aac", "mp3")],
}
MUSHRA = "{kind: mushra, training: false, anchors: [anchor35]}"


def list_items(lab):
    sessions, export = (sorted(dataset.questions[0].items) for dataset in lab.read_datasets())
    assert sessions == export
    return sessions


def find_checksums_by_label(lab, logs):
    """Return the audio that the logs say was rated, under each exported (programme, item)."""
    heard = {}
    for header, log in zip(map(read_header, logs), logs, strict=True):
        checksums = {item.id: header.checksums[item.file] for item in header.stimuli[0]}
        for event in read_logged_events(log, "answer"):
            for pad, stimulus_id in enumerate(event["stimuli"], 1):
                heard[header.session, event["trial"], pad] = checksums[stimulus_id]
    by_label = {}
    for row in lab.read_table("ratings").itertuples():
        checksum = heard[row.session, row.trial, row.pad]
        by_label.setdefault((row.programme, row.item), set()).add(checksum)
    return by_label


@pytest.mark.parametrize(
    ("step", "options", "first", "second", "label_count"),
    [
        (RATE, {}, "a", "b", 4),
        (MUSHRA, GRID, "jazz/aac", "jazz/mp3", 8),
        (RATE, GRID, "jazz/aac", "pop/aac", 8),
    ],
)
def test_swapped_files_give_two_versions_and_are_not_mixed(
    lab, step, options, first, second, label_count
):
    lab.write_study(step, **options)
    logs = [lab.run_session("S01")]
    swap_files(*(lab.directory / "audio" / f"{name}.wav" for name in (first, second)))
    lab.write_study(step, **options)
    logs.append(lab.run_session("S02"))
    checksums = find_checksums_by_label(lab, logs)
    assert list(map(len, checksums.values())) == [1] * label_count
    assert lab.read_table("subjects").study_version.nunique() == 2
    for dataset in lab.read_datasets():
        assert "'Tones' was changed between sessions: it has 2 versions." in dataset.notes


def test_changed_ids_leave_five_items(lab):
    lab.write_study(RATE)
    lab.run_session("S01")
    write_tone(lab.directory / "more" / "e.wav", 999)
    lab.write_study(RATE, stimuli="[audio, more/e.wav]")
    lab.run_session("S02")
    assert list_items(lab) == ["audio/a", "audio/b", "audio/c", "audio/d", "more/e"]


def test_replaced_audio_is_separate_until_declared_the_same(lab):
    lab.write_study(RATE)
    lab.run_session("S01")
    write_tone(lab.directory / "audio" / "a.wav", 999)
    lab.write_study(RATE)
    lab.run_session("S02")
    assert list_items(lab) == ["a (1)", "a (2)", "b", "c", "d"]
    with pytest.raises(EarmarkError, match="no step has together"):
        declare_same(lab.sessions, "stimulus", "b", "c")
    declare_same(lab.sessions, "stimulus", "a (1)", "a (2)")
    assert list_items(lab) == ["a", "b", "c", "d"]


def test_renamed_programme_and_reference_are_followed(lab):
    lab.write_study(MUSHRA, **GRID)
    logs = [lab.run_session("S01")]
    audio = lab.directory / "audio"
    (audio / "jazz").rename(audio / "swing")
    for path in audio.glob("*/reference.wav"):
        path.rename(path.with_stem("original"))
    lab.write_study(MUSHRA.replace("}", ", reference: original}"), **GRID)
    logs.append(lab.run_session("S02"))
    conditions = "reference", "aac", "mp3", "anchor35"
    assert set(find_checksums_by_label(lab, logs)) == {
        (programme, condition) for programme in ("swing", "pop") for condition in conditions
    }
    assert len(lab.read_table("scores").query("subject == 'S01' and programme == 'swing'")) == 4


def test_two_steps_with_equal_file_names_and_different_audio(lab):
    steps = [f"{{kind: rate, scale: acr, stimuli: audio/{name}}}" for name in ("jazz", "pop")]
    lab.write_study(*steps, names=["jazz/a", "jazz/b", "pop/a", "pop/b"])
    shutil.copy(lab.directory / "audio/jazz/b.wav", lab.directory / "audio/pop/b.wav")
    lab.write_study(*steps)
    lab.run_session("S01")
    assert list_items(lab) == ["a (1)", "a (2)", "b"]


def test_mushra_steps_on_two_directories_are_two_programmes(lab):
    steps = [MUSHRA.replace("}", f", stimuli: audio/{name}}}") for name in ("jazz", "pop")]
    lab.write_study(*steps, names=GRID["names"])
    lab.run_session("S01")
    assert list_items(lab) == ["aac", "anchor35", "mp3", "reference"]
    assert set(lab.read_table("ratings").programme) == {"step 1", "step 2"}
