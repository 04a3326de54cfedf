"""The interface between the session runner and every step kind."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from earmark.errors import EarmarkError
from earmark.session.randomization import derive_rng
from earmark.session.store.catalogue import SessionEntry
from earmark.session.trial import Answer, Page, PlaybackOptions, Sound, Trial
from earmark.sound.checksums import compute_checksum
from earmark.sound.files import Audio
from earmark.storage.name_matching import format_relative_path
from earmark.study.definition import AudioStep, Study
from earmark.study.steps.base.step import ListeningStep, Step
from earmark.study.stimuli.reading import read_stimulus
from earmark.study.stimuli.resources import StepResources
from earmark.study.stimuli.sources import Stimulus
lazy from earmark.session.simulation.subject import SimulatedSubject


def verify_checksum(path: Path, directory: Path, checksums: Mapping[str, str]) -> Path:
    """Return `path`; raise if its checksum differs from the session's `checksums`."""
    if compute_checksum(path) != checksums.get(format_relative_path(path, directory)):
        raise EarmarkError(f"{path}: the file has changed since the session began. Restore it.")
    return path


@dataclass(kw_only=True)
class SharedSessionState:
    """State shared by a session's steps: the booth's state, and results for later steps."""

    equipment_index: int = 0  # number of changes of device, computer or calibration
    ceiling_dbfs: float = 0.0
    volume_db: float = 0.0  # the playback level that the subject set; applies to every page
    audiogram: Any = None
    answers: list[Answer] = field(default_factory=list)  # of all steps, except undone ones
    searches: dict[int, Any] = field(default_factory=dict)  # by step index
    revealed_counts: Counter[int] = field(default_factory=Counter)  # undos after feedback, by step


@dataclass(frozen=True, kw_only=True)
class StepContext:
    """A step's resources, random seed and access to its session."""

    study: Study
    step_index: int  # the step's index in the study file
    resources: StepResources
    seed: int  # derived from the session's seed and the step index
    subject_number: int
    group: str
    checksums: Mapping[str, str]
    shared_state: SharedSessionState
    find_earlier_sessions: Callable[[], Sequence[SessionEntry]]
    """Return other subjects' ended sessions with this step and audio. Modes are never mixed."""
    get_initial_value: Callable[[str, Callable[[], Any]], Any]
    """Compute a named JSON value and log it, or return the logged value when resuming."""
    report_error: Callable[[str], None]
    """Log a non-fatal error."""
    logs_convergence: bool = True  # with each trial, which needs a fit even for random trials

    def make_rng(self, *purpose: object) -> np.random.Generator:
        """Return a generator determined by the step's seed and `purpose`.

        The `purpose` values determine the trials that a seed gives, so they must never change.
        """
        return derive_rng(self.seed, *purpose)

    def make_secret_rng(self, trial_index: int) -> np.random.Generator:
        """Return a generator for the correct answer's position, reseeded after an undo.

        An undo after feedback would otherwise present a trial whose answer the subject knows.
        """
        return self.make_rng(
            "secret", trial_index, self.shared_state.revealed_counts[self.step_index]
        )

    def verify_file(self, path: Path) -> Path:
        return verify_checksum(path, self.resources.directory, self.checksums)

    def get_sound(self, stimulus_id: str) -> Sound:
        """Return a stimulus's audio, with the gain in dB that sets its playback level."""
        stimulus, step = self.resources.by_id[stimulus_id], self.study.steps[self.step_index]
        # `loudness: off` plays a file unmodified; any other mode could amplify its offset.
        is_normalised = isinstance(step, AudioStep) and self.study.get_loudness_mode(step) != "off"
        keep_dc = not (is_normalised and self.resources.infos[stimulus_id].dc_offset > 0)
        return Sound(
            key=(stimulus.path, stimulus.processing, stimulus.anchor_hz, keep_dc),
            load=partial(self._read_audio, stimulus, keep_dc),
            gain_db=self.resources.gains_db[stimulus_id],
        )

    def _read_audio(self, stimulus: Stimulus, keep_dc: bool, rate: int) -> Audio:
        # The gain was computed for the original files, and could be dangerously loud for others.
        self.verify_file(stimulus.path)
        for path in stimulus.processing.processor.list_files() if stimulus.processing else ():
            self.verify_file(path)
        return read_stimulus(stimulus, rate, keep_dc=keep_dc)

    def build_playback_options(self, step: ListeningStep) -> PlaybackOptions:
        return PlaybackOptions(
            listen_at_least=step.listen_at_least,
            keep_position=step.should_keep_position(self.resources),
            loop=step.loop,
            waveform=step.waveform,
            reference=step.reference is not None,
            fixed_order=step.playback == "fixed",
            autoplay=step.autoplay,
            autoplay_seconds=step.autoplay_seconds,
            gap=step.gap,
            replays=step.replays,
        )

    def find_reference_ids(self, step: ListeningStep, programme: str) -> list[str]:
        """Return the ID of the step's open reference for `programme`, in a list; else []."""
        key = (programme, step.reference)
        return [
            stimulus.id
            for stimulus in self.resources.stimuli
            if (stimulus.programme, stimulus.name) == key
        ]


class StepLogic[S: Step, R](ABC):
    """The logic of one step of one session. `S` is its schema, and `R` its response type.

    Each step kind subclasses this and is listed in `earmark.session.steps.registry`. A session
    resumes by constructing the logic and replaying the logged answers, so `select_trial` may depend
    only on those, on the restored state and on the context. After `undo_answer` it must return the
    same trial, except for values drawn from `context.make_secret_rng`.
    """

    is_personal: ClassVar[bool] = False
    """Whether answers go to the personal file. They are `None` if that has been deleted."""

    is_independent: ClassVar[bool] = False
    """Whether it needs nothing from earlier steps, so that its first sounds can be preloaded."""

    is_equipment_specific: ClassVar[bool] = False
    """Whether its answers apply to one device only, so that a change of equipment reopens it."""

    def __init__(self, step: S, context: StepContext) -> None:
        self.step = step
        self.context = context
        self.answers: list[Answer[R]] = []  # excludes undone answers; oldest first

    @abstractmethod
    def select_trial(self) -> Trial | None:
        """Return the next trial, or None if the step is complete."""

    @abstractmethod
    def build_page(self, trial: Trial) -> Page:
        """Return the part of `trial` that the subject may see."""

    @abstractmethod
    def is_valid_response(self, trial: Trial, value: object) -> bool:
        """Return whether the JSON `value` is a valid response. Only valid ones are logged."""

    @abstractmethod
    def simulate_response(self, trial: Trial, subject: SimulatedSubject) -> R:
        """Return a simulated subject's response."""

    @abstractmethod
    def describe_answer(self, answer: Answer[R]) -> tuple[str, str]:
        """Return short descriptions of the stimuli and of the response, for the console."""

    def get_sounds(self, trial: Trial) -> Sequence[Sound]:
        """Return the audio of each pad, then any open reference."""
        return ()

    def get_upcoming_sounds(self) -> Iterable[Sound]:
        """Return sounds to preload during the current trial, the most probable first."""
        return ()

    def apply_answer(self, answer: Answer[R]) -> None:
        self.answers.append(answer)

    def undo_answer(self) -> None:
        """Remove the last answer."""
        self.answers.pop()

    def get_state(self, trial: Trial) -> Any:
        """Return JSON to log with `trial`: the state that resuming needs besides the answers."""
        return None

    def restore_state(self, trial: Trial, state: Any) -> None:
        """Restore the `state` logged with `trial`, which is the last trial of its question."""

    def prepare_next_trial(self) -> None:
        """Precompute during the current trial. This must not affect which trials are selected."""

    def get_feedback(self, answer: Answer[R]) -> bool | None:
        """Return whether `answer` was correct, or None if the subject gets no feedback."""
        return None

    def is_refusal(self, answer: Answer[R]) -> bool:
        """Return whether `answer` declines consent, which ends the session."""
        return False

    def count_skipped_trials(self) -> int:
        """Return the number of planned trials that will not be presented."""
        return 0

    def get_plot_data(self) -> Sequence[object]:
        """Return immutable data for the console's plots."""
        return ()

    def build_summary(self) -> Any:
        """Return JSON to log at the session's end, for later subjects' models and for export."""
        return None
