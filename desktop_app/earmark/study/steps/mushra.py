from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal

from pydantic import Field

from earmark.progress import Progress
from earmark.study.issues import ValidationIssue
from earmark.study.schema.questions import Ask, Questions
from earmark.study.steps.base.reference import ReferenceStep, Signals
from earmark.study.steps.base.step import StudyContext
from earmark.study.stimuli.anchors import make_anchors
from earmark.study.stimuli.resources import StepResources
from earmark.study.stimuli.sources import group_by_programme

MAX_SIGNALS = 12


class Mushra(ReferenceStep):
    """All conditions of a programme on one page, each rated from 0 to 100.

    The page includes a hidden reference and anchors. Follows ITU-R BS.1534-3.
    """

    uses_sliders = True
    seconds_per_signal = 15.0

    kind: Literal["mushra"] = "mushra"
    loop: bool = True
    """Whether a stimulus repeats until it is stopped."""
    waveform: bool = True
    """Whether to show the reference's waveform, on which the subject can set a loop."""
    questions: Questions = Field(default={"quality": ""})
    anchors: list[Literal["anchor35", "anchor70"]] = Field(default=["anchor35", "anchor70"])
    """The anchors to generate by low-pass filtering the reference: `anchor35` is the low anchor
    (3.5 kHz), and `anchor70` the mid anchor (7 kHz). A condition of the same name replaces one."""
    require_100: bool = False
    """Whether at least one signal on each page must be rated 100."""
    ask: Ask = "blocks"
    training_pages: Literal["one", "all"] = "one"
    """Whether training has one page, or one per programme, so that every signal is heard."""
    sorting: bool = False
    """Whether the subject can sort the sliders by their ratings."""

    @property
    def asks_together(self) -> bool:
        return self.ask == "together" and len(self.questions) > 1

    def prepare_resources(
        self, resources: StepResources, study: StudyContext, progress: Progress | None
    ) -> StepResources:
        stimuli, infos = list(resources.stimuli), dict(resources.infos)
        for name in dict.fromkeys(self.anchors):
            references = [
                group[0]
                for group in self.group_programmes(resources)
                if group[0].name == self.reference and all(member.name != name for member in group)
            ]
            for stimulus, info in make_anchors(references, name, resources, progress):
                stimuli.append(stimulus)
                infos[stimulus.id] = info
        return replace(resources, stimuli=tuple(stimuli), infos=infos)

    def build_design(self, resources: StepResources) -> list[Signals]:
        return self.group_programmes(resources)

    def select_training_trials(self, design: Sequence[Signals]) -> list[Signals]:
        trials = super().select_training_trials(design)
        return list(design) if trials and self.training_pages == "all" else trials[:1]

    def find_issues(
        self, study: StudyContext, resources: StepResources
    ) -> Iterator[ValidationIssue]:
        yield from super().find_issues(study, resources)
        for programme, group in group_by_programme(resources.stimuli).items():
            if len(group) > MAX_SIGNALS:
                subject = f"programme {programme!r}" if programme else "the page"
                yield ValidationIssue(
                    ("stimuli",),
                    f"{subject} has {len(group)} signals with the hidden reference and anchors, "
                    f"and MUSHRA allows {MAX_SIGNALS}. Split the conditions over two steps, or "
                    "mark the programmes with a pattern such as "
                    f"audio/{{programme}}/{{condition}}.",
                )
                return
