"""An adaptive forced-choice threshold (2AFC or more intervals).

A response is the chosen interval's index. `detail["pad"]` is the processed interval.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from earmark.model.arrays import Floats, cdf
from earmark.session.plot_data import ThresholdPlotData, build_axes
from earmark.session.responses import format_number, is_index, is_target_chosen
from earmark.session.steps.condition_sounds import ConditionSounds
from earmark.session.steps.logic import StepContext, StepLogic
from earmark.session.steps.processed_sounds import ProcessedSounds
from earmark.session.trial import Answer, Page, Sound, Trial
from earmark.session.tuning.track import ThresholdTrack
from earmark.study.steps.threshold import Threshold
lazy from earmark.session.simulation.subject import SimulatedSubject

SIMULATED_THRESHOLD_SD = 0.13
_SIMULATED_WIDTH, _SIMULATED_LAPSE_RATE = 0.08, 0.02


def get_true_threshold(step: Threshold, subject: SimulatedSubject) -> float:
    """Return the level, from 0 to 1, at which a simulated subject detects half of the trials."""
    deviation = SIMULATED_THRESHOLD_SD * subject.draw_latent_value("threshold", step.parameter)
    return float(np.clip(0.45 + deviation, 0.1, 0.85))


def compute_detection_probability(level: Floats, threshold: float) -> Floats:
    """Return the probability that a simulated subject detects `level` without guessing."""
    return (1 - _SIMULATED_LAPSE_RATE) * cdf((level - threshold) / _SIMULATED_WIDTH)


def compute_correct_probability(step: Threshold, level: Floats, threshold: float) -> Floats:
    """Return a simulated subject's psychometric function: an undetected trial is guessed."""
    guess_rate = 1 / step.intervals
    return guess_rate + (1 - guess_rate) * compute_detection_probability(level, threshold)


class ThresholdLogic(StepLogic[Threshold, int]):
    def __init__(self, step: Threshold, context: StepContext) -> None:
        super().__init__(step, context)
        self._sounds = (
            ProcessedSounds(step, context) if step.processor else ConditionSounds(step, context)
        )
        self._track = ThresholdTrack(
            step, step.easiest or context.get_initial_value("easiest", self._find_easiest_end)
        )
        self._cached_plot: tuple[list[Answer], ThresholdPlotData] | None = None

    @property
    def _test_answers(self) -> list[Answer]:
        return [answer for answer in self.answers if answer.trial.is_scored]

    def select_trial(self) -> Trial | None:
        trial_index = len(self.answers)
        if trial_index >= self.step.practice and self._track.is_complete(self._test_answers):
            return None
        practice = trial_index < self.step.practice
        level = 1.0 if practice else self._track.select_next_level(self._test_answers)
        pad = int(self.context.make_secret_rng(trial_index).integers(self.step.intervals))
        setting = {self.step.parameter: self._track.values[level]}
        return Trial(
            stimuli=tuple(
                setting if interval == pad else None for interval in range(self.step.intervals)
            ),
            question=self.step.parameter,
            programme=self._sounds.get_excerpt(trial_index),
            role="practice" if practice else "test",
            detail={"pad": pad, "level": level, "easiest": self._track.easiest},
        )

    def build_page(self, trial: Trial) -> Page:
        phrase = "threshold.ask_odd" if self.step.intervals > 2 else "threshold.ask_altered"
        wording = self.step.wording or self.context.study.translate(phrase)
        return Page(
            kind=self.step.kind, wording=wording, playback=self._sounds.build_playback_options()
        )

    def get_sounds(self, trial: Trial) -> Sequence[Sound]:
        return self._sounds.get_trial_sounds(trial)

    def get_upcoming_sounds(self) -> Sequence[Sound]:
        return self._sounds.get_unprocessed_sounds(len(self.answers) + 1)

    def is_valid_response(self, trial: Trial, value: Any) -> bool:
        return is_index(value, self.step.intervals)

    def get_feedback(self, answer: Answer[int]) -> bool | None:
        return is_target_chosen(answer) if self.step.feedback else None

    def simulate_response(self, trial: Trial, subject: SimulatedSubject) -> int:
        rng = self.context.make_rng("simulated", trial.number)
        level = np.array(trial.detail["level"])
        is_detected = rng.random() < compute_detection_probability(
            level, get_true_threshold(self.step, subject)
        )
        return trial.detail["pad"] if is_detected else int(rng.integers(self.step.intervals))

    def describe_answer(self, answer: Answer[int]) -> tuple[str, str]:
        interval = answer.trial.detail["pad"] + 1
        description = f"{format_number(get_parameter_value(answer))} in interval {interval}"
        return description, "right" if is_target_chosen(answer) else "wrong"

    def count_skipped_trials(self) -> int:
        test_answers = self._test_answers
        return self.step.trials - len(test_answers) if self._track.is_complete(test_answers) else 0

    def get_plot_data(self) -> Sequence[object]:
        test_answers = self._test_answers
        if self._cached_plot is None or self._cached_plot[0] != test_answers:
            self._cached_plot = test_answers, self._build_plot_data(test_answers)
        return [self._cached_plot[1]]

    def _build_plot_data(self, test_answers: list[Answer]) -> ThresholdPlotData:
        track = self._track
        estimate = track.estimate_level(test_answers)
        result = track.summarize_threshold(test_answers)
        caption = result["note"]
        if result["threshold"] is not None:
            caption = f"{result['share_right']:.0%} right at {format_number(result['threshold'])}"
        if result["low90"] is not None and result["high90"] is not None:
            caption += (
                f" (90%: {format_number(result['low90'])} to {format_number(result['high90'])})"
            )
        interval = estimate.interval if estimate else None
        return ThresholdPlotData(
            step_index=self.context.step_index,
            axis=build_axes(track.box)[0],
            trial_count=self.step.trials,
            track=[
                (track.to_position(answer.trial.detail["level"]), is_target_chosen(answer))
                for answer in test_answers
            ],
            estimate=track.to_position(estimate.level) if estimate else None,
            interval=(track.to_position(interval[0]), track.to_position(interval[1]))
            if interval
            else None,
            caption=caption,
        )

    def _find_easiest_end(self) -> str:
        """Return the end of the range that changes the first excerpt's magnitude spectrum more."""
        name, span, resources = (
            self.step.parameter,
            self.step.parameter_range,
            self.context.resources,
        )
        excerpt = resources.stimuli[0].id if self.step.processor else resources.stimuli[0].programme
        unprocessed, low, high = (
            abs(np.fft.rfft(sound.load(resources.rate).samples, axis=0))
            for sound in self._sounds.get_sounds(
                excerpt, [None, {name: span.low}, {name: span.high}]
            )
        )
        is_low_easier = np.square(low - unprocessed).sum() > np.square(high - unprocessed).sum()
        return "low" if is_low_easier else "high"


def get_parameter_value(answer: Answer) -> float:
    (value,) = answer.trial.stimuli[answer.trial.detail["pad"]].values()
    return float(value)
