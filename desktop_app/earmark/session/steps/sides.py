"""The left/right check. A response is the ear that heard the tone: 0 for left, 1 for right."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from earmark.session.responses import is_index
from earmark.session.steps.form_logic import EquipmentLogic
from earmark.session.trial import Answer, Page, PlaybackOptions, Sound, Trial
from earmark.sound.files import Audio
from earmark.sound.levels import TARGET_LUFS
from earmark.sound.signals import make_test_tone
from earmark.study.steps.sides import Sides
lazy from earmark.session.simulation.subject import SimulatedSubject

_EARS = ("left", "right")
_MAX_ATTEMPTS = 3


def _make_tone(ear: int, rate: int) -> Audio:
    return Audio(make_test_tone(rate).samples * np.eye(2, dtype=np.float32)[ear], rate)


def _is_correct(answer: Answer) -> bool:
    return bool(answer.value == answer.trial.detail["ear"])


def has_passed_check(step: Sides, answers: Sequence[Answer]) -> bool:
    last = answers[-step.trials :]
    both_ears = len({answer.value for answer in last}) == 2
    return len(last) == step.trials and all(map(_is_correct, last)) and both_ears


class SidesLogic(EquipmentLogic[Sides, int]):
    def select_trial(self) -> Trial | None:
        answers = self.get_current_equipment_answers()
        if has_passed_check(self.step, answers):
            return None
        if len(answers) >= _MAX_ATTEMPTS * self.step.trials:
            self.context.report_error(
                "The subject failed the left/right check. Check the headphones."
            )
            return None
        index_in_pair = len(answers) % 2  # each pair of trials covers both ears
        ears = self.context.make_secret_rng(len(self.answers) - index_in_pair).permutation(2)
        return self.build_form_trial(ear=int(ears[index_in_pair]))

    def build_page(self, trial: Trial) -> Page:
        missed = not all(map(_is_correct, self.get_current_equipment_answers()[-1:]))
        return Page(
            kind=self.step.kind,
            wording=self.context.study.translate("sides.wording"),
            playback=PlaybackOptions(listen_at_least=0.7),
            options={"missed": missed},
        )

    def get_sounds(self, trial: Trial) -> Sequence[Sound]:
        ear = trial.detail["ear"]
        # Quiet stimuli imply a high gain at the output, so the tone is attenuated too.
        level_lufs = self.context.resources.calibrated_lufs or self.context.study.level
        gain_db = min(level_lufs - TARGET_LUFS, 0.0)
        return [Sound(key=("check tone", ear), load=partial(_make_tone, ear), gain_db=gain_db)]

    def is_valid_response(self, trial: Trial, value: Any) -> bool:
        return is_index(value, 2)

    def simulate_response(self, trial: Trial, subject: SimulatedSubject) -> int:
        return int(trial.detail["ear"])

    def get_feedback(self, answer: Answer[int]) -> bool | None:
        return _is_correct(answer)

    def describe_answer(self, answer: Answer[int]) -> tuple[str, str]:
        return f"tone on the {_EARS[answer.trial.detail['ear']]}", _EARS[answer.value]
