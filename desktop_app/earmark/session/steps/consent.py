"""A consent form. A response is whether the subject agrees."""

from dataclasses import replace
from typing import Any

from earmark.session.steps.instructions import TextLogic
from earmark.session.trial import Answer, Trial
from earmark.study.steps.consent import Consent
lazy from earmark.session.simulation.subject import SimulatedSubject


class ConsentLogic(TextLogic[Consent, bool]):
    def select_trial(self) -> Trial | None:
        # Log the exact text that was agreed to, even if it came from a file.
        trial = super().select_trial()
        return trial and replace(
            trial, detail={"text": self.step.read_markdown(self.context.resources)}
        )

    def is_valid_response(self, trial: Trial, value: Any) -> bool:
        return isinstance(value, bool)

    def simulate_response(self, trial: Trial, subject: SimulatedSubject) -> bool:
        return True

    def is_refusal(self, answer: Answer[bool]) -> bool:
        return not answer.value

    def describe_answer(self, answer: Answer[bool]) -> tuple[str, str]:
        return "consent", "agreed" if answer.value else "declined"
