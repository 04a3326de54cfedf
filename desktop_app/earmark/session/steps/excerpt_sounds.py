"""The base class of the audio sources of steps whose stimuli are settings."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import replace

from earmark.session.steps.logic import StepContext
from earmark.session.trial import PlaybackOptions, Sound, Trial
from earmark.sound.processors import Setting
from earmark.study.steps.base.step import ListeningStep


class ExcerptSounds[S: ListeningStep](ABC):
    """A trial's `programme` is its excerpt. A stimulus is a setting, or None if unprocessed."""

    def __init__(self, step: S, context: StepContext, excerpts: Sequence[str]) -> None:
        self._step, self._context, self._excerpts = step, context, excerpts

    def get_excerpt(self, trial_index: int) -> str:
        """Return the excerpt for `trial_index`, in a rotation offset by the subject number."""
        offset = self._context.subject_number - 1
        return self._excerpts[(offset + trial_index) % len(self._excerpts)]

    def get_unprocessed_sounds(self, trial_index: int) -> list[Sound]:
        """Return the audio to preload for `trial_index`, whose settings are not yet known."""
        return self.get_sounds(self.get_excerpt(trial_index), [None])

    def build_playback_options(self) -> PlaybackOptions:
        playback = self._context.build_playback_options(self._step)
        return replace(playback, loop=playback.loop and not playback.fixed_order)

    @abstractmethod
    def get_sounds(self, excerpt: str, settings: Iterable[Setting | None]) -> list[Sound]: ...

    @abstractmethod
    def get_trial_sounds(self, trial: Trial) -> list[Sound]:
        """Return the sound of each stimulus, followed by the open reference if there is one."""
