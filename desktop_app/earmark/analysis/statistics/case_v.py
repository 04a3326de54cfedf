"""The goodness of fit of Thurstone's Case V model to the pooled choices."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtrc, ndtri, xlogy

from earmark.analysis.data.answers import Pairs, Question
from earmark.analysis.data.columns import group_rows
from earmark.analysis.statistics.design import cross_codes
from earmark.analysis.statistics.likelihood_terms import build_terms
from earmark.model.arrays import Floats, Ints, cdf
from earmark.model.group.pooled import fit_pooled

_MAX_ITEMS, _MAX_PROGRAMMES = 100, 200
_MIN_ANSWERS_PER_PAIR = 5  # on average, for the chi-square approximation
_UNIFORMITY_ALPHA = 0.01
_MAX_SAMPLED_UNITS = 300  # each one subject on one programme


@dataclass(frozen=True)
class CaseVFit:
    """The likelihood-ratio test against a free probability for each pair on each programme."""

    deviance: float
    degrees_of_freedom: int
    p: float
    rms_residual: float  # between observed and fitted proportions


def run_case_v_test(question: Question) -> CaseVFit | None:
    """Return None unless pairs were answered often, and not chosen adaptively.

    Adaptive trials give each subject the pairs that are close for them, so their pooled proportions
    would depart from the model even if every subject followed it.
    """
    pairs, size = question.pairs, len(question.items)
    pairs = pairs.select_rows(pairs.second_preference != 0.5)
    programmes = np.unique(pairs.programme)
    if size > _MAX_ITEMS or not 0 < len(programmes) <= _MAX_PROGRAMMES:
        return None
    wins = np.zeros((len(question.programmes), size, size))
    winner, loser = np.where(
        pairs.second_preference > 0.5, [pairs.second, pairs.first], [pairs.first, pairs.second]
    )
    np.add.at(wins, (pairs.programme, winner, loser), pairs.count)
    totals = wins + wins.swapaxes(1, 2)
    counts = [upper[upper > 0] for upper in np.triu(totals[programmes])]
    pair_count = sum(map(len, counts))
    if pairs.count.sum() < _MIN_ANSWERS_PER_PAIR * pair_count:
        return None
    is_panel = len(question.get_subject_codes()) > 1
    if is_panel and (not _is_uniform(counts) or _favours_close_pairs(pairs, winner, loser)):
        return None
    laplacians = totals.sum(axis=2)[..., None] * np.eye(size) - totals
    dof = pair_count - int(np.linalg.matrix_rank(laplacians).sum())
    if dof < 1:
        return None
    is_used = totals[programmes] > 0
    observed, total = wins[programmes][is_used], totals[programmes][is_used]
    fitted = np.array([_fit_probabilities(wins[code]) for code in programmes])[is_used]
    deviance = max(2 * float(xlogy(observed, observed / (total * fitted)).sum()), 0)
    rms_residual = float(np.sqrt(np.mean((observed / total - fitted) ** 2)))
    return CaseVFit(deviance, dof, float(chdtrc(dof, deviance)), rms_residual)


def _is_uniform(counts: list[Floats]) -> bool:
    """Run Pearson's test that, within each programme, all pairs were equally probable."""
    statistic = sum(len(count) * count.var() / count.mean() for count in counts)
    dof = max(sum(len(count) - 1 for count in counts), 1)
    return bool(chdtrc(dof, statistic) > _UNIFORMITY_ALPHA)


def _favours_close_pairs(pairs: Pairs, winner: Ints, loser: Ints) -> bool:
    """Test whether subjects got more of the pairs whose items have similar win rates for them."""
    covariances = []
    for rows in group_rows(cross_codes(pairs.subject, pairs.programme))[:_MAX_SAMPLED_UNITS]:
        items, indices = np.unique_inverse([winner[rows], loser[rows]])
        wins = np.zeros((len(items), len(items)))
        np.add.at(wins, tuple(indices), pairs.count[rows])
        totals, (first, second) = wins + wins.T, np.triu_indices(len(items), 1)
        rates, counts = wins.sum(axis=1) / totals.sum(axis=1), totals[first, second]
        covariances.append((counts - counts.mean()) @ np.abs(rates[first] - rates[second]))
    return bool(sum(covariances) < ndtri(_UNIFORMITY_ALPHA) * np.linalg.norm(covariances) - 1e-9)


def _fit_probabilities(wins: Floats) -> Floats:
    """Return the maximum-likelihood probability that each row's item beats each column's."""
    winner, loser = np.nonzero(wins)
    pairs = replace(Pairs.from_choices(winner, loser, 0), count=wins[winner, loser])
    question = Question(name="", items=tuple(map(str, range(len(wins)))), pairs=pairs)
    scores = fit_pooled(build_terms(question), len(wins), flat=True).mean
    return np.maximum(cdf((scores[:, None] - scores) / np.sqrt(2)), 1e-300)
