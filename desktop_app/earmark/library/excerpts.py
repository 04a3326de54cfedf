"""Creation of a study from a library: representative tracks, and a stationary excerpt of each."""

import shutil
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pathvalidate import sanitize_filename
lazy from sklearn.cluster import KMeans

from earmark.errors import EarmarkError
from earmark.learning.spaces.retrieval_kernel import compute_normal_scores
from earmark.library.index import Library
from earmark.model.kernels.features import compute_squared_distances
from earmark.progress import Progress
from earmark.sound import files
from earmark.sound.features import frames
from earmark.sound.files import Audio
from earmark.sound.routing import downmix_to_fit
from earmark.storage.tables.table import write_table
from earmark.study.templates.studies import create_study
from earmark.study.validation.loading import STUDY_FILE

MAX_EXCERPTS = 500
MAX_SECONDS = 120
_MAX_SEARCH_SECONDS = 170  # taken from the track's middle; 7.1 audio at 96 kHz still fits in memory
_FRAMES_PER_BLOCK = round(frames.FRAME_RATE)  # one second
_FADE_SECONDS = 0.02
_MAX_CLUSTERED_TRACKS = 20_000


def select_representative_tracks(
    library: Library, count: int, among: Sequence[int] | None = None, *, seconds: float = 0.0
) -> list[int]:
    """Return the index of the track nearest to each of `count` k-means centres.

    Tracks shorter than `seconds` are excluded if enough longer ones remain.
    """
    candidates = np.arange(len(library.tracks)) if among is None else np.array(among, int)
    _, unique_indices = np.unique(library.features[candidates], axis=0, return_index=True)
    candidates = candidates[unique_indices]
    if not 2 <= count <= min(len(candidates), MAX_EXCERPTS):
        raise EarmarkError(
            f"{library.directory}: cannot choose {count} excerpts from {len(candidates)} "
            f"distinct tracks. The count must be 2 to {MAX_EXCERPTS}, with one excerpt per track."
        )
    long_enough = candidates[[library.tracks[track].seconds >= seconds for track in candidates]]
    candidates = long_enough if len(long_enough) >= count else candidates
    features = compute_normal_scores(library.features)[candidates]
    stride = 1 + len(features) // _MAX_CLUSTERED_TRACKS
    kmeans = KMeans(count, n_init=3, random_state=0).fit(features[::stride])
    selected: list[int] = []
    for centre in kmeans.cluster_centers_:
        distances = compute_squared_distances(centre[None], features)[0]
        distances[selected] = np.inf
        selected.append(int(distances.argmin()))
    return sorted(candidates[selected].tolist())


def find_stationary_start(audio: Audio, seconds: float) -> float:
    """Return the start time in seconds of the window with the most stable and typical MFCCs."""
    mfcc = frames.compute_mfcc(frames.normalise_to_mono(audio))
    block_count = len(mfcc) // _FRAMES_PER_BLOCK
    window_length = int(np.ceil(seconds))
    if block_count <= window_length:
        return 0.0
    blocks = mfcc[: block_count * _FRAMES_PER_BLOCK].reshape(block_count, _FRAMES_PER_BLOCK, -1)
    block_means = blocks.mean(axis=1)
    windows = sliding_window_view(block_means, window_length, axis=0)
    # Silence has the lowest variance, so also penalize distance from the median non-silent block.
    level = block_means[:, 0]
    median = np.median(block_means[level >= level.max() - 0.6 * np.ptp(level)], axis=0)
    deviation = ((windows.mean(axis=2) - median) ** 2).sum(axis=1)
    cost = windows.var(axis=2).sum(axis=1) + 0.25 * deviation
    return float(cost.argmin() * _FRAMES_PER_BLOCK / frames.FRAME_RATE)


def write_excerpt_study(
    library: Library,
    directory: Path,
    *,
    count: int = 20,
    seconds: float = 15.0,
    among: Sequence[int] | None = None,
    template: str = "emotion",
    progress: Progress | None = None,
) -> Path:
    """Write the excerpts, `excerpts.csv` with their sources, and a study file; return its path."""
    if not 1 <= seconds <= MAX_SECONDS:
        raise EarmarkError(f"Excerpt seconds must be 1 to {MAX_SECONDS}, got {seconds:g}.")
    if directory.resolve().is_relative_to(library.directory):
        raise EarmarkError(
            f"{directory} is inside the library, which is never written to. Use another path."
        )
    audio_directory, sources_path = directory / "audio", directory / "excerpts.csv"
    if existing := next(
        (p for p in (directory / STUDY_FILE, audio_directory, sources_path) if p.exists()), None
    ):
        raise EarmarkError(f"{existing} exists already. Choose another directory.")
    selected, rows = select_representative_tracks(library, count, among, seconds=seconds), []
    try:
        for number, index in enumerate(selected, 1):
            track = library.tracks[index]
            start, excerpt = _cut_excerpt(library.get_path(index), track.seconds, seconds)
            name = sanitize_filename(f"{number:02} {track.name.encode(errors='replace').decode()}")
            item = name[:50].rstrip(". ")
            files.write_audio(audio_directory / f"{item}.flac", excerpt)
            source = str(library.get_path(index))
            rows.append((item, source, round(start, 6), excerpt.seconds, track.title, track.artist))
            if progress:
                progress(number, count)
        study_path = create_study(template, directory, audio_directory)
    except BaseException:
        shutil.rmtree(audio_directory, ignore_errors=True)  # otherwise a retry would be rejected
        raise
    write_table(sources_path, ["item", "source", "start", "seconds", "title", "artist"], rows)
    return study_path


def _cut_excerpt(path: Path, duration: float, seconds: float) -> tuple[float, Audio]:
    offset = max(duration - _MAX_SEARCH_SECONDS, 0) / 2
    # Downmix, so that one surround track does not make the study require six output channels.
    audio = downmix_to_fit(files.read(path, start=offset, seconds=_MAX_SEARCH_SECONDS), 2)
    start = find_stationary_start(audio, seconds)
    start_frame = round(start * audio.rate)
    end_frame = start_frame + round(seconds * audio.rate)
    excerpt = Audio(audio.samples[start_frame:end_frame], audio.rate)
    samples = files.apply_edge_fades(excerpt, _FADE_SECONDS).samples
    # Lossy files can decode to above full scale, which FLAC cannot represent.
    samples /= max(files.compute_sample_peak(samples), 1.0)
    return offset + start, Audio(samples, audio.rate)
