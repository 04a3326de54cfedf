"""The prepared files of a threshold step, addressed by value as a processor's settings are."""

from collections.abc import Iterable

from earmark.session.steps.excerpt_sounds import ExcerptSounds
from earmark.session.steps.logic import StepContext
from earmark.session.steps.reference_logic import set_duration
from earmark.session.trial import Sound, Trial
from earmark.sound.processors import Setting
from earmark.study.steps.threshold import Threshold
from earmark.study.stimuli.sources import group_by_programme


class ConditionSounds(ExcerptSounds[Threshold]):
    """An excerpt is a programme, and None is the standard."""

    def __init__(self, step: Threshold, context: StepContext) -> None:
        self._ids = {
            programme: {stimulus.name: stimulus.id for stimulus in group}
            for programme, group in group_by_programme(context.resources.stimuli).items()
        }
        super().__init__(step, context, list(self._ids))

    def get_trial_sounds(self, trial: Trial) -> list[Sound]:
        sounds = self.get_sounds(trial.programme, trial.stimuli)
        if self._step.reference:
            sounds.append(self._get_sound(trial.programme, self._step.reference))
        return sounds

    def get_sounds(self, excerpt: str, settings: Iterable[Setting | None]) -> list[Sound]:
        step, conditions = self._step, self._step.conditions_by_value
        names = (
            conditions[setting[step.parameter]] if setting else step.standard_condition
            for setting in settings
        )
        return [self._get_sound(excerpt, name) for name in names]

    def _get_sound(self, programme: str, name: str) -> Sound:
        """A programme's files get equal durations, so that no interval is identified by length."""
        ids, infos = self._ids[programme], self._context.resources.infos
        seconds = max(infos[stimulus_id].seconds for stimulus_id in ids.values())
        return set_duration(self._context.get_sound(ids[name]), seconds)
