"""Bayes factors of "responds to the stimuli" against "guesses", for each subject.

Unlike a count of circular triads or errors, this stays valid when pairs were selected adaptively to
be hard.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from earmark.analysis.data.answers import Pairs, Question
from earmark.analysis.statistics.likelihood_terms import build_terms
from earmark.model.arrays import Floats, log_cdf
from earmark.model.group.pooled import fit_pooled
from earmark.model.inference.ep import Cavities, Sites, match_moments
from earmark.model.likelihoods.discrete import Probit
from earmark.progress import Progress, track_progress

DECISIVE_LOG_FACTOR = 12.0
"""A log Bayes factor above which the evidence is decisive, so an approximation suffices."""

SCORE_SDS = np.array([0.25, 0.5, 0.8, 1.2, 1.8])
"""Candidate SDs of an attentive subject's scores, in probit units."""

_MAX_STIMULI = 200
_MAX_ANSWERS = 2_000
_STEP_SIZES = 0.9 ** np.arange(30)  # decreasing, since repeated answers make the sweeps oscillate
_TOLERANCE = 0.1  # posterior SDs
_FOLDS = 6
_MIN_PANEL_SIZE = 3
_SLIDER_LIMIT = 0.01  # positions are clipped to this distance from the ends


@dataclass(frozen=True, eq=False)
class BayesFactors:
    """One subject's log Bayes factors against guessing, for one question."""

    individual: Floats  # with scores independent of the panel's, for each of `SCORE_SDS`
    shared: float  # with scores correlated with the panel's; -inf without a panel
    answer_count: int


def compute_bayes_factors(
    question: Question, progress: Progress, reference_scores: Mapping[str, float] | None = None
) -> dict[int, BayesFactors]:
    """Return the factors by subject code.

    `reference_scores` holds item scores from another panel, to use instead of this panel's.
    """
    question = question.convert_rankings_to_pairs()
    if not len(question.pairs):
        return {}
    subjects = question.split_by_subject()
    if reference_scores:
        panels = dict.fromkeys(
            subjects, np.array([reference_scores.get(i, 0.0) for i in question.items])
        )
    else:
        panels = _fit_held_out_scores(question, list(subjects))
    factors = {}
    for subject, subset in track_progress(list(subjects.items()), progress):
        pairs = subset.pairs.select_rows(~subset.pairs.is_tied & (subset.pairs.count == 1))
        if not len(pairs):
            continue
        panel, approximation = panels.get(subject), None
        if panel is not None and len(question.pairs) > _MAX_ANSWERS:
            approximation = _approximate_decisive_factors(pairs, panel)
        factors[subject] = approximation or _compute_subject_factors(pairs, panel)
    return factors


def fit_panel_scores(question: Question) -> Floats | None:
    """Return pooled comparison scores, or None for ratings or too few subjects."""
    if question.is_rated or len(question.get_subject_codes()) < _MIN_PANEL_SIZE:
        return None
    return fit_pooled(build_terms(question), len(question.items)).mean


def _fit_held_out_scores(question: Question, subjects: list[int]) -> dict[int, Floats]:
    """Return for each subject pooled scores that exclude that subject's answers."""
    scores: dict[int, Floats] = {}
    folds = min(_FOLDS, len(subjects)) if len(question.pairs) < 100_000 else 2
    for fold in range(folds):
        held_out = np.isin(np.arange(len(question.subjects)), subjects[fold::folds])
        if (mean := fit_panel_scores(question.select_subjects(~held_out))) is not None:
            scores |= dict.fromkeys(subjects[fold::folds], mean)
    return scores


def _approximate_decisive_factors(pairs: Pairs, panel: Floats) -> BayesFactors | None:
    """Return likelihood ratios for multiples of the `panel` scores, if these are decisive."""
    margin = np.sign(pairs.second_preference - 0.5) * (panel[pairs.second] - panel[pairs.first])
    scales = SCORE_SDS[:, None] / (math.sqrt(2) * max(float(panel.std()), 1e-9))
    factors = (log_cdf(scales * margin) + math.log(2)).sum(axis=1)
    if factors.max() < DECISIVE_LOG_FACTOR:
        return None
    return BayesFactors(factors, float(factors.max()), len(pairs))


def _compute_subject_factors(pairs: Pairs, panel: Floats | None) -> BayesFactors:
    answer_count, size = len(pairs), max(pairs.first.max(), pairs.second.max()) + 1
    codes = np.column_stack([pairs.first, pairs.second]) + size * pairs.programme[:, None]
    limit = _MAX_ANSWERS if len(np.unique(codes)) <= _MAX_STIMULI else _MAX_STIMULI
    stimuli, index = np.unique_inverse(codes[:limit])
    item, graded = stimuli % size, pairs.is_graded[:limit]
    preference = pairs.second_preference[:limit]
    # An item's scores are correlated across programmes.
    correlation = 0.6 * (item[:, None] == item) + 0.4 * np.eye(len(item))

    covariances = SCORE_SDS[:, None, None] ** 2 * correlation
    if panel is not None:
        # Pooling shrinks the panel's scores, hence the factor 2 on their variance.
        shared = 2 * np.outer(panel[item], panel[item]) + 0.6 * panel.var() * correlation
        covariances = np.concatenate([covariances, [shared]])
    identity = np.eye(len(item))
    design = identity[index[:, 1]] - identity[index[:, 0]]
    factors = _compute_choice_factors(design[~graded], preference[~graded], covariances)
    factors += _compute_slider_factors(design[graded], preference[graded], covariances)
    shared_factor = -math.inf if panel is None else float(factors[-1])
    return BayesFactors(factors[: len(SCORE_SDS)], shared_factor, answer_count)


def _compute_choice_factors(design: Floats, preference: Floats, covariances: Floats) -> Floats:
    """Return the log Bayes factor against a fair coin, for each prior in `covariances`.

    This is expectation propagation for all priors at once, at a quarter of the cost of one by one.
    """
    sites = Sites(*np.zeros((2, len(covariances), len(design))))
    identity, y = np.eye(design.shape[1]), 2 * preference - 1
    mean = np.full_like(sites.shift, np.inf)
    for step_size in _STEP_SIZES:
        system = identity + covariances @ (design.T * sites.precision[:, None] @ design)
        cross_covariance = design @ np.linalg.solve(system, covariances)
        previous_mean, mean = mean, np.matvec(cross_covariance, sites.shift @ design)
        variance = np.maximum(np.vecdot(cross_covariance, design), 1e-12)
        remainder = 1 - variance * sites.precision
        cavity = Cavities((mean - variance * sites.shift) / remainder, variance / remainder)
        tilted = Probit().compute_log_normalizer(y, *cavity)
        if np.all((mean - previous_mean) ** 2 < _TOLERANCE**2 * variance):
            break
        sites = Sites(*(sites + step_size * np.subtract(match_moments(cavity, tilted), sites)))
    # Rasmussen and Williams (2006), equation 3.65, with each site scaled to the likelihood's mass.
    site_terms = cavity.mean * (sites.precision * mean - sites.shift) - np.log(remainder)
    log_determinant: Floats = np.linalg.slogdet(system).logabsdet
    factors: Floats = (tilted.log_density + math.log(2) + site_terms / 2).sum(axis=1)
    return factors - log_determinant / 2


def _compute_slider_factors(design: Floats, position: Floats, covariances: Floats) -> Floats:
    """Return the log Bayes factor against independent noise, for each prior in `covariances`.

    The probit of a position is gain × (score difference + noise of variance 2). The gain has a
    scale-invariant prior, so a timid and a bold use of the slider give the same factor.
    """
    z = ndtri(np.clip(position, _SLIDER_LIMIT, 1 - _SLIDER_LIMIT))
    if not z.any():
        return np.zeros(len(covariances))
    system = np.eye(design.shape[1]) + covariances @ (design.T @ design / 2)
    projection = design.T @ z / math.sqrt(2)
    explained = np.linalg.solve(system, covariances) @ projection @ projection / (z @ z)
    factors: Floats = -np.linalg.slogdet(system).logabsdet / 2 - len(z) / 2 * np.log1p(-explained)
    return factors
