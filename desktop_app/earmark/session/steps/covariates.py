"""Subjects' groups and questionnaire answers, as covariates of the panel's prior."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from earmark.errors import EarmarkError
from earmark.session.log.record import read_record
from earmark.session.store.catalogue import SessionEntry
from earmark.session.trial import Answer
from earmark.study.definition import Study
from earmark.study.steps.questionnaire import Questionnaire
lazy from earmark.learning.covariates import Covariates


def collect_covariates(
    names: Sequence[str], group: str, study: Study, answers: Iterable[Answer]
) -> Covariates:
    """Return the value of each of `names`: `group`, or a questionnaire answer in `answers`."""
    values: dict[str, object] = {"group": group.casefold() or None}
    for answer in answers:
        if isinstance(step := study.steps[answer.trial.step_index], Questionnaire):
            question = next(q for q in step.questions if q.name == answer.trial.question)
            values[question.name] = question.get_result_value(answer.value)
    return {name: values.get(name) for name in names}


def read_covariates(names: Sequence[str], entry: SessionEntry) -> Covariates:
    """Return an earlier session's covariates; only its group if its files are damaged."""
    if set(names) - {"group"}:
        with suppress(EarmarkError):
            record = read_record(entry.path)
            return collect_covariates(names, entry.group, record.study, record.answers)
    return {"group": entry.group.casefold() or None} if "group" in names else {}
