"""The order and the roles of the trials in one block of an adaptive step."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

from earmark.session.steps.check_trials import plan_check_indices, select_check_stimuli
from earmark.session.steps.logic import StepContext
from earmark.session.trial import Answer, Role, Trial
from earmark.study.learners import sample_trial
from earmark.study.steps.base.adaptive import AdaptiveStep
lazy from earmark import JointLearner, Learner

_MIN_REPEAT_INDEX = 2  # so that a trial other than the previous one can be repeated


class TrialSequence(ABC):
    """Assigns each trial a role: practice, test, repeat, probe or check."""

    learner: Learner | JointLearner  # selects the test trials

    def __init__(
        self,
        question: str,
        step: AdaptiveStep,
        context: StepContext,
        fixed_trials: Sequence[tuple[str, ...]],
    ) -> None:
        self.question = question
        self._step, self._context, self.fixed_trials = step, context, fixed_trials
        self.trial_count = len(fixed_trials) or step.trials
        self.practice_count = 0
        self.observations: list[tuple[Answer, Any]] = []  # each with the learner's handle
        self.is_complete = False
        # an undone trial, which the learner would not select again
        self._undone_trial: Trial | None = None
        self._roles = self._plan_roles()

    @abstractmethod
    def add_observation(self, answer: Answer) -> Any:
        """Pass `answer` to the learner, and return the handle that `retract_observation` takes."""

    @abstractmethod
    def retract_observation(self, handle: Any) -> None: ...

    @abstractmethod
    def predict_choice(self, pair: Sequence[Any]) -> dict[str, Any]:
        """Return the `Trial.detail` that holds the probability of choosing the first of `pair`."""

    @abstractmethod
    def get_check_learner(self, check_index: int) -> Learner:
        """Return the learner whose scores determine the block's check trial `check_index`."""

    def select_trial(self) -> Trial | None:
        """Return the next trial, or None if the block is complete or has converged."""
        if self.is_complete:
            return None
        if self._undone_trial:
            return self._undone_trial
        if self.practice_count < self._step.practice:
            return self.build_trial(
                "practice", self._sample_stimuli("practice", self.practice_count)
            )
        index = len(self.observations)
        convergence = self.compute_convergence()
        has_converged = (
            index and convergence and self._step.stop_at and convergence >= self._step.stop_at
        )
        if index >= self.trial_count or has_converged:
            self.is_complete = True
            return None
        role = self._roles.get(index, "test")
        detail: dict[str, Any] = {"settled": convergence}
        if self.fixed_trials:
            stimuli = self.fixed_trials[index]
            role = "check" if len(set(stimuli)) < len(stimuli) else role
        elif role == "repeat":
            original = self._select_trial_to_repeat(index)
            stimuli, detail["repeats"] = original.stimuli[::-1], original.number
        elif role == "probe":
            stimuli = self._sample_stimuli("probe", index)
        elif role == "check":
            selected = self.call_or_log_error(lambda: self._select_check_stimuli(index))
            stimuli = selected or self._sample_stimuli("probe", index)
        else:
            selected = self.call_or_log_error(
                lambda: self.learner.ask(self._step.stimuli_per_trial)
            )
            stimuli = selected or self._sample_stimuli("probe", index)
        if role == "probe" and len(stimuli) == 2:
            detail |= self.predict_choice(stimuli)
        return self.build_trial(role, stimuli, detail)

    def apply_answer(self, answer: Answer) -> None:
        self._undone_trial = None
        if answer.trial.is_scored:
            self.observations.append(
                (answer, self.call_or_log_error(lambda: self.add_observation(answer)))
            )
        else:
            self.practice_count += 1

    def undo_answer(self, answer: Answer) -> None:
        self.is_complete, self._undone_trial = False, answer.trial
        if not answer.trial.is_scored:
            self.practice_count -= 1
        elif (handle := self.observations.pop()[1]) is not None:
            self.call_or_log_error(lambda: self.retract_observation(handle))

    def compute_convergence(self) -> float | None:
        """Return the convergence, from 0 to 1. Only stopping needs evidence of a difference."""
        assume_difference = self._step.stop_at is None
        if assume_difference and not self._context.logs_convergence:
            return None
        return self.call_or_log_error(
            lambda: self.learner.settled(assume_difference=assume_difference)
        )

    def call_or_log_error[T](self, compute: Callable[[], T]) -> T | None:
        """Call `compute`; on an exception, log it and return None. Model errors are not fatal."""
        try:
            return compute()
        except Exception as error:
            self._context.report_error(
                f"The model for {self.question} failed after {len(self.observations)} answers "
                f"({type(error).__name__}: {error}). No answer is lost, and the session continues; "
                "trials are selected at random until it recovers."
            )
            return None

    def build_trial(self, role: Role, stimuli: Sequence[Any], detail: Any = None) -> Trial:
        return Trial(
            stimuli=tuple(stimuli),
            question=self.question,
            programme=self._context.resources.by_id[stimuli[0]].programme,
            role=role,
            detail=detail or {},
        )

    def _plan_roles(self) -> dict[int, Role]:
        rng = self._context.make_rng(self.question, "roles")
        indices = rng.permutation(self.trial_count).tolist()
        repeatable = [index for index in indices if index >= _MIN_REPEAT_INDEX]
        repeats = repeatable[: round(self._step.repeats * self.trial_count)]
        roles: dict[int, Role] = dict.fromkeys(repeats, "repeat")
        free = [index for index in indices if index not in roles]
        roles |= dict.fromkeys(free[: round(self._step.probes * self.trial_count)], "probe")
        free = [index for index in indices if index not in roles]
        checks = plan_check_indices(self.trial_count, self._step.check_count, free)
        return roles | dict.fromkeys(checks, "check")

    def _select_check_stimuli(self, index: int) -> tuple[str, ...]:
        earlier = [a.trial.stimuli for a, _ in self.observations if a.trial.role == "check"]
        return select_check_stimuli(
            self.get_check_learner(len(earlier)),
            self._context.resources.stimuli,
            self._step.stimuli_per_trial,
            earlier,
            self._context.make_rng(self.question, "check", index),
        )

    def _select_trial_to_repeat(self, index: int) -> Trial:
        *trials, last = (answer.trial for answer, _ in self.observations)
        used = {trial.detail.get("repeats") for trial in (*trials, last)}
        others = [
            trial for trial in trials if not _has_same_stimuli(trial.stimuli, last.stimuli)
        ] or trials
        candidates = [t for t in others if t.role != "repeat" and t.number not in used] or others
        return candidates[
            self._context.make_rng(self.question, "repeat", index).integers(len(candidates))
        ]

    def _sample_stimuli(self, purpose: str, index: int) -> tuple[Any, ...]:
        rng = self._context.make_rng(self.question, purpose, index)
        last = self.observations[-1][0].trial.stimuli if self.observations else ()
        for _ in range(20):  # bounded: with two stimuli, the previous pair is the only one
            stimuli = sample_trial(self._step, self._context.resources, rng)
            if not _has_same_stimuli(stimuli, last):
                break
        return stimuli


def _has_same_stimuli(first: Sequence[Any], second: Sequence[Any]) -> bool:
    """Return whether two trials have the same stimuli in any order. They may be unhashable."""
    return len(first) == len(second) and all(stimulus in second for stimulus in first)
