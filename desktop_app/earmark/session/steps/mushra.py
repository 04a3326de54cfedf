"""MUSHRA (ITU-R BS.1534). A response has each pad's rating, from 0 to 100."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from earmark.session.plot_data import RatingPlotData
from earmark.session.steps.reference_logic import SliderLogic
from earmark.session.trial import Answer, Page, Trial
from earmark.study.steps.base.reference import REFERENCE
from earmark.study.steps.mushra import Mushra
from earmark.study.stimuli.sources import Stimulus
lazy from earmark.session.simulation.subject import SimulatedSubject

# At a gain of 1, a simulated listener rates these scores about 100, 27, 12 and 66.
_SIMULATED_SCORES = {REFERENCE: 10.0, "anchor70": -1.5, "anchor35": -3.0}
_SIMULATED_MEAN_SCORE = 1.0  # of the other conditions


class MushraLogic(SliderLogic[Mushra]):
    scale = (0, 100)

    def get_view_options(self) -> dict[str, Any]:
        return {"require_100": self.step.require_100, "sorting": self.step.sorting}

    def build_page(self, trial: Trial) -> Page:
        page = super().build_page(trial)
        return replace(page, playback=replace(page.playback, requires_reference=True))

    def is_valid_response(self, trial: Trial, value: Any) -> bool:
        return super().is_valid_response(trial, value) and (
            100 in value or not self.step.require_100
        )

    def get_true_score(self, question: str, stimulus: Stimulus, subject: SimulatedSubject) -> float:
        condition_score = _SIMULATED_MEAN_SCORE + subject.get_true_score(question, stimulus)
        return _SIMULATED_SCORES.get(self.step.get_condition_name(stimulus), condition_score)

    def simulate_response(self, trial: Trial, subject: SimulatedSubject) -> list[float]:
        positions = self.create_listener(trial, subject).answer(trial.stimuli, "rating")
        ratings = 100 * np.array(positions)
        if self.step.require_100:
            ratings[ratings.argmax()] = 100
        return [round(rating) for rating in ratings.tolist()]

    def build_plot_data(self, question: str, answers: Sequence[Answer]) -> RatingPlotData:
        ratings = (
            pair
            for a in answers
            for pair in zip(self.get_stimulus_names(a.trial), a.value, strict=True)
        )
        return RatingPlotData(
            question=question, unit="MUSHRA rating", limits=self.scale, ratings=tuple(ratings)
        )
