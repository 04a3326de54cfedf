"""Base classes for steps without listening trials."""

from typing import Any

from earmark.session.steps.logic import StepLogic
from earmark.session.trial import Answer, Trial
from earmark.study.steps.base.step import Step
lazy from earmark.session.simulation.subject import SimulatedSubject


class FormLogic[S: Step, R](StepLogic[S, R]):
    """By default, shows one page whose only valid response is None."""

    def select_trial(self) -> Trial | None:
        return None if self.answers else Trial(role="form")

    def is_valid_response(self, trial: Trial, value: Any) -> bool:
        return value is None

    def simulate_response(self, trial: Trial, subject: SimulatedSubject) -> Any:
        return None

    def describe_answer(self, answer: Answer) -> tuple[str, str]:
        return self.step.kind, "done"


class EquipmentLogic[S: Step, R](FormLogic[S, R]):
    """A step repeated when equipment changes: one device's level may be harmful on another."""

    is_equipment_specific = True

    def get_current_equipment_answers(self) -> list[Answer]:
        equipment_index = self.context.shared_state.equipment_index
        return [answer for answer in self.answers if get_equipment_index(answer) == equipment_index]

    def build_form_trial(self, **detail: Any) -> Trial:
        return Trial(
            role="form", detail=detail | {"equipment": self.context.shared_state.equipment_index}
        )


def get_equipment_index(answer: Answer) -> int:
    return int(answer.trial.detail.get("equipment", 0))
