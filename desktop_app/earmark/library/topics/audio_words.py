"""Audio words: vector quantization of each beat's timbre, chroma, level, tempo and flux."""

import warnings
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array, csr_array, hstack
lazy from sklearn.cluster import KMeans
lazy from sklearn.exceptions import ConvergenceWarning

from earmark.library.topics.beats import track_beats
from earmark.sound.features import frames
from earmark.sound.files import Samples

_TEMPO = slice(25, 26)
# Each codebook's feature columns and maximum size.
_CODEBOOKS = (
    (slice(0, 12), 1024),  # timbre
    (slice(12, 24), 1024),  # chroma
    (slice(24, 25), 32),  # level
    (_TEMPO, 32),
    (slice(26, 30), 32),  # flux, which separates percussive from sustained sounds
)
_POINTS_PER_CENTRE = 80  # limits the codebook size, so that words recur in a small library
_MIN_CENTRES = 6
_TRAINING_PROPORTION = 0.05
_CHROMA_SIZE, _CHROMA_HOP = 4096, 1024


def extract_beat_features(signal: Samples) -> Samples:
    """Return shape (beats, 30): 12 MFCCs, 12 chroma, level, log tempo and spectral flux in 4 bands.

    Chroma is rotated to start at the strongest pitch class, which makes it invariant to key.
    """
    power = frames.compute_power_spectrogram(signal)
    mel_db = frames.compute_log_mel(power)
    differences = np.diff(mel_db, axis=0, prepend=mel_db[:1])
    onsets = np.maximum(differences, 0).mean(axis=1)
    beats = track_beats(onsets.astype(float))
    if len(beats) < 2:
        beats = np.array([0, len(power) - 1])
    lengths = np.diff(beats)[:, None].astype(np.float32)

    def average_per_beat(values: Samples) -> Samples:
        return np.asarray(np.add.reduceat(values, beats)[:-1] / lengths, np.float32)

    centred = np.pad(signal, _CHROMA_SIZE // 2)
    pitches = frames.compute_chroma(
        frames.compute_power_spectrogram(centred, _CHROMA_SIZE, _CHROMA_HOP)
    )
    chroma = average_per_beat(pitches[np.arange(len(power)) * frames.HOP // _CHROMA_HOP])
    chroma = np.roll(chroma, -int(chroma.sum(axis=0).argmax()), axis=1)
    columns = [
        average_per_beat(frames.compute_cepstrum(mel_db, 13)[:, 1:]),
        chroma / (chroma.max(axis=1, keepdims=True) + 1e-9),
        frames.convert_power_to_db(average_per_beat(power.sum(axis=1, keepdims=True))),
        np.log2(60 * frames.FRAME_RATE / lengths),
        average_per_beat(
            np.abs(differences).reshape(len(differences), 4, -1).mean(axis=2, dtype=np.float32)
        ),
    ]
    return np.hstack(columns, dtype=np.float32)


def count_audio_words(tracks: Sequence[Samples], seed: int = 0) -> csr_array:
    """Return counts of shape (tracks, words), with codebooks fitted to a sample of the tracks."""
    lengths = np.array([len(beats) for beats in tracks])
    shuffled = np.random.default_rng(seed).permutation(len(tracks))
    max_codebook_size = max(size for _, size in _CODEBOOKS)
    training_size = max(
        _TRAINING_PROPORTION * lengths.sum(), _POINTS_PER_CENTRE * max_codebook_size
    )
    sample = shuffled[: np.searchsorted(np.cumsum(lengths[shuffled]), training_size) + 1]
    is_sampled = np.isin(np.arange(len(tracks)), sample)

    blocks = []
    for columns, max_size in _CODEBOOKS:
        rows = [beats[:, columns] for beats in tracks]
        if columns == _TEMPO:  # once per track: repeated per beat, it would dominate the counts
            rows = [np.median(tempo, axis=0, keepdims=True) for tempo in rows]
        track_indices = np.repeat(np.arange(len(rows), dtype=np.int32), list(map(len, rows)))
        points = np.vstack(rows)
        points /= points.std(axis=0) + 1e-6
        training = points[is_sampled[track_indices]]
        size = int(np.clip(len(training) // _POINTS_PER_CENTRE, _MIN_CENTRES, max_size))
        size = min(size, len(training))
        words = _quantize_points(points, training, size, seed)
        blocks.append(
            coo_array((np.ones_like(words), (track_indices, words)), (len(rows), size)).tocsr()
        )
    return hstack(blocks, format="csr")


def _quantize_points(points: Samples, training: Samples, size: int, seed: int) -> NDArray[np.int32]:
    # Tempo has few distinct values, which harmlessly leaves some centres unused.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        codebook = KMeans(size, max_iter=30, random_state=seed).fit(training)
    nearest: NDArray[np.int32] = codebook.predict(points)
    return nearest
