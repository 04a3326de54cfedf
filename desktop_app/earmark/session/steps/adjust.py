"""The method of adjustment. A response is the slider's position, an index into `detail["values"]`.

The slider is longer than the parameter's range, which starts at a random offset. The value is
constant beyond each end of the range, so a position does not reveal a value.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from earmark.session.plot_data import AdjustmentPlotData, build_axes
from earmark.session.responses import format_number, is_index
from earmark.session.steps.logic import StepContext, StepLogic
from earmark.session.steps.processed_sounds import ProcessedSounds
from earmark.session.trial import Answer, Page, Sound, Trial
from earmark.study.learners import build_box
from earmark.study.steps.adjust import Adjust
lazy from earmark.session.simulation.subject import SimulatedSubject

# A simulated subject, in coordinates from -1 to 1: the SD of preferred values, the SD of one
# adjustment, and the proportion of the distance to the start value that remains as a bias.
SIMULATED_IDEAL_SD, SIMULATED_ERROR_SD, SIMULATED_START_BIAS = 0.45, 0.1, 0.05


class AdjustLogic(StepLogic[Adjust, int]):
    def __init__(self, step: Adjust, context: StepContext) -> None:
        super().__init__(step, context)
        self._sounds, self._box = ProcessedSounds(step, context), build_box(step)
        points = self._box.snap_points(np.linspace(-1, 1, step.positions)[:, None])
        settings = self._box.decode_points(np.unique(points, axis=0))
        self._values: list[float] = [setting[step.parameter] for setting in settings]

    def select_trial(self) -> Trial | None:
        index, step, values = len(self.answers), self.step, self._values
        if index >= step.practice + step.trials:
            return None
        rng, padding = self.context.make_rng("slider", index), len(values) // 2
        offset = int(rng.integers(padding + 1))
        # Start values alternate between the halves of the range, so their biases cancel.
        is_low = (index + self.context.subject_number) % 2
        start = int(rng.choice(np.array_split(np.arange(len(values)), 2)[1 - is_low]))
        slider_values = np.pad(values, (offset, padding - offset), mode="edge").tolist()
        return Trial(
            stimuli=({step.parameter: values[start]},),
            question=step.parameter,
            programme=self._sounds.get_excerpt(index),
            role="practice" if index < step.practice else "test",
            detail={"values": slider_values, "start": offset + start},
        )

    def build_page(self, trial: Trial) -> Page:
        step = self.step
        is_match = step.target is not None or step.reference is not None
        phrase = "adjust.ask_match" if is_match else "adjust.ask_preferred"
        playback = self._sounds.build_playback_options()
        return Page(
            kind=step.kind,
            wording=step.wording or self.context.study.translate(phrase),
            playback=replace(
                playback, has_variants=True, reference=is_match, requires_reference=is_match
            ),
            options={"start": trial.detail["start"], "labels": step.labels},
        )

    def get_sounds(self, trial: Trial) -> Sequence[Sound]:
        values = [*trial.detail["values"], *[self.step.target] * (self.step.target is not None)]
        settings = tuple({self.step.parameter: value} for value in values)
        return self._sounds.get_trial_sounds(replace(trial, stimuli=settings))

    def get_upcoming_sounds(self) -> Sequence[Sound]:
        return self._sounds.get_unprocessed_sounds(len(self.answers) + 1)

    def is_valid_response(self, trial: Trial, value: Any) -> bool:
        return is_index(value, len(trial.detail["values"]))

    def simulate_response(self, trial: Trial, subject: SimulatedSubject) -> int:
        settings = [{self.step.parameter: value} for value in trial.detail["values"]]
        positions = self._box.encode_stimuli(settings)[:, 0]
        ideal = SIMULATED_IDEAL_SD * subject.draw_latent_value("adjust", self.step.parameter)
        if self.step.target is not None:
            ideal = self._to_position(self.step.target)
        error = self.context.make_rng("simulated", trial.number).normal(0, SIMULATED_ERROR_SD)
        bias = SIMULATED_START_BIAS * (positions[trial.detail["start"]] - ideal)
        return int(np.abs(positions - (ideal + bias + error)).argmin())

    def describe_answer(self, answer: Answer[int]) -> tuple[str, str]:
        start, value = get_adjustment(answer)
        return f"from {format_number(start)}", format_number(value)

    def get_plot_data(self) -> Sequence[object]:
        adjustments = [get_adjustment(answer) for answer in self.answers if answer.trial.is_scored]
        track = [(self._to_position(start), self._to_position(end)) for start, end in adjustments]
        caption, mean = "", None
        if track:
            mean = float(np.mean([end for _, end in track]))
            (setting,) = self._box.decode_points(np.array([[mean]]))
            caption = f"mean {format_number(setting[self.step.parameter])}"
        target = self.step.target
        return [
            AdjustmentPlotData(
                step_index=self.context.step_index,
                axis=build_axes(self._box)[0],
                trial_count=self.step.trials,
                track=track,
                mean=mean,
                target=None if target is None else self._to_position(target),
                caption=caption,
            )
        ]

    def _to_position(self, value: float) -> float:
        return float(self._box.encode_stimuli([{self.step.parameter: value}])[0, 0])


def get_adjustment(answer: Answer[int]) -> tuple[float, float]:
    """Return the parameter's start value and adjusted value."""
    values = answer.trial.detail["values"]
    return values[answer.trial.detail["start"]], values[answer.value]
