"""A page of text."""

from functools import cached_property
from typing import Any

from earmark.session.steps.form_logic import FormLogic
from earmark.session.trial import Page, Trial
from earmark.study.steps.base.text import TextStep


class TextLogic[T: TextStep, R](FormLogic[T, R]):
    def build_page(self, trial: Trial) -> Page:
        return Page(kind=self.step.kind, wording=self.step.heading, options=self._prose)

    @cached_property
    def _prose(self) -> dict[str, Any]:
        prose = self.step.render_text(self.context.resources)
        return {"html": prose.html, "pictures": prose.images}
