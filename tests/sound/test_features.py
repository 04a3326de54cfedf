from typing import get_args

import librosa.filters
import numpy as np
import pytest
import scipy.fft
import scipy.signal

from earmark.errors import EarmarkError
from earmark.sound.feature_names import FeatureSetName
from earmark.sound.features import compact, extract_features, extraction, frames
from earmark.sound.files import Audio, write_audio
from earmark.study.shipped_cache import list_demo_files
from tests.sound.signals import make_noise, make_sine

parametrize_feature_sets = pytest.mark.parametrize("feature_set", get_args(FeatureSetName))


@pytest.fixture
def write_files(tmp_path):
    def write_sounds(*sounds):
        paths = [tmp_path / f"{index}.wav" for index in range(len(sounds))]
        for path, audio in zip(paths, sounds, strict=True):
            write_audio(path, audio)
        return paths

    return write_sounds


def compute_features(samples):
    groups = compact.compute_default_features(
        frames.normalise_to_mono(Audio(np.float32(samples)[:, None], frames.RATE))
    )
    return {name: value for group in groups.values() for name, value in group.items()}


def test_mfccs_equal_those_from_librosas_filters_and_scipys_transforms(music):
    signal = frames.normalise_to_mono(music)
    spectra = scipy.signal.stft(signal, nperseg=512, boundary=None, padded=False)[2] * 256
    mel_db = 10 * np.log10(librosa.filters.mel(sr=22_050, n_fft=512, n_mels=40) @ abs(spectra) ** 2)
    expected = scipy.fft.dct(np.maximum(mel_db, mel_db.max() - 80), axis=0, norm="ortho")[:13].T
    np.testing.assert_allclose(frames.compute_mfcc(signal), expected, atol=0.01)


@parametrize_feature_sets
def test_features_are_invariant_to_level_and_polarity(write_files, music, feature_set):
    left = music.samples[:, :1]
    sounds = [left, left / 512, np.hstack([left, -left])]
    values = extract_features(
        write_files(*(Audio(samples, 48_000) for samples in sounds)), feature_set
    ).values
    np.testing.assert_allclose(values[1:], values[[0, 0]], rtol=1e-3, atol=1e-3)


@parametrize_feature_sets
def test_features_are_finite_for_degenerate_files(write_files, feature_set):
    padded_noise = Audio(np.pad(make_noise(0.05).samples, ((48_000, 48_000), (0, 0))), 48_000)
    constant = Audio(np.full((9000, 1), 0.5, np.float32), 8000)
    sounds = [
        make_noise(1 / 48_000),
        make_noise(0.02),
        make_noise(1, peak=0),
        padded_noise,
        constant,
        make_sine(440, 1, 8),
    ]
    features = extract_features(write_files(*sounds), feature_set)
    assert features.values.shape == (6, len(set(features.names)))
    assert np.isfinite(features.values).all()
    columns = [index for group in features.groups.values() for index in group]
    assert columns == list(range(len(features.names)))
    for weights, means, variances in features.mixtures or []:
        assert weights.sum() == pytest.approx(1)
        assert np.isfinite(means).all()
        assert (variances > 0).all()


@pytest.mark.parametrize(
    ("feature_set", "columns", "components"),
    [("mfcc_mixture", 52, 2), ("frame_statistics", 78, None), ("spectral_mixture", 68, 3)],
)
def test_published_sets_have_their_sizes_and_are_cached(
    feature_set, columns, components, monkeypatch
):
    paths = list_demo_files()[-3:]
    first = extract_features(paths, feature_set)
    assert first.values.shape == (3, columns)
    assert (first.mixtures and len(first.mixtures[0].weights)) == components
    monkeypatch.setattr(extraction, "measure_within_budget", None)
    monkeypatch.setattr(extraction, "fit_mixtures", None)
    second = extract_features(paths, feature_set)
    np.testing.assert_equal((second.values, second.mixtures), (first.values, first.mixtures))


def test_mixtures_separate_speech_from_music():
    music, first, second = (
        weights @ means
        for weights, means, _ in extract_features(list_demo_files()[-3:], "mfcc_mixture").mixtures
    )
    assert np.linalg.norm(first - second) < np.linalg.norm(first - music) / 2


@pytest.mark.parametrize("bpm", [90, 120, 150])
def test_rhythm_features_match_a_metronome(bpm):
    noise = np.random.default_rng(0).normal(size=8 * frames.RATE)
    since_beat = np.arange(len(noise)) / frames.RATE % (60 / bpm)
    features = compute_features(noise * np.exp(-since_beat * 30))
    assert features["tempo"] == pytest.approx(bpm, rel=0.02)
    assert features["onset_rate"] == pytest.approx(bpm / 60, abs=0.2)
    assert features["pulse_clarity"] > 0.7 > 0.3 > compute_features(noise)["pulse_clarity"]


@pytest.mark.parametrize("root", [196, 262, 330])
def test_major_and_minor_chords_differ_in_majorness(root):
    def compute_chord_features(third):
        pitches = root * 2 ** (np.array([0, third, 7]) / 12)
        return compute_features(
            sum(make_sine(p, 2, rate=frames.RATE).samples[:, 0] for p in pitches)
        )

    assert compute_chord_features(4)["majorness"] > 0 > compute_chord_features(3)["majorness"]


def test_extract_features_reports_every_unreadable_file(tmp_path):
    with pytest.raises(EarmarkError, match=r"a\.wav.*\n.*b\.wav"):
        extract_features([tmp_path / "a.wav", *list_demo_files()[:1], tmp_path / "b.wav"])
