"""The base schema of steps that show a page of text."""

from collections.abc import Iterator

from pydantic import Field

from earmark.errors import EarmarkError
from earmark.storage.files import read_text
from earmark.study.issues import ValidationIssue
from earmark.study.markdown import RenderedText, render_markdown, resolve_study_file
from earmark.study.schema.base import FilePath
from earmark.study.steps.base.step import Step, StudyContext
from earmark.study.stimuli.resources import StepResources

_CHARACTERS_PER_SECOND = 15


class TextStep(Step):
    heading: str = ""
    """A heading above the text."""
    text: str = Field(default="", json_schema_extra={"contentMediaType": "text/markdown"})
    """Markdown. Images must be in the study's directory."""
    file: FilePath | None = None
    """A Markdown file in the study's directory, instead of `text`."""

    def read_markdown(self, resources: StepResources) -> str:
        if self.file:
            return read_text(resolve_study_file(self.file, resources.directory), limit_mb=1)
        return self.text

    def render_text(self, resources: StepResources) -> RenderedText:
        return render_markdown(self.read_markdown(resources), resources.directory)

    def list_input_files(self) -> list[str]:
        return [self.file] if self.file else []

    def find_issues(
        self, study: StudyContext, resources: StepResources
    ) -> Iterator[ValidationIssue]:
        yield from super().find_issues(study, resources)
        if self.file and self.text:
            message = "this step has both `text` and `file`. Delete one of them."
            yield ValidationIssue(("file",), message)
        elif not (self.file or self.text.strip() or self.heading.strip()):
            yield ValidationIssue((), "this step has nothing to show. Give it `text`, or a `file`.")
        try:
            self.render_text(resources)
        except EarmarkError as error:
            yield ValidationIssue(("file" if self.file else "text",), str(error))

    def estimate_duration(self, resources: StepResources) -> float:
        return 5 + len(self.read_markdown(resources)) / _CHARACTERS_PER_SECOND
