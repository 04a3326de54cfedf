"""Familiarisation: the subject hears examples from each programme, and gives no response."""

from collections.abc import Sequence

from earmark.session.steps.form_logic import FormLogic
from earmark.session.trial import Answer, Page, Sound, Trial
from earmark.study.steps.familiarise import Familiarise
from earmark.study.stimuli.sources import group_by_programme


class FamiliariseLogic(FormLogic[Familiarise, None]):
    def select_trial(self) -> Trial | None:
        groups = list(group_by_programme(self.context.resources.stimuli).items())
        if len(self.answers) == len(groups):
            return None
        programme, group = groups[
            self.context.make_rng().permutation(len(groups))[len(self.answers)]
        ]
        indices = self.context.make_rng(programme).permutation(len(group))[: self.step.examples]
        return Trial(
            stimuli=tuple(group[i].id for i in indices), programme=programme, role="practice"
        )

    def build_page(self, trial: Trial) -> Page:
        return Page(
            kind=self.step.kind,
            wording=self.step.wording or self.context.study.translate("familiarise.wording"),
            playback=self.context.build_playback_options(self.step),
        )

    def get_sounds(self, trial: Trial) -> Sequence[Sound]:
        ids = (*trial.stimuli, *self.context.find_reference_ids(self.step, trial.programme))
        return [self.context.get_sound(stimulus_id) for stimulus_id in ids]

    def describe_answer(self, answer: Answer[None]) -> tuple[str, str]:
        return " · ".join(answer.trial.stimuli), "heard"
