"""The subject sets the playback level. A response is the volume in dB, at most 0."""

from collections.abc import Sequence
from typing import Any

from earmark.session.responses import is_number
from earmark.session.steps.form_logic import EquipmentLogic
from earmark.session.steps.logic import StepContext
from earmark.session.trial import Answer, Page, PlaybackOptions, Sound, Trial
from earmark.study.steps.level import Level
lazy from earmark.session.simulation.subject import SimulatedSubject


class LevelLogic(EquipmentLogic[Level, float]):
    def __init__(self, step: Level, context: StepContext) -> None:
        super().__init__(step, context)
        self._previous_volumes_db: list[float] = []  # the volume that each answer replaced

    def select_trial(self) -> Trial | None:
        return None if self.get_current_equipment_answers() else self.build_form_trial()

    def build_page(self, trial: Trial) -> Page:
        return Page(
            kind=self.step.kind,
            wording=self.step.wording or self.context.study.translate("level.wording"),
            playback=PlaybackOptions(listen_at_least=1.0, loop=True, keep_position=True),
            options={"range_db": self.step.range_db},
        )

    def get_sounds(self, trial: Trial) -> Sequence[Sound]:
        return [self.context.get_sound(self.step.stimulus or self.context.resources.stimuli[0].id)]

    def is_valid_response(self, trial: Trial, value: Any) -> bool:
        return is_number(value, -self.step.range_db, 0)

    def simulate_response(self, trial: Trial, subject: SimulatedSubject) -> float:
        return -self.step.range_db * subject.rng.uniform(0.1, 0.5)

    def apply_answer(self, answer: Answer[float]) -> None:
        super().apply_answer(answer)
        self._previous_volumes_db.append(self.context.shared_state.volume_db)
        self._set_playback_level(answer.value)

    def undo_answer(self) -> None:
        super().undo_answer()
        self._set_playback_level(self._previous_volumes_db.pop())

    def describe_answer(self, answer: Answer[float]) -> tuple[str, str]:
        return "level", f"{answer.value:+.1f} dB"

    def _set_playback_level(self, volume_db: float) -> None:
        """Set the volume of all later pages, in dB relative to the study's level."""
        self.context.shared_state.volume_db = volume_db
