"""Decides which listening pages ask the same question. webMUSHRA has only their `content`."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from difflib import SequenceMatcher
from textwrap import shorten

from earmark.study.definition import parse_step
from earmark.study.webmushra.configuration import ImportNotes
from earmark.study.webmushra.pages import PageContent, RawMapping

_MAX_COMPARED_WORDS = 40
_TRAINING_ID = re.compile("training|practice|tutorial", re.IGNORECASE)


@dataclass(frozen=True, kw_only=True)
class _Page:
    page_id: str
    text: str
    files: frozenset[str]
    is_standard: bool  # several pages of one section have this text, so it names no programme
    section_index: int | None  # None if the page is alone in its section

    def can_share_question(self, other: _Page) -> bool:
        if self.is_standard or other.is_standard:
            return self.text == other.text
        is_training = {bool(_TRAINING_ID.search(page.page_id)) for page in (self, other)}
        sections = {self.section_index, other.section_index} - {None}
        asks_again = self.files == other.files and self.text != other.text
        return len(is_training) == 1 and len(sections) < 2 and not asks_again

    def compute_similarity(self, other: _Page) -> float:
        first, second = (page.text.split()[:_MAX_COMPARED_WORDS] for page in (self, other))
        return SequenceMatcher(None, first, second).ratio()


def name_questions(
    steps: list[RawMapping], contents: Mapping[str, PageContent], notes: ImportNotes
) -> None:
    """Set `questions` and `pool_wordings` in `steps`. `contents` is keyed by page id."""
    families = defaultdict(list)
    for step in steps:
        if _group_files(step) and "scale" not in step:  # a Likert scale has its name already
            families[step["kind"]].append(step)
    for family in families.values():
        pages = _list_pages(family, contents)
        if len({page.text for page in pages}) == 1:
            continue
        default_name = next(iter(parse_step(family[0]).model_dump()["questions"]))
        names: dict[str, str] = {}
        for index, question in enumerate(_group_pages(pages)):
            name = default_name + f"_{index + 1}" * bool(index)
            names |= {page.page_id: name for page in question}
            page_ids = shorten(", ".join(page.page_id for page in question), 200, placeholder=" …")
            notes.add_note(
                f"By their `content`, these pages are the question {name!r}: {page_ids}."
            )
        for step in family:
            wording = next(iter(step.get("questions", {}).values()), "")
            step["questions"] = {names[next(iter(_group_files(step)))]: wording}
            step["pool_wordings"] = "true"
            step["stimuli"] = step.pop("stimuli")  # the long list stays last


def _group_files(step: RawMapping) -> dict[str, frozenset[str]]:
    """Return the step's audio files by page id, which is their programme."""
    files: dict[str, frozenset[str]] = defaultdict(frozenset)
    for source in step.get("stimuli", ()):
        if isinstance(source, dict):
            files[source["programme"]] |= {source["file"]}
    return files


def _list_pages(steps: list[RawMapping], contents: Mapping[str, PageContent]) -> list[_Page]:
    files = {page_id: names for step in steps for page_id, names in _group_files(step).items()}
    page_contents = [contents[page_id] for page_id in files]
    standard_texts = {content.text for content, n in Counter(page_contents).items() if n > 1}
    section_sizes = Counter(content.section_index for content in page_contents)
    return [
        _Page(
            page_id=page_id,
            text=text,
            files=files[page_id],
            is_standard=text in standard_texts,
            section_index=section_index if section_sizes[section_index] > 1 else None,
        )
        for page_id, (section_index, text) in zip(files, page_contents, strict=True)
    ]


def _group_pages(pages: list[_Page]) -> list[list[_Page]]:
    """Add each page to the most similar question that it can share. The largest comes first."""
    questions: list[list[_Page]] = []
    for page in pages:
        if candidates := [q for q in questions if all(map(page.can_share_question, q))]:
            max(candidates, key=lambda q: page.compute_similarity(q[-1])).append(page)
        else:
            questions.append([page])
    return sorted(questions, key=len, reverse=True)
