"""Base classes for steps that compare every condition with a reference, in a fixed design."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, NamedTuple

import numpy as np
lazy from scipy.special import ndtr

from earmark.session.randomization import get_latin_square_row
from earmark.session.responses import are_numbers
from earmark.session.steps.logic import StepContext, StepLogic
from earmark.session.trial import Answer, Page, Role, Sound, Trial, join_question_names
from earmark.sound.files import Audio
from earmark.study.steps.base.reference import REFERENCE, ReferenceStep, Signals
from earmark.study.stimuli.sources import Stimulus
lazy from earmark.learning.listeners import SimulatedListener
lazy from earmark.session.simulation.subject import SimulatedSubject

_MAX_SIMULATED_D_PRIME = 5.0  # between the reference and the worst possible signal


class _PlannedTrial(NamedTuple):
    question: str
    role: Role
    signals: Signals


class ReferenceLogic[S: ReferenceStep, R](StepLogic[S, R]):
    """The seed determines the trial order, so the answer count identifies the next trial."""

    is_independent = True
    has_consecutive_rounds: ClassVar[bool] = False

    def __init__(self, step: S, context: StepContext) -> None:
        super().__init__(step, context)
        resources, questions = context.resources, list(step.questions)
        order = get_latin_square_row(len(questions), context.subject_number)
        questions = [questions[index] for index in order]
        self._detail = {"questions": questions} if step.asks_together else {}
        block_names = [join_question_names(questions)] if step.asks_together else questions
        self._plan = [planned for name in block_names for planned in self._plan_trials(name)]
        groups = step.group_programmes(resources)
        self._references = {group[0].programme: group[0] for group in groups}
        self._seconds = {
            group[0].programme: max(resources.infos[stimulus.id].seconds for stimulus in group)
            for group in groups
        }
        self._plots: Sequence[object] | None = ()

    @abstractmethod
    def build_plot_data(self, question: str, answers: Sequence[Answer]) -> object:
        """Return plot data for one question's `answers`, which exclude practice."""

    def assign_pads(self, signals: Signals, rng: np.random.Generator) -> Sequence[Stimulus]:
        """Return the stimuli in pad order."""
        return [signals[index] for index in rng.permutation(len(signals))]

    def get_view_options(self) -> dict[str, Any]:
        """Return the `Page.options` for this step kind's view; constant across trials."""
        return {}

    def has_open_reference(self) -> bool:
        return True

    def select_trial(self) -> Trial | None:
        trial_index = len(self.answers)
        if trial_index == len(self._plan):
            return None
        question, role, signals = self._plan[trial_index]
        pads = self.assign_pads(signals, self.context.make_secret_rng(trial_index))
        return Trial(
            stimuli=tuple(stimulus.id for stimulus in pads),
            question=question,
            programme=signals[0].programme,
            role=role,
            detail=self._detail,
        )

    def build_page(self, trial: Trial) -> Page:
        step = self.step
        return Page(
            kind=step.kind,
            wording=step.questions[trial.question]
            or self.context.study.translate(step.default_wording_key),
            playback=replace(
                self.context.build_playback_options(step), reference=self.has_open_reference()
            ),
            options=self.get_view_options(),
        )

    def get_stimulus_names(self, trial: Trial) -> list[str]:
        return self.step.get_condition_names(trial.stimuli, self.context.resources.by_id)

    def get_sounds(self, trial: Trial) -> Sequence[Sound]:
        pads = [self.context.resources.by_id[stimulus_id] for stimulus_id in trial.stimuli]
        if self.has_open_reference():
            pads.append(self.get_reference(pads[0]))
        return [self._get_equal_length_sound(stimulus) for stimulus in pads]

    def get_reference(self, stimulus: Stimulus) -> Stimulus:
        return self._references[stimulus.programme]

    def get_sound(self, stimulus: Stimulus) -> Sound:
        return self.context.get_sound(stimulus.id)

    def get_upcoming_sounds(self) -> Iterable[Sound]:
        remaining = self._plan[len(self.answers) :]
        stimuli = dict.fromkeys(stimulus for planned in remaining for stimulus in planned.signals)
        return map(self._get_equal_length_sound, stimuli)

    def apply_answer(self, answer: Answer[R]) -> None:
        super().apply_answer(answer)
        self._plots = None

    def undo_answer(self) -> None:
        super().undo_answer()
        self._plots = None

    def get_plot_data(self) -> Sequence[object]:
        if self._plots is None:
            test_answers = [
                part for a in self.answers if a.trial.is_scored for part in a.split_by_question()
            ]
            self._plots = [
                self.build_plot_data(
                    question,
                    [answer for answer in test_answers if answer.trial.question == question],
                )
                for question in self.step.questions
            ]
        return self._plots

    def get_true_score(self, question: str, stimulus: Stimulus, subject: SimulatedSubject) -> float:
        """Return a simulated subject's score: 0 for the reference, and -d′ for a condition."""
        if self.step.get_condition_name(stimulus) == REFERENCE:
            return 0.0
        quality = 0.4 + subject.get_true_score(question, stimulus) / 2.5
        return -_MAX_SIMULATED_D_PRIME * float(ndtr(-quality))

    def create_listener(self, trial: Trial, subject: SimulatedSubject) -> SimulatedListener:
        """Return the simulated listener of `trial`, whose stimuli are ids."""
        by_id = self.context.resources.by_id
        scores = {i: self.get_true_score(trial.question, by_id[i], subject) for i in trial.stimuli}
        return subject.create_listener(scores, trial.number, trial.question)

    def _plan_trials(self, question: str) -> Iterator[_PlannedTrial]:
        step, resources = self.step, self.context.resources
        design, rng = step.build_design(resources), self.context.make_rng(question, "order")

        def shuffle_design() -> list[Signals]:
            return [design[index] for index in rng.permutation(len(design))]

        for signals in step.select_training_trials(shuffle_design()):
            yield _PlannedTrial(question, "practice", signals)
        if self.has_consecutive_rounds:
            order = [signals for signals in shuffle_design() for _ in range(step.rounds)]
        else:
            order = [signals for _ in range(step.rounds) for signals in shuffle_design()]
        for signals in order:
            yield _PlannedTrial(question, "practice" if step.training_only else "test", signals)

    def _get_equal_length_sound(self, stimulus: Stimulus) -> Sound:
        """Return the sound, padded or trimmed to the longest duration in its programme.

        Otherwise the progress bar, the loop and the listening time would reveal a signal's length.
        """
        return set_duration(self.get_sound(stimulus), self._seconds[stimulus.programme])


def set_duration(sound: Sound, seconds: float) -> Sound:
    """Return `sound` padded with silence, or trimmed, to `seconds`."""
    return replace(
        sound, key=(sound.key, seconds), load=partial(_load_with_duration, seconds, sound)
    )


def _load_with_duration(seconds: float, sound: Sound, rate: int) -> Audio:
    samples, frame_count = sound.load(rate).samples, round(seconds * rate)
    if len(samples) < frame_count:
        samples = np.pad(samples, ((0, frame_count - len(samples)), (0, 0)))
    return Audio(samples[:frame_count], rate)


class SliderLogic[S: ReferenceStep](ReferenceLogic[S, list[float]]):
    """MUSHRA and BS.1116. A response has one rating per pad, within `scale`."""

    scale: ClassVar[tuple[float, float]]

    def is_valid_response(self, trial: Trial, value: Any) -> bool:
        return are_numbers(value, len(trial.stimuli), *self.scale)

    def describe_answer(self, answer: Answer[list[float]]) -> tuple[str, str]:
        ratings = " · ".join(f"{rating:g}" for rating in answer.value)
        return " · ".join(self.get_stimulus_names(answer.trial)), ratings
