"""Breaks that are inserted between trials after a number of trials or minutes."""

from collections.abc import Sequence

from earmark.session.trial import Answer, Page
from earmark.study.definition import Study


class BreakSchedule:
    """Derives breaks from the logged answers, so that a resumed session has the same ones."""

    def __init__(self, study: Study) -> None:
        self._study = study
        # The number of active answers at the end of the last break. An undo does not lower it, so
        # the break is not repeated.
        self.answer_count_at_break = 0

    def is_due(self, answers: Sequence[Answer]) -> bool:
        """Return whether a break follows the active `answers`. A `rest` step counts as a break."""
        study = self._study
        if not (study.break_every_trials or study.break_every_minutes):
            return False
        response_times = []
        for answer in reversed(answers[self.answer_count_at_break :]):
            if study.steps[answer.trial.step_index].kind == "rest":
                break
            if answer.trial.role != "form":
                response_times.append(answer.metrics.response_time)
        return study.is_break_due(len(response_times), sum(response_times))

    def build_page(self) -> Page:
        return Page(
            kind="rest",
            wording=self._study.translate("rest.wording"),
            options={"seconds": 60 * self._study.break_minutes},
            is_form=True,
        )
