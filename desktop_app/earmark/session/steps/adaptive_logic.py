"""Base classes for adaptive steps, in which a learner selects trials (active learning)."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import takewhile
from typing import Any

from earmark.session.plot_data import ScorePlotData, compute_condition_weights
from earmark.session.randomization import get_latin_square_row
from earmark.session.steps.block import JointBlock, QuestionBlock
from earmark.session.steps.logic import StepContext, StepLogic
from earmark.session.steps.shared_answers import iter_shared_responses
from earmark.session.steps.trial_sequence import TrialSequence
from earmark.session.trial import Answer, Page, Sound, Trial
from earmark.study.steps.base.adaptive import AdaptiveStep, LearningStep
lazy from earmark.session.simulation.subject import SimulatedSubject

_MAX_COVARIANCE_SIZE = 500  # limit on stimuli; a larger covariance would slow every trial


class AdaptiveLogic[A: AdaptiveStep, R](StepLogic[A, R]):
    """Has one `QuestionBlock` per question. Responses are passed to `Learner.tell`."""

    def __init__(self, step: A, context: StepContext) -> None:
        super().__init__(step, context)
        questions = list(step.questions)
        fixed_trials = self.get_fixed_trials()
        ordered = [
            questions[i] for i in get_latin_square_row(len(questions), context.subject_number)
        ]
        self.blocks = {q: self.create_block(q, fixed_trials.get(q, ())) for q in ordered}
        # By `Trial.question`, in presentation order.
        self.sequences: dict[str, TrialSequence] = {**self.blocks}
        if step.asks_together:
            listed_trials = fixed_trials.get(questions[0], ())
            joint = JointBlock(list(self.blocks.values()), step, context, listed_trials)
            self.sequences = {joint.question: joint}
        self._plots: dict[str, Any] = {}
        self._stale_questions = set(questions)

    def get_fixed_trials(self) -> Mapping[str, Sequence[tuple[str, ...]]]:
        """Return each question's fixed trial list; empty if the learner selects the trials."""
        return self.step.read_fixed_trials(self.context.resources)

    def create_block(self, question: str, fixed_trials: Sequence[tuple[str, ...]]) -> QuestionBlock:
        return QuestionBlock(question, self.step, self.context, fixed_trials)

    def build_plot_data(self, block: QuestionBlock) -> Any:
        """Return immutable plot data for the console."""
        raise NotImplementedError

    def summarize_block(self, block: QuestionBlock, plot: Any) -> dict[str, Any]:
        """Return JSON for the block's summary, given its latest plot data."""
        raise NotImplementedError

    def get_view_options(self) -> dict[str, Any]:
        """Return the `Page.options` for this step kind's view."""
        return {}

    def select_trial(self) -> Trial | None:
        return next(filter(None, (block.select_trial() for block in self.sequences.values())), None)

    def build_page(self, trial: Trial) -> Page:
        return Page(
            kind=self.step.kind,
            wording=self.step.questions[trial.question]
            or self.context.study.translate(f"{self.step.kind}.wording"),
            playback=self.context.build_playback_options(self.step),
            options=self.get_view_options(),
        )

    def apply_answer(self, answer: Answer[R]) -> None:
        super().apply_answer(answer)
        self.sequences[answer.trial.question].apply_answer(answer)
        self._stale_questions.update(answer.trial.joint_questions or [answer.trial.question])

    def undo_answer(self) -> None:
        answer = self.answers.pop()
        self.sequences[answer.trial.question].undo_answer(answer)
        self._stale_questions.update(answer.trial.joint_questions or [answer.trial.question])

    def get_state(self, trial: Trial) -> Any:
        block = self.sequences[trial.question]
        return block.call_or_log_error(block.learner.state)

    def restore_state(self, trial: Trial, state: Any) -> None:
        block = self.sequences[trial.question]
        for earlier in takewhile(lambda candidate: candidate is not block, self.sequences.values()):
            earlier.is_complete = True
        if state is not None:
            block.call_or_log_error(lambda: block.learner.restore(state))

    def prepare_next_trial(self) -> None:
        if block := next(
            (candidate for candidate in self.sequences.values() if not candidate.is_complete), None
        ):
            block.call_or_log_error(block.learner.prepare)

    def count_skipped_trials(self) -> int:
        return sum(
            block.trial_count - len(block.observations)
            for block in self.sequences.values()
            if block.is_complete
        )

    def get_plot_data(self) -> Sequence[object]:
        while self._stale_questions:
            block = self.blocks[self._stale_questions.pop()]
            if plot := block.call_or_log_error(partial(self.build_plot_data, block)):
                self._plots[block.question] = plot
        return [
            self._plots[question] for question in self.step.questions if question in self._plots
        ]

    def build_summary(self) -> Any:
        summaries = {}
        self.get_plot_data()
        for question, block in self.blocks.items():
            if block.observations and (
                learner_summary := block.call_or_log_error(block.learner.summary)
            ):
                summaries[question] = {"own": learner_summary}
                if plot := self._plots.get(question):
                    summaries[question] |= self.summarize_block(block, plot)
        return summaries


class ItemLogic[L: LearningStep, R](AdaptiveLogic[L, R]):
    """An adaptive step whose stimuli are a finite set of items."""

    is_independent = True

    def create_block(self, question: str, fixed_trials: Sequence[tuple[str, ...]]) -> QuestionBlock:
        block = super().create_block(question, fixed_trials)
        if self.step.share_model:
            for stimuli, value, kind in iter_shared_responses(self.step, self.context, question):
                block.call_or_log_error(partial(block.learner.tell, stimuli, value, answer=kind))
        return block

    def get_stimulus_names(self, trial: Trial) -> list[str]:
        return [self.context.resources.by_id[stimulus_id].name for stimulus_id in trial.stimuli]

    def get_sounds(self, trial: Trial) -> Sequence[Sound]:
        ids = (*trial.stimuli, *self.context.find_reference_ids(self.step, trial.programme))
        return [self.context.get_sound(stimulus_id) for stimulus_id in ids]

    def get_upcoming_sounds(self) -> Iterable[Sound]:
        return (self.context.get_sound(stimulus.id) for stimulus in self.context.resources.stimuli)

    def simulate_response(self, trial: Trial, subject: SimulatedSubject) -> Any:
        by_id, options = self.context.resources.by_id, self.step.get_answer_options()
        true_scores = {
            stimulus_id: subject.get_true_score(trial.question, by_id[stimulus_id])
            for stimulus_id in trial.stimuli
        }
        noise_key = [trial.question] if self.step.asks_together else []
        listener = subject.create_listener(true_scores, trial.number, *noise_key)
        ties, categories = bool(self.get_view_options().get("ties")), options.get("categories")
        return listener.answer(trial.stimuli, options["answer"], ties, categories)

    def summarize_block(self, block: QuestionBlock, plot: Any) -> dict[str, Any]:
        predicted = {"mean": plot.mean.tolist(), "sd": plot.sd.tolist()}
        return {"predicted": predicted, "report": plot.report}

    def build_plot_data(self, block: QuestionBlock) -> Any:
        stimuli = self.context.resources.stimuli
        scores = block.learner.scores()
        history = [answer.trial.detail.get("settled") for answer, _ in block.observations]
        history.append(block.compute_convergence())
        ids = tuple(stimulus.id for stimulus in stimuli)
        conditions = tuple(stimulus.condition for stimulus in stimuli if stimulus.condition)
        programmes = tuple(stimulus.programme for stimulus in stimuli if stimulus.programme)
        report = block.learner.report()
        neutral_score = report.get("neutral_score") if self.step.share_model else None
        condition_sd = None
        if conditions and len(ids) <= _MAX_COVARIANCE_SIZE:
            condition_sd = block.learner.contrast_sd(
                ids, compute_condition_weights(conditions, programmes)
            )
        # A shared model also has answers from other steps.
        heard_ids = (
            ids
            if self.step.share_model
            else (id_ for answer, _ in block.observations for id_ in answer.trial.stimuli)
        )
        return ScorePlotData(
            question=block.question,
            ids=ids,
            mean=scores.mean - (neutral_score or 0.0),
            sd=scores.sd.copy(),
            conditions=conditions,
            programmes=programmes,
            condition_sd=condition_sd,
            answer_count=len(block.observations),
            unheard_ids=frozenset(ids).difference(heard_ids),
            convergence_history=tuple(
                (n, value) for n, value in enumerate(history) if value is not None
            ),
            report=report,
        )
