import shutil

import numpy as np
import pytest
import soundfile

from earmark.errors import EarmarkError
from earmark.library import index
from earmark.library.index import index_directory
from earmark.library.preview import load_preview
from earmark.library.track_features import extract_track_features, read_analysis_signal
from earmark.sound.files import Audio
from earmark.sound.loudness import measure_loudness


@pytest.fixture
def decoded_names(monkeypatch, tmp_path):
    """The names of the files that get decoded, starting from an empty cache."""
    monkeypatch.setenv("EARMARK_CACHE", str(tmp_path / "cache"))
    names = []
    monkeypatch.setattr(
        index,
        "read_analysis_signal",
        lambda path: (names.append(path.name), read_analysis_signal(path))[1],
    )
    return names


def get_modification_times(directory):
    return {path: path.stat().st_mtime_ns for path in directory.rglob("*")}


def test_index_directory_reads_tags_and_durations(library):
    tagged, untagged = library.tracks[0], library.tracks[7]
    assert (tagged.name, tagged.artist, tagged.genre) == ("bells <b>0</b>", "Åse & Co", "bells")
    assert (untagged.name, untagged.artist, untagged.seconds, library.ids[7]) == (
        "bells7",
        "",
        4,
        "bells/bells7",
    )
    assert library.features.shape == (24, 39)


def test_index_directory_decodes_only_changed_files_and_writes_nothing(
    music_copy, decoded_names, write_track
):
    before = get_modification_times(music_copy)
    first = index_directory(music_copy)
    assert (len(decoded_names), get_modification_times(music_copy)) == (24, before)
    decoded_names.clear()
    (music_copy / "hiss/hiss0.flac").rename(music_copy / "moved.flac")
    (music_copy / "hiss/hiss1.flac").unlink()
    write_track(music_copy / "bells/bells0.flac", "drone")
    second = index_directory(music_copy)
    assert (decoded_names, len(second.tracks)) == (["bells0.flac"], 23)
    rows = [
        dict(zip(library.ids, library.features.tolist(), strict=True))
        for library in (first, second)
    ]
    assert rows[1]["moved"] == rows[0]["hiss/hiss0"]
    assert rows[1]["bells/bells0"] != rows[0]["bells/bells0"]
    assert index_directory(music_copy).tracks == second.tracks


def test_index_directory_resumes_after_interrupt(music_copy, decoded_names):
    def raise_interrupt(done, total):
        if done == 10:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        index_directory(music_copy, raise_interrupt)
    assert len(index_directory(music_copy).tracks) == 24
    assert len(decoded_names) == 24


def test_index_directory_lists_and_skips_invalid_files(tmp_path, write_track):
    write_track(tmp_path / "song.wav", "drone")
    write_track(tmp_path / "song.flac", "hiss")
    write_track(tmp_path / "blip.wav", "bells", seconds=0.1)
    soundfile.write(tmp_path / "quiet.wav", np.zeros(30_000), 22_050)
    (tmp_path / "text.wav").write_text("not audio at all")
    (tmp_path / "apple.m4a").write_bytes(b"\0\0\0\x20ftypM4A ")
    (tmp_path / "link.wav").symlink_to(tmp_path / "nowhere")
    library = index_directory(tmp_path)
    assert library.ids == ["song.flac", "song.wav"]
    causes = ("cannot be decoded", "minimum, 0.5 s", "No such file", "silent", "cannot be decoded")
    assert all(cause in message for cause, message in zip(causes, library.skipped, strict=True))


def test_index_directory_rejects_empty_missing_or_oversized_directory(
    tmp_path, music_directory, monkeypatch
):
    monkeypatch.setattr(index, "MAX_TRACKS", 10)
    for directory, cause in (
        (tmp_path, "no audio"),
        (tmp_path / "x", "not a directory"),
        (music_directory, "over 10"),
    ):
        with pytest.raises(EarmarkError, match=cause):
            index_directory(directory)


def test_track_features_are_level_invariant_and_sample_long_tracks(tmp_path, write_track):
    path = write_track(tmp_path / "long.wav", "hiss", seconds=70)
    signal, seconds = read_analysis_signal(path)
    assert (len(signal), seconds) == (30 * 22_050, 70)
    samples, rate = soundfile.read(path)
    soundfile.write(tmp_path / "soft.wav", np.column_stack([samples] * 2) / 30, rate, "FLOAT")
    assert extract_track_features(read_analysis_signal(tmp_path / "soft.wav")[0]) == pytest.approx(
        extract_track_features(signal), abs=1e-2
    )


def test_include_files_deduplicates_copies_and_appends_external_files(
    library, tmp_path, write_track
):
    copy = shutil.copy(library.get_path(3), tmp_path / "copy.flac")
    external = write_track(tmp_path / "new.wav", "hiss")
    extended, indices = library.include_files([copy, external, external])
    assert (indices, extended.get_path(24), len(extended.features)) == ([3, 24, 24], external, 25)


@pytest.mark.parametrize("channels", [1, 2, 6])
def test_load_preview_normalizes_loudness(tmp_path, channels):
    noise = np.random.default_rng(0).uniform(-1, 1, (48_000, channels))
    soundfile.write(tmp_path / "loud.wav", noise, 48_000)
    audio, gain_db = load_preview(tmp_path / "loud.wav", 48_000, 2)
    played = np.tile(audio.samples, 2 // audio.channel_count) * 10 ** (gain_db / 20)
    assert measure_loudness(Audio(played, 48_000)) == pytest.approx(-23, abs=0.1)
