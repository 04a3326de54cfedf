"""The post-screening of ITU-R BS.1534-3."""

from collections.abc import Collection, Iterator

import numpy as np

from earmark.analysis.data.answers import MUSHRA_SCALE, Question, Ratings
from earmark.model.arrays import Bools, Ints
from earmark.storage.name_matching import normalize_name

_MID_ANCHORS = {"anchor70", "anchor_70", "anchor 7 khz", "mid anchor", "mid_anchor"}
_RATING_THRESHOLD = 90
_MAX_FAILURE_RATE = 0.15
_MAX_HIGH_ANCHOR_RATE = 0.25


def iter_mushra_exclusions(question: Question) -> Iterator[tuple[int, str, str]]:
    """Yield each subject whom a rule excludes, the rule's name and the reason."""
    if question.scale != MUSHRA_SCALE:
        return
    reference = _select_ratings(question, {normalize_name(question.reference)})
    for subject, failure_count, trials in _iter_failing_subjects(
        reference.subject, reference.value < _RATING_THRESHOLD
    ):
        yield (
            subject,
            "reference",
            f"rated the hidden reference below 90 in {failure_count} of {trials} trials",
        )
    anchor = _select_ratings(question, _MID_ANCHORS)
    is_high = anchor.value > _RATING_THRESHOLD
    # Exempt programmes on which many rate the anchor high: they have little energy above 7 kHz.
    allowed = np.maximum(_MAX_HIGH_ANCHOR_RATE * np.bincount(anchor.programme), 1)
    is_informative = (np.bincount(anchor.programme, is_high) <= allowed)[anchor.programme]
    for subject, failure_count, trials in _iter_failing_subjects(
        anchor.subject, is_high & is_informative
    ):
        yield (
            subject,
            "anchor",
            f"rated the 7 kHz anchor above 90 in {failure_count} of {trials} trials",
        )


def list_reference_raters(question: Question) -> list[int]:
    """Return the codes of the subjects to whom the hidden-reference rule applies."""
    if question.scale != MUSHRA_SCALE:
        return []
    reference = _select_ratings(question, {normalize_name(question.reference)})
    subjects: list[int] = np.unique(reference.subject).tolist()
    return subjects


def has_mid_anchor(question: Question) -> bool:
    return question.scale == MUSHRA_SCALE and len(_select_ratings(question, _MID_ANCHORS)) > 0


def _select_ratings(question: Question, names: Collection[str]) -> Ratings:
    is_selected = np.array([normalize_name(item) in names for item in question.items])
    return question.ratings.select_rows(is_selected[question.ratings.item])


def _iter_failing_subjects(subject: Ints, failed: Bools) -> Iterator[tuple[int, int, int]]:
    trials, failure_counts = np.bincount(subject), np.bincount(subject, failed)
    for code in np.flatnonzero(failure_counts > _MAX_FAILURE_RATE * trials):
        yield int(code), int(failure_counts[code]), int(trials[code])
