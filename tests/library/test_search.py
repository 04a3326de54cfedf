import json
import re
from typing import get_args

import numpy as np
import pytest
import soundfile

from earmark.errors import EarmarkError
from earmark.library.excerpts import (
    find_stationary_start,
    select_representative_tracks,
    write_excerpt_study,
)
from earmark.library.index import index_directory
from earmark.library.methods import SearchMethod
from earmark.library.search import Search
from earmark.library.search_files import resume_search, save_search
from earmark.session.trial import PlaybackMetrics
from earmark.sound.files import Audio
from earmark.storage.tables.table import read_table
from earmark.study.validation.validator import validate_study
from tests.studies import open_session, run_cli


@pytest.mark.parametrize("method", get_args(SearchMethod))
def test_search_ranks_positive_family_first(library, get_families, method):
    marks = {8: "yes", 9: "yes", 0: "no", 1: "no", 16: "no", 17: "no"}
    search_round = Search(library, method, marks).run_round()
    # Fisher vectors encode the shared mixture's residuals, which barely identify the family.
    checked_count = 2 if method == "fisher" else 7
    assert get_families(library, search_round.order[:checked_count]) == ["drone"] * checked_count
    assert set(search_round.order[-4:]) == {0, 1, 16, 17}
    assert len(set(search_round.suggestions) - set(marks)) == 6


@pytest.mark.parametrize("method", ["gp", "kl-gaussian"])
def test_search_accepts_one_example_and_retracted_marks(library, get_families, method):
    search = Search(library, method, {16: "yes"})
    first = search.run_round()
    assert get_families(library, first.order[:8]) == ["hiss"] * 8
    assert not set(search.run_round(dismissed=first.suggestions).suggestions) & set(
        first.suggestions
    )
    search.marks |= {17: "no", 0: "yes"}
    search.run_round()
    search.marks = {16: "yes"}
    assert search.run_round().scores == pytest.approx(first.scores)
    search.marks = dict.fromkeys(range(24), "no")
    assert search.run_round().suggestions == []


def test_skipped_mark_has_less_weight_than_no(library):
    scores = [
        Search(library, marks={0: "yes"} | mark).run_round().scores[9]
        for mark in ({}, {8: "skipped"}, {8: "no"})
    ]
    assert scores[0] > scores[1] > scores[2]


def test_resume_search_matches_moved_files_and_reports_missing_ones(music_copy, tmp_path):
    saved = tmp_path / "search.json"
    save_search(
        Search(index_directory(music_copy), marks={0: "yes", 8: "no", 16: "skipped"}), saved
    )
    (music_copy / "bells/bells0.flac").rename(music_copy / "first.flac")
    (music_copy / "drone/drone0.flac").unlink()
    search, notes = resume_search(index_directory(music_copy), saved)
    marks = {search.library.ids[track]: mark for track, mark in search.marks.items()}
    assert marks == {"first": "yes", "hiss/hiss0": "skipped"}
    assert notes == ["drone/drone0.flac is missing, so its mark is ignored."]


def test_search_command_ranks_saves_resumes_and_writes_playlist(
    music_directory, tmp_path, capsys, write_track
):
    example = write_track(tmp_path / "mine.wav", "bells")
    saved, playlist = tmp_path / "search.json", tmp_path / "out.m3u"
    unlike = music_directory / "hiss/hiss0.flac", "drone/drone0"
    run_cli(
        capsys, "search", music_directory, "--like", example, "--unlike", *unlike, "--save", saved
    )
    options = "--resume", saved, "--top", 8, "--playlist", playlist, "--json"
    status, output, _ = run_cli(capsys, "search", music_directory, *options)
    files = [result["file"] for result in json.loads(output)["results"]]
    assert (status, sorted(files)) == (0, [f"bells/bells{number}.flac" for number in range(8)])
    lines = playlist.read_text(encoding="utf-8").splitlines()
    assert (lines[0], lines[2::2]) == ("#EXTM3U", [str(music_directory / file) for file in files])
    assert "#EXTINF:4,Åse & Co - bells <b>0</b>" in lines


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--like", "nothing.wav"), "nothing.wav: No such file"),
        (("--like", "hiss/hiss0", "--unlike", "hiss/hiss0.flac"), "both liked and unliked"),
        (("--resume", __file__), "not a saved search"),
        (("--playlist", "x.m3u"), "no results to write"),
        (("--study", "new", "--excerpts", 99), "cannot choose 99 excerpts from 24"),
        (("--study", "new", "--template", "emoton"), "emotion"),
        (("--like", "hiss/hiss0", "--playlist", "x.flac"), "must end with .m3u"),
        (("--session", "."), "no session logs"),
    ],
)
def test_search_command_rejects_invalid_options(
    music_directory, tmp_path, capsys, monkeypatch, options, cause
):
    monkeypatch.chdir(tmp_path)
    status, _, errors = run_cli(capsys, "search", music_directory, *options)
    assert (status, cause in errors, list(tmp_path.rglob("*.flac"))) == (2, True, [])


def test_representative_tracks_cover_every_family(library, get_families):
    assert get_families(library, select_representative_tracks(library, 3)) == [
        "bells",
        "drone",
        "hiss",
    ]
    assert set(select_representative_tracks(library, 4, range(8, 16))) <= set(range(8, 16))


def test_find_stationary_start_avoids_silence_and_transitions():
    rng, time = np.random.default_rng(0), np.arange(22_050) / 22_050
    changing = [np.sin(2 * np.pi * frequency * time) for frequency in rng.uniform(200, 5000, 8)]
    signal = np.concatenate([np.zeros(22_050 * 25), *changing, rng.normal(size=22_050 * 10) / 4])
    assert 33 <= find_stationary_start(Audio(signal.astype("f4")[:, None], 22_050), 6) <= 37


def test_write_excerpt_study_writes_valid_study(library, tmp_path):
    study = write_excerpt_study(library, tmp_path, count=5, seconds=2)
    assert validate_study(study).trial_count == 40
    table = read_table(tmp_path / "excerpts.csv")
    for item, source, start in zip(
        *map(table.get_strings, ("item", "source", "start")), strict=True
    ):
        excerpt, rate = soundfile.read(tmp_path / "audio" / f"{item}.flac")
        original = soundfile.read(source, 2 * rate, round(float(start) * rate))[0]
        assert excerpt[rate // 10 : -rate // 10] == pytest.approx(
            original[rate // 10 : -rate // 10]
        )
        assert (excerpt[0], excerpt[-1]) == (0, 0)
    for directory, cause in (
        (tmp_path, "exists already"),
        (library.directory / "x", "never written"),
    ):
        with pytest.raises(EarmarkError, match=cause):
            write_excerpt_study(library, directory, count=5)


def test_write_excerpt_study_downmixes_surround_tracks(tmp_path, write_track):
    mono, rate = soundfile.read(write_track(tmp_path / "music" / "mono.wav", "drone"))
    surround = np.random.default_rng(0).uniform(-0.5, 0.5, (len(mono), 6))
    soundfile.write(tmp_path / "music" / "surround.wav", surround, rate)
    study = write_excerpt_study(
        index_directory(tmp_path / "music"), tmp_path / "study", count=2, seconds=2
    )
    assert validate_study(study).channels == 2


def test_search_command_ranks_unpresented_tracks_by_session(library, tmp_path, capsys):
    preferences = {"arousal": ("drone", "bells", "hiss"), "valence": ("hiss", "drone", "bells")}
    validated_study = validate_study(
        write_excerpt_study(library, tmp_path / "study", count=6, seconds=3)
    )
    runner = open_session(validated_study, tmp_path / "sessions")
    metrics = PlaybackMetrics(response_time=5, play_counts=(1, 1), played_seconds=(2, 2))
    while trial := runner.advance_to_trial():
        genres = [re.search("[a-z]+", stimulus)[0] for stimulus in trial.stimuli]
        ranks = [map(preferences[question].index, genres) for question in trial.joint_questions]
        sliders = [
            0.5 + 0.2 * (b - a) if a != b else 0.49 + trial.number % 2 / 50 for a, b in ranks
        ]
        runner.log_answer(trial.number, sliders, metrics)
    runner.close()
    for question, preference in preferences.items():
        options = "--session", tmp_path / "sessions", "--question", question, "--top", 24, "--json"
        results = json.loads(run_cli(capsys, "search", library.directory, *options)[1])["results"]
        levels = np.array([preference.index(row["file"].partition("/")[0]) for row in results])
        mean_ranks = [np.flatnonzero(levels == level).mean() for level in (2, 1, 0)]
        assert np.diff(mean_ranks).min() > 1
        assert set(levels[:4]) == {2}


def test_search_command_reports_and_ignores_skipped_example(music_copy, capsys):
    (music_copy / "broken.wav").write_text("no audio")
    status, output, _ = run_cli(capsys, "search", music_copy, "--like", "broken.wav", "hiss/hiss0")
    assert (status, output.splitlines()[2][:5], "broken.wav" in output) == (0, "hiss/", True)
