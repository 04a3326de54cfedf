"""ITU-R BS.1116. A response has each pad's grade: 5.0 for one, 1.0 to 4.9 for the other."""

from collections.abc import Sequence
from typing import Any

from earmark.session.plot_data import RatingPlotData
from earmark.session.steps.reference_logic import SliderLogic
from earmark.session.trial import Answer, Trial
from earmark.study.steps.base.reference import REFERENCE
from earmark.study.steps.bs1116 import Bs1116
lazy from earmark.session.simulation.subject import SimulatedSubject


def compute_grades(names: list[str], grades: list[float]) -> dict[str, Any]:
    """Return a trial's grades. `rating`, the difference grade, is > 0 if the reference lost."""
    pad = 1 - names.index(REFERENCE)
    return {
        "item": names[pad],
        "rating": round(grades[pad] - grades[1 - pad], 1),
        "grade": grades[pad],
        "reference_grade": grades[1 - pad],
        "pad": pad + 1,
    }


class Bs1116Logic(SliderLogic[Bs1116]):
    scale = (1, 5)

    def is_valid_response(self, trial: Trial, value: Any) -> bool:
        return super().is_valid_response(trial, value) and value.count(5) == 1

    def get_feedback(self, answer: Answer[list[float]]) -> bool | None:
        if answer.trial.is_scored and not self.step.feedback:
            return None
        return bool(
            compute_grades(self.get_stimulus_names(answer.trial), answer.value)["rating"] < 0
        )

    def simulate_response(self, trial: Trial, subject: SimulatedSubject) -> list[float]:
        position = self.create_listener(trial, subject).answer(trial.stimuli, "degree")
        grade = round(min(5 - 4 * abs(2 * position - 1), 4.9), 1)
        return [grade, 5.0] if position > 0.5 else [5.0, grade]

    def build_plot_data(self, question: str, answers: Sequence[Answer]) -> RatingPlotData:
        cells = [
            compute_grades(self.get_stimulus_names(answer.trial), answer.value)
            for answer in answers
        ]
        ratings = tuple((row["item"], row["rating"]) for row in cells)
        return RatingPlotData(
            question=question, unit="difference grade", limits=(-4, 0), ratings=ratings
        )
