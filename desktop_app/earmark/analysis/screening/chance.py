"""The decision on whether a subject is guessing.

Similar stimuli yield little evidence from any subject. The other subjects' answers therefore
estimate how much the stimuli differ, and a subject is flagged only on evidence for guessing against
being as sensitive as they are.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from statistics import median

import numpy as np
from scipy.special import log_softmax

from earmark.analysis.data.dataset import Dataset
from earmark.analysis.screening.guessing import SCORE_SDS, compute_bayes_factors
from earmark.model.arrays import Floats
from earmark.progress import Progress

_MIN_ANSWERS = 10
_PRIOR_GUESSER_RATE = 0.15
_SENSITIVITY_LOG_SD = 0.3  # between the attentive subjects of one panel
_SENSITIVITY_LOG_WEIGHTS = log_softmax(
    -0.5 * (np.log(SCORE_SDS / SCORE_SDS[:, None]) / _SENSITIVITY_LOG_SD) ** 2, axis=1
)
_MIN_SHARED_LOG_FACTOR = 1.0
_PASS_LOG_FACTOR = math.log(10)

_FLAG_LOG_FACTORS = {4.5: -math.log(10), 8.0: -math.log(3)}
"""By the median subject's log Bayes factor m, interpolated. An attentive subject's is roughly
N(m, 2m), so false flags are most likely where m is small, and the limit is strictest there."""

_INTERIM_FLAG_LOG_FACTOR = -math.log(30)
"""For repeated tests. By Ville's inequality, at most 1 in 30 attentive subjects ever reach it."""


@dataclass(frozen=True, kw_only=True)
class PanelEvidence:
    """A panel's evidence, with mappings keyed by question name."""

    # Of the panel's typical score SD: first zero, then each of `SCORE_SDS`.
    log_likelihoods: Mapping[str, Floats]
    scores: Mapping[str, Mapping[str, float]] = field(default_factory=dict)  # by item


@dataclass(frozen=True)
class GuessingTest:
    evidence: float  # the log Bayes factor against guessing, summed over questions
    answer_count: int
    is_guessing: bool

    @property
    def is_attentive(self) -> bool:
        return self.evidence > _PASS_LOG_FACTOR


def run_guessing_tests(
    dataset: Dataset, progress: Progress, reference: PanelEvidence | None, *, is_interim: bool
) -> tuple[dict[int, GuessingTest], PanelEvidence | None]:
    """Test each subject against `reference`, or else the other subjects; also return the panel."""
    log_likelihoods: dict[str, Floats] = {}
    evidence: dict[int, float] = defaultdict(float)
    individual_evidence: dict[int, float] = defaultdict(float)
    answer_counts: Counter[int] = Counter()
    for question in dataset.questions:
        by_subject = compute_bayes_factors(
            question, progress, reference.scores.get(question.name) if reference else None
        )
        by_panel_sd = {s: _average_over_sensitivity(f.individual) for s, f in by_subject.items()}
        contributions = {s: _compute_mixture_likelihood(f) for s, f in by_panel_sd.items()}
        total = sum(contributions.values(), np.zeros(len(SCORE_SDS) + 1))
        if len(by_subject) > 1:
            log_likelihoods[question.name] = total
        for subject, factors in by_subject.items():
            others = total - contributions[subject]
            if reference:
                others = reference.log_likelihoods.get(question.name, others)
            individual = float(np.logaddexp.reduce(by_panel_sd[subject] + log_softmax(others)))
            # Agreement with the panel counts for a subject; disagreement never counts against one.
            is_shared = factors.shared > max(individual, _MIN_SHARED_LOG_FACTOR)
            evidence[subject] += factors.shared if is_shared else individual
            individual_evidence[subject] += individual
            answer_counts[subject] += factors.answer_count
    panel = reference
    if log_likelihoods and not reference:
        panel = PanelEvidence(log_likelihoods=log_likelihoods)
    limit = -math.inf
    if panel and is_interim:
        limit = _INTERIM_FLAG_LOG_FACTOR
    elif panel and evidence:
        typical = median(individual_evidence.values())
        limit = float(np.interp(typical, [*_FLAG_LOG_FACTORS], [*_FLAG_LOG_FACTORS.values()]))
    tests = {
        subject: GuessingTest(
            evidence[subject], count, count >= _MIN_ANSWERS and evidence[subject] < limit
        )
        for subject, count in answer_counts.items()
    }
    return tests, panel


def _average_over_sensitivity(factors: Floats) -> Floats:
    """Convert log factors by the subject's score SD to those by the panel's, from zero."""
    return np.concatenate([[0], np.logaddexp.reduce(factors + _SENSITIVITY_LOG_WEIGHTS, axis=1)])


def _compute_mixture_likelihood(factors: Floats) -> Floats:
    """Return the log likelihood of each panel SD, for one subject who may be guessing."""
    log_likelihood: Floats = np.logaddexp(
        factors + np.log(1 - _PRIOR_GUESSER_RATE), np.log(_PRIOR_GUESSER_RATE)
    )
    return log_likelihood
