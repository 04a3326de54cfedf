"""The blocks of an adaptive step: one question and its learner, or all questions together."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from earmark.session.steps.covariates import collect_covariates, read_covariates
from earmark.session.steps.logic import StepContext
from earmark.session.steps.trial_sequence import TrialSequence
from earmark.session.store.catalogue import SessionEntry
from earmark.session.trial import Answer, Role, Trial, join_question_names
from earmark.study.learners import create_learner
from earmark.study.steps.base.adaptive import AdaptiveStep, LearningStep
lazy from earmark import JointLearner, Learner
lazy from earmark.learning.panel import pool


class QuestionBlock(TrialSequence):
    """The trials of one question about items.

    A subclass for another stimulus space overrides `build_trial` and the methods that call the
    learner.
    """

    learner: Learner

    def __init__(
        self,
        question: str,
        step: AdaptiveStep,
        context: StepContext,
        fixed_trials: Sequence[tuple[str, ...]],
    ) -> None:
        super().__init__(question, step, context, fixed_trials)
        seed = int(context.make_rng(question, "learner").integers(2**48))
        self.panel = self._load_panel()
        self.learner = create_learner(step, context.resources, seed=seed, panel=self.panel)

    def add_observation(self, answer: Answer) -> Any:
        if answer.trial.is_null_pair:
            return None
        return self.learner.tell(answer.trial.stimuli, answer.value)

    def retract_observation(self, handle: Any) -> None:
        self.learner.retract(handle)

    def pool_panel(self, earlier: Sequence[tuple[SessionEntry, Any]]) -> Any:
        """Return the panel prior from (session, learner summary) pairs of earlier subjects."""
        assert isinstance(self._step, LearningStep)
        names, context = self._step.panel_covariates, self._context
        return pool(
            [summary for _, summary in earlier],
            covariates=[read_covariates(names, entry) for entry, _ in earlier],
            new_covariates=collect_covariates(
                names, context.group, context.study, context.shared_state.answers
            ),
        )

    def predict_choice(self, pair: Sequence[Any]) -> dict[str, Any]:
        return {"predicted": self.call_or_log_error(lambda: self.learner.probability(*pair))}

    def get_check_learner(self, check_index: int) -> Learner:
        return self.learner

    def _load_panel(self) -> Any:
        context = self._context
        if not self._step.uses_panel(context.study):
            return None

        def pool_earlier() -> Any:
            summaries = [
                (entry, entry.get_summary(context.step_index))
                for entry in context.find_earlier_sessions()
            ]
            learner_summaries = [
                (entry, summary[self.question]["own"])
                for entry, summary in summaries
                if self.question in summary
            ]
            return (
                self.call_or_log_error(lambda: self.pool_panel(learner_summaries))
                if learner_summaries
                else None
            )

        return context.get_initial_value(f"panel: {self.question}", pool_earlier)


class JointBlock(TrialSequence):
    """Trials that ask every question. `blocks`, in display order, hold the answers and learners."""

    def __init__(
        self,
        blocks: Sequence[QuestionBlock],
        step: AdaptiveStep,
        context: StepContext,
        fixed_trials: Sequence[tuple[str, ...]],
    ) -> None:
        self._blocks = {block.question: block for block in blocks}
        super().__init__(join_question_names(self._blocks), step, context, fixed_trials)
        seed = int(context.make_rng(self.question, "learner").integers(2**48))
        self.learner = JointLearner({block.question: block.learner for block in blocks}, seed=seed)

    def add_observation(self, answer: Answer) -> Any:
        for part in answer.split_by_question():
            self._blocks[part.trial.question].apply_answer(part)
        return answer

    def retract_observation(self, handle: Any) -> None:
        for part in handle.split_by_question():
            self._blocks[part.trial.question].undo_answer(part)

    def compute_convergence(self) -> float | None:
        """Only stopping needs the joint value; `build_trial` computes that of each question."""
        return super().compute_convergence() if self._step.stop_at else None

    def predict_choice(self, pair: Sequence[Any]) -> dict[str, Any]:
        return {"by_question": {q: block.predict_choice(pair) for q, block in self._blocks.items()}}

    def get_check_learner(self, check_index: int) -> Learner:
        blocks = list(self._blocks.values())
        return blocks[check_index % len(blocks)].learner

    def build_trial(self, role: Role, stimuli: Sequence[Any], detail: Any = None) -> Trial:
        trial = super().build_trial(role, stimuli, detail)
        predictions = trial.detail.get("by_question", {})
        by_question = {
            question: {"settled": block.compute_convergence(), **predictions.get(question, {})}
            for question, block in self._blocks.items()
        }
        joint_detail = {"questions": list(self._blocks), "by_question": by_question}
        return replace(trial, detail={**trial.detail, **joint_detail})
