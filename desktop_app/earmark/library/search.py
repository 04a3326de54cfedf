"""Relevance-feedback search: marked tracks rank the library and select the next tracks to mark."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

import numpy as np

from earmark import Items, Learner
from earmark.errors import EarmarkError
from earmark.library.feature_sets import FEATURE_SETS
from earmark.library.index import Library
from earmark.library.methods import SearchMethod
from earmark.library.svm import SvmRanker
from earmark.library.track_features import read_analysis_signal
from earmark.model.arrays import Floats, Ints
from earmark.progress import Progress
from earmark.sound.cache import Arrays
from earmark.sound.features.frames import compute_mfcc

Mark = Literal["yes", "no", "skipped"]

MAX_SVM_TRACKS = 5000
_LABELS: dict[Mark, float] = {"yes": 1.0, "no": -1.0, "skipped": -0.3}


class Ranker(Protocol):
    def fit_scores(self, labels: Mapping[int, float]) -> Floats:
        """Return one score per track. A label's sign is its class, its magnitude its weight."""

    def suggest_tracks(self, count: int, among: Ints) -> list[int]:
        """Return up to `count` tracks to label next from `among`, which are all unlabelled."""


class GpRanker:
    """A Gaussian-process ranker: a `Learner` whose answers are synchronized with the labels."""

    def __init__(self, features: Floats, seed: int = 0) -> None:
        self._track_count = len(features)
        items = Items(range(self._track_count), features)
        self._learner = Learner(items, answer="label", goal="retrieve", seed=seed)
        self._handles: dict[tuple[int, float], int] = {}

    def fit_scores(self, labels: Mapping[int, float]) -> Floats:
        for label in self._handles.keys() - labels.items():
            self._learner.retract(self._handles.pop(label))
        for track, value in labels.items():
            if (track, value) not in self._handles:
                handle = self._learner.tell([track], [value > 0], weight=abs(value))
                self._handles[track, value] = handle
        return self._learner.scores().mean

    def suggest_tracks(self, count: int, among: Ints) -> list[int]:
        if not (count := min(count, len(among))):
            return []
        # The learner excludes labelled tracks itself, which is faster than passing `among`.
        is_restricted = len(among) + len(self._handles) < self._track_count
        return list(self._learner.ask(count, among=among.tolist() if is_restricted else None))


@dataclass(frozen=True, eq=False)
class SearchRound:
    scores: Floats
    order: Ints  # all tracks: marked yes, then unmarked by descending score, then the rest
    suggestions: list[int]


class Search:
    """`marks` may be changed at any time. `run_round` may run on one worker thread at a time."""

    def __init__(
        self,
        library: Library,
        method: SearchMethod = "gp",
        marks: Mapping[int, Mark] | None = None,
        progress: Progress | None = None,
    ) -> None:
        self.library, self.method = library, method
        self.marks: dict[int, Mark] = dict(marks or {})
        self._ranker = _create_ranker(library, method, progress)

    def run_round(
        self, suggestion_count: int = 6, *, dismissed: Collection[int] = ()
    ) -> SearchRound:
        """Rank the library and suggest unmarked tracks, avoiding `dismissed` if enough remain."""
        marks = self.marks.copy()
        scores = self._ranker.fit_scores({track: _LABELS[mark] for track, mark in marks.items()})
        is_candidate = np.ones(len(scores), bool)
        is_candidate[list(marks)] = False
        if is_candidate.sum() - is_candidate[list(dismissed)].sum() >= suggestion_count:
            is_candidate[list(dismissed)] = False
        suggested = self._ranker.suggest_tracks(suggestion_count, np.flatnonzero(is_candidate))
        return SearchRound(scores, rank_tracks(scores, marks), suggested)


def rank_tracks(scores: Floats, marks: Mapping[int, Mark]) -> Ints:
    keys = -scores
    keys[list(marks)] -= [_LABELS[mark] * 4 * (np.ptp(scores) + 1) for mark in marks.values()]
    return np.argsort(keys)


def _create_ranker(library: Library, method: SearchMethod, progress: Progress | None) -> Ranker:
    if method == "gp":
        return GpRanker(library.features.astype(float))
    if len(library.tracks) > MAX_SVM_TRACKS:
        raise EarmarkError(
            f"{library.directory}: the SVM methods hold every track's frames in memory, and "
            f"support at most {MAX_SVM_TRACKS:,} tracks. Use the default method, gp."
        )
    return SvmRanker(FEATURE_SETS[method](load_mfcc_frames(library, progress)), len(library.tracks))


def load_mfcc_frames(library: Library, progress: Progress | None = None) -> list[Floats]:
    def extract_frames(path: Path) -> Arrays:
        return {"frames": compute_mfcc(read_analysis_signal(path)[0])}

    return [
        arrays["frames"]
        for arrays in library.map_tracks("library-frames-2", extract_frames, progress)
    ]
