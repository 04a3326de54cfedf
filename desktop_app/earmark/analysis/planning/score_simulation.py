"""Precision and power of a step whose trials are selected to score items."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri, softmax

from earmark import Items, Learner
from earmark.analysis.planning.power import PowerCurve, compute_t_test_power
from earmark.analysis.planning.step_simulation import StepSimulator, build_trial_tables
from earmark.analysis.reading.source import build_dataset_from_export_rows
from earmark.analysis.settings import FitSettings
from earmark.analysis.statistics.agreement import compute_kendall_tau
from earmark.analysis.statistics.estimate import Estimate
from earmark.analysis.statistics.group import fit_scores
from earmark.learning.panel import pool
from earmark.model.arrays import Floats, compute_difference_variances
from earmark.session.simulation.subject import SCORE_SD, SimulatedSubject
from earmark.session.trial import Answer
from earmark.storage.tables.table import normalize_text
from earmark.study.steps.base.adaptive import LearningStep
from earmark.study.validation.validated_study import ValidatedStudy

_QUANTILE_COUNT = 20
_HALF_NORMAL_QUANTILES = ndtri(0.5 + (np.arange(_QUANTILE_COUNT) + 0.5) / (2 * _QUANTILE_COUNT))
_BANDWIDTH = 0.35  # relative to the SD of the differences between items


@dataclass(frozen=True, eq=False)
class SimulatedScores:
    """One listener's answers, and scores that are in the order of the items' names in `truth`."""

    truth: dict[str, dict[str, float]]  # by question and item
    estimates: dict[int, Floats]  # of the first question by trial count, from the answers alone
    answers: list[Answer]


class _ErrorSummary(NamedTuple):
    """Each SD is a standard error times the root of the subject count."""

    score_sd: float
    difference_sd: float
    spread: float  # the SD of the true differences between items
    extra_dof: float  # beyond the subject count minus 1
    pair_count: int


def simulate_scores(
    validated_study: ValidatedStudy,
    index: int,
    step: LearningStep,
    subjects: Sequence[SimulatedSubject],
    trial_counts: Sequence[int],
) -> list[SimulatedScores]:
    """Simulate `subjects` in order; each has a panel prior from the earlier ones.

    They answer at least the planned trials, and get individual scores at each of `trial_counts`.
    """
    runs, summaries = [], defaultdict[str, list[Any]](list)
    for subject in subjects:
        panels = {question: pool(earlier) for question, earlier in summaries.items()}
        simulator = StepSimulator(validated_study, index, subject, panels)
        logic = simulator.create_logic(step)
        answers = list(simulator.iter_answers(logic))
        for question, block in logic.blocks.items() if len(subjects) > 1 else ():
            summaries[question].append(block.learner.summary())
        # A second block continues the first, whose check trials are then placed as planned.
        if not step.trial_list and (extra_count := max(trial_counts, default=0) - step.trials) > 0:
            extension = step.model_copy(update={"trials": extra_count, "share_model": True})
            answers += simulator.iter_answers(simulator.create_logic(extension))
        runs.append(_estimate_individual_scores(simulator, step, subject, answers, trial_counts))
    return runs


def _estimate_individual_scores(
    simulator: StepSimulator,
    step: LearningStep,
    subject: SimulatedSubject,
    answers: list[Answer],
    trial_counts: Sequence[int],
) -> SimulatedScores:
    resources, question = simulator.context.resources, next(iter(step.questions))
    by_name = defaultdict(list)
    for stimulus in resources.stimuli:
        by_name[stimulus.name].append(stimulus)
    truth = {
        question: {
            name: fmean(subject.get_true_score(question, stimulus) for stimulus in stimuli)
            for name, stimuli in by_name.items()
        }
        for question in step.questions
    }
    learner, estimates = Learner(Items(list(by_name)), **step.get_answer_options()), {}
    for start, end in pairwise([0, *trial_counts]):
        for answer in (part for a in answers[start:end] for part in a.split_by_question()):
            if answer.trial.question == question and not answer.trial.is_null_pair:
                learner.tell([resources.by_id[i].name for i in answer.trial.stimuli], answer.value)
        estimates[end] = learner.scores().mean
    return SimulatedScores(truth, estimates, answers)


def compute_individual_accuracy(
    panel: Sequence[SimulatedScores], trial_count: int
) -> tuple[float, float]:
    """Return the mean tau and the median RMS error of the individual scores."""
    truths = ([*next(iter(run.truth.values())).values()] for run in panel)
    pairs = [np.array([r.estimates[trial_count], t]) for r, t in zip(panel, truths, strict=True)]
    tau = np.mean([compute_kendall_tau(pair, min_pairs=1)[0, 1] for pair in pairs])
    return float(tau), float(np.median([np.std(pair[0] - pair[1]) for pair in pairs]))


def fit_panel(
    validated_study: ValidatedStudy, index: int, panel: Sequence[SimulatedScores], trial_count: int
) -> dict[str, Estimate]:
    """Return each question's group scores from the first `trial_count` trials, as `fit` would."""
    tables = build_trial_tables(validated_study, index, [r.answers[:trial_count] for r in panel])
    questions = build_dataset_from_export_rows(validated_study.path, tables).questions
    return {question.name: fit_scores(question, FitSettings()).estimate for question in questions}


def compute_score_power(
    panel: Sequence[SimulatedScores], estimates: Mapping[str, Estimate], effect: float
) -> PowerCurve:
    """Extrapolate the standard errors of `fit_panel`'s `estimates` by 1 / sqrt(subjects).

    `effect` is the difference between two items, in the unit of those estimates.
    """
    summaries = [
        _summarize_errors(estimate, [run.truth[question] for run in panel], effect)
        for question in panel[0].truth
        if (estimate := estimates.get(normalize_text(question))) and len(estimate.items) > 1
    ]
    if not summaries:  # no pair was presented
        return compute_t_test_power(SCORE_SD, 0)
    score_sd, difference_sd, spread, extra_dof, pair_count = np.mean(summaries, axis=0)
    return compute_t_test_power(
        score_sd,
        effect / difference_sd,
        extra_dof,
        other_effect_sizes=spread / difference_sd * _HALF_NORMAL_QUANTILES,
        other_counts=np.full(_QUANTILE_COUNT, (pair_count - 1) / _QUANTILE_COUNT),
    )


def _summarize_errors(
    estimate: Estimate, truths: Sequence[Mapping[str, float]], effect: float
) -> _ErrorSummary:
    true_scores = defaultdict(list)
    for name, score in (entry for truth in truths for entry in truth.items()):
        true_scores[normalize_text(name)].append(score)
    expected = np.array([fmean(true_scores[item]) for item in estimate.items])
    expected -= expected.mean()
    expected *= max(float(estimate.mean @ expected / (expected @ expected)), 0.01)
    first, second = np.triu_indices(len(expected), 1)
    spread = math.sqrt(2) * float(expected.std(ddof=1))
    # A pair's standard error grows with its difference, so those nearest to `effect` count most.
    offsets = (abs(expected[first] - expected[second]) - effect) / spread
    weights = softmax(-0.5 * (offsets / _BANDWIDTH) ** 2)
    variances = len(truths) * compute_difference_variances(estimate.covariance)[first, second]
    return _ErrorSummary(
        score_sd=math.sqrt(len(truths) * np.median(estimate.covariance.diagonal())),
        difference_sd=math.exp(weights @ np.log(variances) / 2),
        spread=spread,
        extra_dof=max(float(np.median(estimate.degrees_of_freedom)) - len(truths) + 1, 0),
        pair_count=len(first),
    )
