"""A timed break."""

from earmark.session.steps.form_logic import FormLogic
from earmark.session.trial import Page, Trial
from earmark.study.steps.rest import Rest


class RestLogic(FormLogic[Rest, None]):
    def build_page(self, trial: Trial) -> Page:
        return Page(
            kind=self.step.kind,
            wording=self.step.wording or self.context.study.translate("rest.wording"),
            options={"seconds": self.step.estimate_duration(self.context.resources)},
        )
