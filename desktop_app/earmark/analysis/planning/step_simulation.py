"""Runs a simulated subject through one step's own logic, with no audio and no log."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from earmark.errors import EarmarkError
from earmark.session.export.registry import STEP_EXPORTERS
from earmark.session.export.rows import Cells
from earmark.session.export.tables import Tables
from earmark.session.log.record import StepRecord
from earmark.session.randomization import derive_seed
from earmark.session.simulation.subject import SimulatedSubject
from earmark.session.steps.joint_trials import simulate_trial_response
from earmark.session.steps.logic import SharedSessionState, StepContext, StepLogic
from earmark.session.steps.registry import get_logic_class
from earmark.session.trial import Answer, PlaybackMetrics
from earmark.study.steps.base.step import Step
from earmark.study.validation.validated_study import ValidatedStudy


class StepSimulator:
    """One subject's session of variants of step `index`. `panels` has priors by question."""

    def __init__(
        self,
        validated_study: ValidatedStudy,
        index: int,
        subject: SimulatedSubject,
        panels: Mapping[str, Any] | None = None,
    ) -> None:
        initial_values = {f"panel: {question}": prior for question, prior in (panels or {}).items()}

        def get_initial_value(name: str, compute: Callable[[], Any]) -> Any:
            return initial_values[name] if name in initial_values else compute()

        self._subject = subject
        self.context = StepContext(
            study=validated_study.study,
            step_index=index,
            resources=validated_study.get_subject_resources(index, subject.number),
            seed=0,
            subject_number=subject.number,
            group="",
            checksums=validated_study.checksums,
            shared_state=SharedSessionState(),
            find_earlier_sessions=tuple,
            get_initial_value=get_initial_value,
            report_error=_raise_error,
            logs_convergence=False,
        )

    def create_logic(self, step: Step) -> Any:
        """Return the `StepLogic` of `step`, with a seed that differs from earlier variants'."""
        answer_count = len(self.context.shared_state.answers)
        seed = derive_seed(self._subject.seed, self._subject.number, "step", answer_count)
        return get_logic_class(step.kind)(step, replace(self.context, seed=seed))

    def iter_answers(self, logic: StepLogic[Any, Any]) -> Iterator[Answer]:
        """Answer each trial of `logic`, and yield the answers that are not practice."""
        answers = self.context.shared_state.answers
        while selected := logic.select_trial():
            trial = replace(selected, step_index=self.context.step_index, number=len(answers) + 1)
            value = simulate_trial_response(logic, trial, self._subject)
            answers.append(Answer(trial, value, PlaybackMetrics(), ""))
            logic.apply_answer(answers[-1])
            if trial.is_scored:
                yield answers[-1]


def build_trial_tables(
    validated_study: ValidatedStudy, index: int, answers_by_subject: Sequence[Sequence[Answer]]
) -> Tables:
    """Return the rows that `export` writes for the answers to step `index`, and `fit` reads."""
    step, stimuli = validated_study.study.steps[index], validated_study.step_resources[index].by_id
    tables: Tables = defaultdict(list, answers=[])
    for subject, answers in enumerate(answers_by_subject):
        parts = [part for answer in answers for part in answer.split_by_question()]
        record = StepRecord(index=index, step=step, stimuli=stimuli, answers=parts, summary=None)
        cells: Cells = {"subject": subject, "session": subject, "simulated": True}
        cells |= {"step": index + 1, "kind": step.kind, "response_time": None}
        for row in STEP_EXPORTERS[step.kind].build_rows(record):
            tables[row.table].append(cells | _get_trial_cells(row.answer) | row.cells)
    return tables


def _get_trial_cells(answer: Answer | None) -> Cells:
    if answer is None:
        return {}
    trial = answer.trial
    return {"question": trial.question, "programme": trial.programme, "trial": trial.number}


def _raise_error(message: str) -> None:
    raise EarmarkError(message)
