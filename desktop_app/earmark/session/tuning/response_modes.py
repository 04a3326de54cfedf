"""The response modes of a search: each one's view, validation and observations."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from earmark.session.responses import (
    are_numbers,
    describe_pair,
    format_setting,
    is_index,
    is_number,
)
from earmark.session.trial import Answer, Trial
lazy from earmark import Learner
lazy from earmark.learning.listeners import SimulatedListener

_REVISION_PROBABILITY = 0.25  # probability that a simulated listener revises an earlier rating


class ResponseMode(ABC):
    view: ClassVar[str]
    question_phrase: ClassVar[str]  # the phrase key of the default question
    keeps_settings: ClassVar[bool] = False  # whether each trial includes all earlier settings
    has_variants: ClassVar[bool] = False  # whether a slider selects the setting that plays

    @abstractmethod
    def is_valid_response(self, trial: Trial, value: Any) -> bool: ...

    @abstractmethod
    def simulate_response(
        self, trial: Trial, listener: SimulatedListener, rng: np.random.Generator
    ) -> Any:
        """Return a simulated listener's response."""

    @abstractmethod
    def describe_answer(self, answer: Answer) -> tuple[str, str]: ...

    def get_judged_settings(self, answer: Answer) -> Sequence[Any]:
        """Return the settings that the live plot shows for `answer`."""
        return answer.trial.stimuli

    def to_observations(self, answer: Answer) -> dict[int, tuple[Any, Any]]:
        """Return (stimuli, response) by key. Each replaces any earlier one with its key."""
        return {answer.trial.number: (answer.trial.stimuli, answer.value)}

    def merge_observations(self, answers: Sequence[Answer]) -> list[tuple[Any, Any]]:
        """Return each (stimuli, response) of `answers` that no later answer replaces."""
        observations = {
            key: observation
            for answer in answers
            for key, observation in self.to_observations(answer).items()
        }
        return list(observations.values())

    def tell_all(self, learner: Learner, answers: Sequence[Answer]) -> Learner:
        for stimuli, value in self.merge_observations(answers):
            learner.tell(stimuli, value)
        return learner


class ChoiceMode(ResponseMode):
    view, question_phrase = "compare", "tune.ask_pair"
    kind: ClassVar[Any] = "choice"

    def is_valid_response(self, trial: Trial, value: Any) -> bool:
        return is_index(value, 2)

    def simulate_response(
        self, trial: Trial, listener: SimulatedListener, rng: np.random.Generator
    ) -> Any:
        return listener.answer(trial.stimuli, kind=self.kind)

    def describe_answer(self, answer: Answer) -> tuple[str, str]:
        names = [format_setting(setting) for setting in answer.trial.stimuli]
        return describe_pair(names, answer.value, slider=self.kind == "degree")


class DegreeMode(ChoiceMode):
    kind = "degree"

    def is_valid_response(self, trial: Trial, value: Any) -> bool:
        return is_number(value)


class RatingMode(ResponseMode):
    view, question_phrase = "tune", "tune.ask_rating"

    def is_valid_response(self, trial: Trial, value: Any) -> bool:
        return is_number(value)

    def simulate_response(
        self, trial: Trial, listener: SimulatedListener, rng: np.random.Generator
    ) -> Any:
        return listener.answer(trial.stimuli, kind="rating")[0]

    def describe_answer(self, answer: Answer) -> tuple[str, str]:
        return format_setting(answer.trial.stimuli[0]), f"{answer.value:.0%}"


class LineMode(ResponseMode):
    """Each trial has the settings along a line, in order. A response is the index of the best."""

    view, question_phrase, has_variants = "adjust", "adjust.ask_preferred", True

    def is_valid_response(self, trial: Trial, value: Any) -> bool:
        return is_index(value, len(trial.stimuli))

    def simulate_response(
        self, trial: Trial, listener: SimulatedListener, rng: np.random.Generator
    ) -> Any:
        return listener.answer(trial.stimuli, kind="line")

    def get_judged_settings(self, answer: Answer) -> Sequence[Any]:
        return [answer.trial.stimuli[answer.value]]

    def describe_answer(self, answer: Answer) -> tuple[str, str]:
        line = answer.trial.stimuli
        ends = f"{format_setting(line[0])} to {format_setting(line[-1])}"
        return ends, format_setting(line[answer.value])


class BoardMode(ResponseMode):
    """Each trial has all earlier settings and a new one, last. A response rates them all.

    `detail["placed"]` has the initial ratings of the earlier settings.
    """

    view, question_phrase, keeps_settings = "board", "tune.ask_board", True

    def is_valid_response(self, trial: Trial, value: Any) -> bool:
        return are_numbers(value, len(trial.stimuli), 0, 1)

    def simulate_response(
        self, trial: Trial, listener: SimulatedListener, rng: np.random.Generator
    ) -> Any:
        ratings = [*trial.detail["placed"], *listener.answer(trial.stimuli[-1:], kind="rating")]
        if rng.random() < _REVISION_PROBABILITY:
            index = rng.integers(len(ratings))
            (new_rating,) = listener.answer([trial.stimuli[index]], kind="rating")
            ratings[index] = (ratings[index] + new_rating) / 2
        return ratings

    def to_observations(self, answer: Answer) -> dict[int, tuple[Any, Any]]:
        previous_ratings = [*answer.trial.detail["placed"], None]
        entries = enumerate(zip(answer.trial.stimuli, answer.value, previous_ratings, strict=True))
        return {
            index: ([setting], rating)
            for index, (setting, rating, previous) in entries
            if rating != previous
        }

    def describe_answer(self, answer: Answer) -> tuple[str, str]:
        moved_count = len(self.to_observations(answer)) - 1
        response_text = f"{answer.value[-1]:.0%}" + f", and moved {moved_count}" * bool(moved_count)
        return format_setting(answer.trial.stimuli[-1]), response_text


RESPONSE_MODES: dict[str, ResponseMode] = {
    "choice": ChoiceMode(),
    "degree": DegreeMode(),
    "rating": RatingMode(),
    "board": BoardMode(),
    "line": LineMode(),
}
