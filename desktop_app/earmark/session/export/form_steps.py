"""Exported rows of the steps that have no listening trials."""

from collections.abc import Iterator
from itertools import groupby

from earmark.session.export.rows import Row
from earmark.session.log.record import StepRecord
from earmark.session.trial import Answer
lazy from earmark.session.steps.form_logic import get_equipment_index
lazy from earmark.session.steps.sides import has_passed_check
lazy from earmark.study.steps.audiogram import FREQUENCIES_HZ, Audiogram
lazy from earmark.study.steps.consent import Consent
lazy from earmark.study.steps.level import Level
lazy from earmark.study.steps.questionnaire import Questionnaire
lazy from earmark.study.steps.sides import Sides


def build_consent_rows(record: StepRecord[Consent]) -> Iterator[Row]:
    return (_build_setup_row("consent", answer.value, answer) for answer in record.answers)


def build_level_rows(record: StepRecord[Level]) -> Iterator[Row]:
    return (_build_setup_row("volume_db", answer.value, answer) for answer in record.answers)


def build_sides_rows(record: StepRecord[Sides]) -> Iterator[Row]:
    for _, group in groupby(record.answers, get_equipment_index):
        answers = list(group)
        yield _build_setup_row("sides", has_passed_check(record.step, answers), answers[-1])


def build_questionnaire_rows(record: StepRecord[Questionnaire]) -> Iterator[Row]:
    questions = {question.name: question for question in record.step.questions}
    for answer in record.answers:
        name = answer.trial.question
        cells = {"question": name, "answer": questions[name].get_result_value(answer.value)}
        yield Row("questionnaires", cells | {"answer_type": questions[name].answer})


def build_audiogram_rows(record: StepRecord[Audiogram]) -> Iterator[Row]:
    for answer in record.answers:
        for ear, levels in (answer.value or {}).items():
            for hertz, db_hl in zip(FREQUENCIES_HZ, levels, strict=True):
                yield Row("audiograms", {"ear": ear, "hertz": hertz, "db_hl": db_hl})


def _build_setup_row(name: str, value: object, answer: Answer) -> Row:
    return Row("setup", {"what": name, "value": value, "time": answer.time})
