"""The fields and methods shared by steps that play excerpts through a processor."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from earmark.sound.inspection import FileInfo, inspect_files
from earmark.sound.processors import Categories, Processor
from earmark.study.issues import ValidationIssue
from earmark.study.schema.processor import ProcessorField
from earmark.study.steps.base.step import ListeningStep, StudyContext
from earmark.study.stimuli.resources import StepResources

MAX_PAGE_MEGABYTES = 1000

UnprocessedReference = Annotated[
    Literal["unprocessed"] | None,
    Field(description="Offer the unprocessed excerpt as an open reference."),
]


def _require_range(processor: Processor) -> Processor:
    if not processor.parameters:
        raise ValueError("every parameter is held fixed. Give one a range, as [low, high].")
    return processor


RangedProcessor = Annotated[ProcessorField, AfterValidator(_require_range)]


class OptionalProcessorMixin:
    """Adds a `processor` to a step. List it before the step's base class, to keep field order."""

    processor: Annotated[RangedProcessor | None, Field(default=None)]
    excerpt_seconds: Annotated[
        float,
        Field(
            30.0, ge=0.1, le=600, description="The maximum duration played, from a file's middle."
        ),
    ]

    @property
    def uses_processor(self) -> bool:
        return self.processor is not None

    def iter_notes(self, study: StudyContext, resources: StepResources) -> Iterator[str]:
        if self.processor is None:
            return
        max_seconds = self.excerpt_seconds
        infos = inspect_files([stimulus.path for stimulus in resources.stimuli])  # untruncated
        if truncated_count := sum(
            isinstance(info, FileInfo) and info.seconds > max_seconds for info in infos
        ):
            yield (
                f"Only {max_seconds:g} s from the middle is played of {truncated_count} longer "
                f"file{'s' * (truncated_count > 1)}. Cut excerpts, or set `excerpt_seconds`."
            )


class ProcessorMixin(OptionalProcessorMixin):
    processor: Annotated[
        RangedProcessor,
        Field(description="The processor applied to the excerpts, with its parameter ranges."),
    ]


def find_category_issues(processor: Processor) -> Iterator[ValidationIssue]:
    """Yield an issue for each categorical parameter, in a step that needs ordered values."""
    for name, span in processor.parameters.items():
        if isinstance(span, Categories):
            yield ValidationIssue(
                ("processor",),
                f"{name} is categorical, and this step needs a numeric parameter. Give {name} "
                "one value, or use a `tune` or `compare` step.",
            )


def find_memory_issues(resources: StepResources, clip_count: int) -> Iterator[ValidationIssue]:
    """Yield an issue if a page with `clip_count` renderings of an excerpt exceeds the limit."""
    max_seconds = max((info.seconds for info in resources.infos.values()), default=0)
    max_channels = max([2, *(info.channel_count for info in resources.infos.values())])
    megabytes = clip_count * max_seconds * resources.rate * max_channels * 4 / 2**20
    if megabytes > MAX_PAGE_MEGABYTES:
        yield ValidationIssue(
            ("excerpt_seconds",),
            f"a page of {clip_count} settings would hold {megabytes:.0f} MB of audio, and the "
            f"limit is {MAX_PAGE_MEGABYTES}. Shorten the excerpts.",
        )


def find_slider_issues(
    step: ListeningStep, resources: StepResources, clip_count: int
) -> Iterator[ValidationIssue]:
    """Yield the issues of a page whose slider selects among `clip_count` renderings."""
    yield from find_memory_issues(resources, clip_count)
    for key, is_set in (("playback", step.playback == "fixed"), ("waveform", step.waveform)):
        if is_set:
            message = f"the slider changes the sound while it plays. Delete `{key}`."
            yield ValidationIssue((key,), message)
