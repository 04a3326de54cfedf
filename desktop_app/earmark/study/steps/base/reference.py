"""The base schema of steps that compare every condition with a reference, in a fixed design."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import ClassVar

from pydantic import Field

from earmark.study.issues import ValidationIssue
from earmark.study.schema.base import Text
from earmark.study.schema.chain import ConditionsMixin
from earmark.study.schema.questions import Questions
from earmark.study.steps.base.step import ListeningStep, StudyContext
from earmark.study.stimuli.resources import StepResources
from earmark.study.stimuli.sources import Stimulus, group_by_programme

REFERENCE = "reference"
"""The reference's name in results, whatever its files are called."""

_MAX_TRIALS = 100_000
_MAX_TRAINING_TRIALS = 4

type Signals = tuple[Stimulus, ...]
"""The stimuli of one trial: the reference first, then the conditions."""


class ReferenceStep(ConditionsMixin, ListeningStep):
    """Every subject gets the same trials, in random order."""

    default_loudness = "common"
    seconds_per_signal: ClassVar[float] = 10.0
    uses_sliders: ClassVar[bool] = False  # one per hidden signal, movable only while it plays

    reference: Text = REFERENCE
    """The condition, or stimulus id, against which the others are judged."""
    questions: Questions
    rounds: int = Field(default=1, ge=1, le=1000)
    """The number of presentations of each trial."""
    training: bool = True
    """Whether the step starts with training trials, which are excluded from the results."""
    training_only: bool = False
    """Whether all of the step's trials are training for later steps."""

    @property
    def default_wording_key(self) -> str:
        """The phrase key for a question without its own wording."""
        return f"{self.kind}.wording"

    def get_condition_name(self, stimulus: Stimulus) -> str:
        return REFERENCE if stimulus.name == self.reference else stimulus.name

    def get_condition_names(self, ids: Iterable[str], stimuli: Mapping[str, Stimulus]) -> list[str]:
        return [self.get_condition_name(stimuli[stimulus_id]) for stimulus_id in ids]

    def group_programmes(self, resources: StepResources) -> list[Signals]:
        """Return each programme's stimuli, the reference first."""
        return [
            tuple(sorted(group, key=lambda stimulus: stimulus.name != self.reference))
            for group in group_by_programme(resources.stimuli).values()
        ]

    def build_design(self, resources: StepResources) -> list[Signals]:
        """Return the trials of one round."""
        return [
            (reference, condition)
            for reference, *conditions in self.group_programmes(resources)
            for condition in conditions
        ]

    def select_training_trials(self, design: Sequence[Signals]) -> list[Signals]:
        """Return the first trials of `design` that give one per condition, up to a limit."""
        if self.training_only or not self.training:
            return []
        by_condition = {signals[-1].name: signals for signals in design}
        return list(by_condition.values())[:_MAX_TRAINING_TRIALS]

    def has_aligned_stimuli(self, resources: StepResources) -> bool:
        return True

    def find_issues(
        self, study: StudyContext, resources: StepResources
    ) -> Iterator[ValidationIssue]:
        inherited = super().find_issues(study, resources)
        if self.uses_sliders:
            limits = {"playback": self.playback != "free", "replays": self.replays is not None}
            for key in filter(limits.get, limits):
                message = "a slider moves only while its signal plays, so playback must be free."
                yield ValidationIssue((key,), f"{message} Delete `{key}`.")
            inherited = (issue for issue in inherited if issue.key_path != ("loop",))
        yield from inherited
        for programme, group in group_by_programme(resources.stimuli).items():
            if len(group) < 2:
                subject = f"programme {programme!r} has" if programme else "there is"
                message = f"{subject} no condition to compare with the reference. Add audio."
                yield ValidationIssue(("stimuli",), message)
        names = {stimulus.name for stimulus in resources.stimuli}
        if self.reference in names:
            for name in names - {self.reference}:
                if name.casefold() == REFERENCE:
                    message = (
                        f"{name!r} would be confused with the hidden reference in the results."
                    )
                    yield ValidationIssue(
                        ("reference",), f"{message} Rename it, or make it the reference."
                    )
        if self.count_trials(resources) > _MAX_TRIALS:
            message = f"this step would have over {_MAX_TRIALS:,} trials. Reduce `rounds`."
            yield ValidationIssue(("rounds",), message)
        if self.training_only and not self.training:
            message = "`training_only` contradicts `training: false`. Delete one of them."
            yield ValidationIssue(("training",), message)
        if self.training_only and any(map(self._can_follow_test_step, study.steps)):
            message = "training would be mixed with the test trials. Delete this line."
            yield ValidationIssue(("shuffle" if self.shuffle else "counterbalance",), message)

    def iter_notes(self, study: StudyContext, resources: StepResources) -> Iterator[str]:
        yield from super().iter_notes(study, resources)
        same_kind = (step for step in study.steps if isinstance(step, type(self)))
        if self.uses_sliders and not any(step.training for step in same_kind):
            yield (
                f"No `{self.kind}` step has training, which the ITU-R Recommendation requires. "
                "Unless subjects are trained elsewhere, set `training: true` in the first."
            )

    def count_trials(self, resources: StepResources) -> int:
        design = self.build_design(resources)
        block_size = self.rounds * len(design) + len(self.select_training_trials(design))
        return block_size * (1 if self.asks_together else len(self.questions))

    def estimate_duration(self, resources: StepResources) -> float:
        signal_count = max(map(len, self.build_design(resources)), default=0)
        signal_seconds = (
            self.seconds_per_signal if self.playback == "free" else resources.mean_seconds
        )
        signal_seconds = max(signal_seconds, self.listen_at_least)
        return self.count_trials(resources) * signal_count * signal_seconds

    def _can_follow_test_step(self, other: object) -> bool:
        return (
            isinstance(other, ReferenceStep)
            and not other.training_only
            and bool(self.shuffle or self.counterbalance)
            and (other.shuffle, other.counterbalance) == (self.shuffle, self.counterbalance)
        )
