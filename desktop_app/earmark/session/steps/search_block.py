"""The block of one question in a search over a processor's settings."""

from collections.abc import Sequence
from typing import Any

from earmark.session.steps.audiogram import get_current_audiogram, read_audiogram
from earmark.session.steps.block import QuestionBlock
from earmark.session.steps.logic import StepContext
from earmark.session.steps.processed_sounds import ProcessedSounds
from earmark.session.store.catalogue import SessionEntry
from earmark.session.trial import Answer, Role, Trial
from earmark.session.tuning.response_modes import RESPONSE_MODES
from earmark.session.tuning.results import refit_learner
from earmark.sound.processors import Setting
from earmark.study.learners import build_box
from earmark.study.steps.tune import Tune
lazy from earmark.learning.box_panel import pool_settings


class SearchBlock(QuestionBlock):
    def __init__(
        self, question: str, step: Tune, context: StepContext, sounds: ProcessedSounds
    ) -> None:
        self.name = step.get_label(context.step_index)
        self.step, self.response_mode, self._sounds = step, RESPONSE_MODES[step.answer], sounds
        # (the learner's handle, the observation), by observation key
        self._active_observations: dict[int, tuple[int, Any]] = {}
        self._answers: list[Answer] = []  # includes practice
        self.regret_history: dict[int, float] = {}  # by answer count, at each plot update
        super().__init__(question, step, context, ())

    @property
    def answers(self) -> list[Answer]:
        return [answer for answer, _ in self.observations]

    def get_recommendation(self, after: int | None = None, kernel: Any = None) -> Setting:
        """Return the best setting, optionally from the first `after` answers or with `kernel`."""
        learner = self.learner
        if after or kernel:
            learner = refit_learner(
                self.step, self.answers[:after], kernel=kernel, panel=self.panel
            )
        best: Setting = learner.best()
        return best

    def get_excerpt(self, ahead: int = 0) -> str:
        """Return the excerpt of the next trial, or of the trial `ahead` after that."""
        # A board's settings are rated relative to each other, so it uses a single excerpt.
        return self._sounds.get_excerpt(
            0 if self.response_mode.keeps_settings else len(self._answers) + ahead
        )

    def compute_convergence(self) -> float | None:
        return super().compute_convergence() if self.step.stop_at else None

    def build_trial(self, role: Role, stimuli: Sequence[Any], detail: Any = None) -> Trial:
        detail = {**(detail or {}), "rate": self._context.resources.rate}
        excerpt = self.get_excerpt()
        if role == "repeat":
            excerpt = next(
                a.trial for a in self._answers if a.trial.number == detail["repeats"]
            ).programme
        if self.response_mode.has_variants:
            rng = self._context.make_rng(self.question, "start", len(self._answers))
            detail["start"] = int(rng.integers(len(stimuli)))
        if self.response_mode.keeps_settings:
            board = [a for a in self._answers if a.trial.is_scored == (role != "practice")][-1:]
            detail["placed"] = [rating for last in board for rating in last.value]
            stimuli = [*(setting for last in board for setting in last.trial.stimuli), *stimuli]
        return Trial(
            stimuli=tuple(stimuli),
            question=self.question,
            programme=excerpt,
            role=role,
            detail=detail,
        )

    def apply_answer(self, answer: Answer) -> None:
        super().apply_answer(answer)
        self._answers.append(answer)

    def undo_answer(self, answer: Answer) -> None:
        super().undo_answer(answer)
        self._answers.pop()

    def add_observation(self, answer: Answer) -> Any:
        return self._replace_observations(self.response_mode.to_observations(answer))

    def retract_observation(self, handle: Any) -> None:
        self._replace_observations(handle)

    def pool_panel(self, earlier: Sequence[tuple[SessionEntry, Any]]) -> Any:
        box = build_box(self.step)
        return pool_settings(
            box,
            [summary for _, summary in earlier],
            audiograms=[read_audiogram(entry.path) for entry, _ in earlier],
            audiogram=get_current_audiogram(self._context),
            sounds=self._sounds.compute_features(box.decode_points(box.landmarks())),
        )

    def _replace_observations(self, observations: dict[int, Any]) -> dict[int, Any]:
        """Replace observations by key, None to delete; return the mapping that reverts this."""
        undo = {}
        for key, observation in observations.items():
            handle, undo[key] = self._active_observations.pop(key, (0, None))
            if undo[key]:
                self.learner.retract(handle)
            if observation:
                self._active_observations[key] = self.learner.tell(*observation), observation
        return undo
