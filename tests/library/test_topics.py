import json
from pathlib import Path

import numpy as np
import pytest

from earmark.errors import EarmarkError
from earmark.library.index import Library, Track
from earmark.library.topics.audio_words import extract_beat_features
from earmark.library.topics.beats import track_beats
from earmark.library.topics.texts import count_words, read_texts, split_lyrics
from earmark.storage.tables.table import read_table
from earmark.study.validation.validator import validate_study
from tests.studies import run_cli

FILES = ("Pop/Café.mp3", "Pop/intro.mp3", "Jazz/intro.flac", "Jazz/Take 5.5.wav")
LIBRARY = Library(
    Path("music"), [Track(file, "", 1, "", "", "") for file in FILES], np.zeros((4, 1))
)


@pytest.mark.parametrize("bpm", [85, 120, 150])
def test_track_beats_finds_clicks_and_ignores_weaker_onsets(bpm):
    onsets = np.random.default_rng(bpm).random(1500) / 5
    clicks = np.arange(17, 1470, 86 * 60 / bpm)
    onsets[clicks.round().astype(int)] += 1
    onsets[(clicks + 9).round().astype(int)[::3]] += 0.5
    beats = track_beats(onsets)
    assert np.abs(beats[:, None] - clicks).min(axis=0).max() <= 1
    assert len(beats) - len(clicks) <= 1


def test_beat_features_encode_intervals_and_tempo():
    time = np.arange(22_050 * 6) / 22_050
    fifth = np.sin(2 * np.pi * 392 * time) + np.sin(2 * np.pi * 587 * time) / 2
    beats = extract_beat_features((fifth * np.exp(-9 * (time % 0.6))).astype("f4"))
    assert np.argsort(-beats[:, 12:24].mean(axis=0))[:2].tolist() == [0, 7]
    assert 2 ** np.median(beats[:, 25]) == pytest.approx(100, rel=0.03)
    assert np.isfinite(extract_beat_features(np.ones(11_100, "f4"))).all()


@pytest.mark.parametrize(
    "text",
    [
        'file,tags\nPop/Café.mp3,"calm, live"\nJazz/Take 5.5.wav,live\n',
        "My tags\n\nItem;Mood;Genres\ncafe\u0301;CALM;Live\ntake 5.5;;live\n",
        "path\ttag\nC:\\Music\\Pop\\Café.mp3\tcalm\nPop/Café\tlive\n./Jazz/Take 5.5\tlive\n",
        "name,Calm,live\nCafé.mp3,1,TRUE\nTake 5.5.wav,0.0,x\n,Total 1,2\n",
    ],
)
def test_read_texts_accepts_each_table_layout(tmp_path, text):
    (tmp_path / "tags.csv").write_text(text, encoding="utf-16")
    texts, unmatched = read_texts(tmp_path / "tags.csv", LIBRARY)
    assert ([entry.tags for entry in texts], unmatched) == (
        [["calm", "live"], [], [], ["live"]],
        [],
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("file,tags\nintro,calm\n", "line 2: 'intro' may be Pop/intro.mp3 or Jazz/intro.flac"),
        ("file,calm\nCafé,1\nPop/intro,0\nTake 5.5,l\n", "line 4: calm must be 1 or 0, got 'l'"),
        ("file,tags\nother,calm\n", "no row gives tags or lyrics"),
    ],
)
def test_read_texts_rejects_invalid_table_with_cause(tmp_path, text, cause):
    (tmp_path / "tags.csv").write_text(text, encoding="utf-8")
    with pytest.raises(EarmarkError, match=cause):
        read_texts(tmp_path / "tags.csv", LIBRARY)


def test_count_words_keeps_most_frequent_lyrics():
    words = split_lyrics("[Chorus]\n[00:12.5]Don’t stop, the night—STOP 4 我爱")
    assert words == ["don't", "stop", "the", "night", "stop", "我", "爱"]
    vocabulary, counts = count_words([words, [], ["stop", "night"]], 2, frozenset({"the"}))
    assert (vocabulary, counts.toarray().tolist()) == (["stop", "night"], [[2, 1], [0, 0], [1, 1]])


def test_topics_command_recovers_families_suggests_tags_and_exports_features(
    music_directory, tmp_path, capsys
):
    table, features = tmp_path / "words.csv", tmp_path / "topics.csv"
    rows = [f"{path.name},everywhere," for path in music_directory.glob("*/*[01].flac")]
    rows += ["hiss0,,rain and wind", "hiss1,,rain rain", "gone,,x"]
    table.write_text("\n".join(["file,tags,lyrics", *rows]))
    options = "--topics", 3, "--sweeps", 300, "--table", table, "--to", features, "--json"
    report = json.loads(run_cli(capsys, "topics", music_directory, *options)[1])
    topics = {topic["tags"][0]: topic for topic in report["topics"]}
    for family in ("bells", "drone", "hiss"):
        assert all(track.startswith(family) for track in topics[family]["tracks"])
    assert topics["hiss"]["lyrics"] == ["rain", "wind"]
    assert len(report["suggested_tags"]) == 9
    assert all(item.startswith(next(iter(tags))) for item, tags in report["suggested_tags"].items())
    assert (list(report["avg_nmi"])[-1], report["unmatched"]) == ("everywhere", ["gone"])

    assert read_table(features).columns == ("item", "topic_1", "topic_2", "topic_3")
    study = tmp_path / "study.yaml"
    study.write_text(
        f"title: T\nstimuli: {music_directory}\nfeatures: topics.csv\nsteps: [{{kind: compare}}]"
    )
    assert validate_study(study).trial_count == 40


def test_topics_command_accepts_one_untagged_track(tmp_path, capsys, write_track):
    write_track(tmp_path / "one.wav", "drone", seconds=0.6)
    status, output, _ = run_cli(capsys, "topics", tmp_path, "--sweeps", 20)
    assert (status, output.splitlines()[0]) == (0, "2 topics in 1 track.")
