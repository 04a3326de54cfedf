"""Exported rows of the reference-based methods: ABX, BS.1116 and MUSHRA."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from earmark.session.export.rows import Cells, Row, build_pad_rows
from earmark.session.export.scores import ScoreJob, iter_score_jobs
from earmark.session.log.record import StepRecord
lazy from earmark.session.discrimination import GUESS_RATE, DiscriminationCounts
lazy from earmark.session.steps.abx import (
    count_correct,
    get_condition,
    get_target,
    is_correct_response,
)
lazy from earmark.session.steps.bs1116 import Bs1116Logic, compute_grades
lazy from earmark.session.steps.mushra import MushraLogic
lazy from earmark.study.steps.abx import Abx
lazy from earmark.study.steps.bs1116 import Bs1116
lazy from earmark.study.steps.mushra import Mushra
lazy from earmark.study.steps.rate import Rate


def build_abx_rows(record: StepRecord[Abx]) -> Iterator[Row]:
    """Yield each trial, then a binomial test of each condition, pooled and by programme."""
    form, outcomes = record.step.form, defaultdict(list)
    for answer in record.answers:
        trial = answer.trial
        names = record.step.get_condition_names(trial.stimuli, record.stimuli)
        is_correct = is_correct_response(names, answer.value)
        cells = {
            "a": names[0],
            "b": names[1],
            "x": get_target(names),
            "chosen": None if is_correct is None else names[answer.value],
            "correct": None if is_correct is None else int(is_correct),
            "chance": GUESS_RATE,
            "form": form,
        }
        yield Row("detections", cells, answer)
        for programme in dict.fromkeys(("", trial.programme)):
            outcomes[trial.question, get_condition(names), programme].append(is_correct)
    for (question, name, programme), group in sorted(outcomes.items()):
        keys = {"question": question, "programme": programme, "item": name, "form": form}
        yield Row(
            "detection_tests", keys | _build_test_cells(count_correct(group, form), len(group))
        )


def build_bs1116_rows(record: StepRecord[Bs1116]) -> Iterator[Row]:
    for answer in record.answers:
        names = record.step.get_condition_names(answer.trial.stimuli, record.stimuli)
        yield Row("ratings", compute_grades(names, answer.value), answer)


def build_mushra_rows(record: StepRecord[Mushra]) -> Iterator[Row]:
    for answer in record.answers:
        names = record.step.get_condition_names(answer.trial.stimuli, record.stimuli)
        ratings = ({"rating": rating} for rating in answer.value)
        yield from build_pad_rows("ratings", answer, names, ratings)


def iter_slider_score_jobs(record: StepRecord[Any]) -> Iterator[ScoreJob]:
    """Yield the fits of a `rate` step, after mapping ratings to the range 0 to 1."""
    step = record.step
    low, high = (MushraLogic if isinstance(step, Mushra) else Bs1116Logic).scale
    rating_record: StepRecord[Any] = StepRecord(
        index=record.index,
        step=Rate(questions=step.questions),
        stimuli={
            stimulus_id: replace(stimulus, condition=step.get_condition_name(stimulus))
            for stimulus_id, stimulus in record.stimuli.items()
        },
        answers=[
            replace(answer, value=[(rating - low) / (high - low) for rating in answer.value])
            for answer in record.answers
        ],
        summary=None,
    )
    return iter_score_jobs(rating_record)


def _build_test_cells(counts: DiscriminationCounts, presented_count: int) -> Cells:
    low, high = counts.confidence_interval
    return {
        "trials": counts.trial_count,
        "right": counts.correct_count,
        "undecided": presented_count - counts.trial_count,
        "p_value": counts.p_value,
        "low95": round(low, 5),
        "high95": round(high, 5),
        "d_prime": round(counts.d_prime, 5),
    }
