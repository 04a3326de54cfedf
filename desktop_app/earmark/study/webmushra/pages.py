"""Converts each webMUSHRA page type to steps. Values are strings, as in a `Document`."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import pairwise
from math import ceil, comb, isfinite
from typing import Any, NamedTuple

from pydantic import ValidationError

from earmark.errors import EarmarkError
from earmark.study.issues import convert_schema_errors
from earmark.study.steps.base.reference import REFERENCE
from earmark.study.steps.mushra import MAX_SIGNALS
from earmark.study.steps.questionnaire import Question
from earmark.study.webmushra.configuration import MappingReader
from earmark.study.webmushra.content import Content, FileResolver, convert_html
from earmark.study.yaml.document import normalize_key

type RawMapping = dict[str, Any]

_MAX_WORDING_LENGTH = 200  # characters; more would leave little room for the sliders
_FULL_DURATION = "3600"  # `listen_at_least`, in seconds, that requires the whole stimulus
_MAX_EXAMPLES, _MAX_RATED_PER_PAGE = 9, 12
_SCALE_IMAGE_KEYS = ("img", "imgSelected", "imgHigherResponseSelected")


class PageContent(NamedTuple):
    section_index: int  # the number of `generic` pages before the page
    text: str


class PageConverter:
    """Converts pages to steps, and collects study-wide phrases and scale names."""

    def __init__(self, files: FileResolver) -> None:
        self._files = files
        self._scales: dict[tuple[str, ...], str] = {}
        self.phrases: dict[str, str] = {}
        self.contents: dict[str, PageContent] = {}  # of the listening pages, by id
        self._section_index = 0

    def convert_page(self, page: MappingReader) -> list[RawMapping]:
        converters: dict[str, Callable[[MappingReader, Content], Iterator[RawMapping]]] = {
            "generic": self._convert_text,
            "consent": self._convert_consent,
            "volume": self._convert_volume,
            "mushra": self._convert_mushra,
            "bs1116": self._convert_bs1116,
            "paired_comparison": self._convert_paired_comparison,
            "likert_multi_stimulus": self._convert_likert_multi,
            "likert_single_stimulus": self._convert_likert,
            "ranking": self._convert_ranking,
            "finish": self._convert_finish,
        }
        kind = normalize_key(page.pop_text("type"))
        if kind not in converters:
            raise EarmarkError(f"Earmark has no equivalent of the page type {kind!r}.")
        self._section_index += kind == "generic"
        steps = list(converters[kind](page, self._read_content(page, "content")))
        if page.pop_value("name"):
            page.add_note(
                "`name` is not shown, since it could reveal the conditions to the subject."
            )
        page.report_unread_keys()
        return steps

    def _read_content(self, reader: MappingReader, key: str) -> Content:
        return convert_html(reader.pop_text(key), reader, self._files)

    def _convert_text(
        self, page: MappingReader, content: Content, kind: str = "instructions"
    ) -> Iterator[RawMapping]:
        text = {"heading": self._read_content(page, "name").plain, "text": content.markdown}
        if any(text.values()):
            yield {"kind": kind} | {key: value for key, value in text.items() if value}
        if content.audio:
            page.add_note("the players in the text follow it, on a page of their own.")
        yield from _build_example_steps(list(dict.fromkeys(content.audio)))

    def _convert_consent(self, page: MappingReader, content: Content) -> Iterator[RawMapping]:
        if not page.pop_flag("mustConsent"):
            page.add_note("consent was optional. Declining now ends the session.")
        yield from self._convert_text(page, content, "consent")

    def _split_introduction(
        self, page: MappingReader, content: Content
    ) -> tuple[list[RawMapping], str]:
        """Return the steps to show before a listening page, and the page's own wording."""
        if content.has_layout or content.audio or len(content.plain) > _MAX_WORDING_LENGTH:
            page.add_note("the content is too rich for the listening page, and is shown before it.")
            return list(self._convert_text(page, content)), ""
        return [], content.plain

    def _convert_volume(self, page: MappingReader, content: Content) -> Iterator[RawMapping]:
        before, wording = self._split_introduction(page, content)
        yield from before
        step = {"kind": "level", "stimuli": self._read_audio_path(page, "stimulus")}
        yield step | ({"wording": wording} if wording else {})

    def _convert_mushra(self, page: MappingReader, content: Content) -> Iterator[RawMapping]:
        if not page.has_value("reference"):
            yield from self._convert_sliders(page, content)
            return
        anchors = [f"anchor{code}" for code in (35, 70) if page.pop_flag(f"createAnchor{code}")]
        page.pop_value("strict")  # only disables webMUSHRA's warnings
        before, step = self._build_reference_step(page, content, "mushra", "quality", anchors)
        reference, *others = step.pop("stimuli")
        count = ceil(len(others) / (MAX_SIGNALS - 1 - len(anchors)))
        if count > 1:
            page.add_note(
                f"MUSHRA allows {MAX_SIGNALS} signals, so the conditions are spread over "
                f"{count} pages, each with the hidden reference and any anchors."
            )
        yield from before
        for part in range(count):
            yield step | {"anchors": anchors, "stimuli": [reference, *others[part::count]]}

    def _convert_bs1116(self, page: MappingReader, content: Content) -> Iterator[RawMapping]:
        before, step = self._build_reference_step(page, content, "bs1116", "impairment", [])
        yield from (*before, step)

    def _convert_paired_comparison(
        self, page: MappingReader, content: Content
    ) -> Iterator[RawMapping]:
        if not page.has_value("reference"):
            yield from self._convert_preference(page, content)
            return
        before, step = self._build_reference_step(page, content, "abx", "difference", [])
        options = {"kind": "abx", "form": "two_interval", "rounds": "1"}
        if (label := page.pop_text("unforced")) not in ("", "false"):
            options["undecided"] = label
        yield from (*before, options | step)

    def _build_reference_step(
        self, page: MappingReader, content: Content, kind: str, question: str, anchors: list[str]
    ) -> tuple[list[RawMapping], RawMapping]:
        reference = {"file": self._read_audio_path(page, "reference"), "condition": REFERENCE}
        stimuli = [
            reference | {"programme": page.page_id},
            *self._read_stimuli(page, REFERENCE, *anchors),
        ]
        before, step = self._build_listening_step(page, content, kind, question, stimuli)
        return before, {"kind": kind, "training": "false"} | step

    def _convert_sliders(self, page: MappingReader, content: Content) -> Iterator[RawMapping]:
        page.add_note("it has no `reference`, so it is a page of sliders, without anchors.")
        stimuli = self._read_stimuli(page)
        before, step = self._build_listening_step(page, content, "rate", "quality", stimuli)
        per_page = min(len(stimuli), _MAX_RATED_PER_PAGE)
        yield from (*before, {"kind": "rate", "per_page": str(per_page)} | step)

    def _convert_preference(self, page: MappingReader, content: Content) -> Iterator[RawMapping]:
        stimuli = self._read_stimuli(page)
        if len(stimuli) < 2:
            raise EarmarkError("it has no `reference`, and only one of `stimuli`.")
        page.add_note("it has no `reference`, so it asks for a preference in each pair of stimuli.")
        before, step = self._build_listening_step(page, content, "compare", "preference", stimuli)
        options = {
            "kind": "compare",
            "trials": str(comb(len(stimuli), 2)),
            "ties": str(page.pop_flag("unforced")).lower(),
            "model": {"selector": "all_pairs"},
        }
        yield from (*before, options | step)

    def _convert_ranking(self, page: MappingReader, content: Content) -> Iterator[RawMapping]:
        stimuli = self._read_stimuli(page)
        if not page.pop_flag("forceRankAll"):
            page.add_note("every stimulus must be ranked; they are ordered, not eliminated.")
        before, step = self._build_listening_step(page, content, "rank", "preference", stimuli)
        yield from (*before, {"kind": "rank", "trials": "1", "per_page": str(len(stimuli))} | step)

    def _build_listening_step(
        self, page: MappingReader, content: Content, kind: str, question: str, stimuli: list[Any]
    ) -> tuple[list[RawMapping], RawMapping]:
        before, wording = self._split_introduction(page, content)
        self.contents[page.page_id] = PageContent(self._section_index, content.plain)
        step: RawMapping = {"kind": kind}
        if wording:
            step["questions"] = {question: wording}
        loop, waveform = page.pop_flag("enableLooping"), page.pop_flag("showWaveform")
        if loop and not waveform:
            page.add_note("whole stimuli loop; to choose a part, set `waveform: true`.")
        step |= {"loop": str(loop).lower(), "waveform": str(waveform).lower()}
        if page.pop_flag("switchBack"):
            step["switching"] = "restart"
        return before, step | {"stimuli": stimuli}

    def _convert_likert_multi(self, page: MappingReader, content: Content) -> Iterator[RawMapping]:
        for step in self._convert_likert(page, content):
            if step["kind"] == "rate":
                per_page = min(len(step["stimuli"]), _MAX_RATED_PER_PAGE)
                step = {"kind": "rate", "per_page": str(per_page)} | step
                if len(step["stimuli"]) > _MAX_RATED_PER_PAGE:
                    page.add_note(f"the stimuli are spread over pages of {_MAX_RATED_PER_PAGE}.")
            yield step

    def _convert_likert(self, page: MappingReader, content: Content) -> Iterator[RawMapping]:
        stimuli, points = self._read_stimuli(page), page.pop_list("response")
        if not points:
            raise EarmarkError("it has no `response`, the list of the scale's points.")
        scales = points if all(isinstance(entry, list) for entry in points) else [points]
        if len(scales) > 1:
            page.add_note("each scale is a step of its own.")
        if not page.pop_flag("mustRate"):
            page.add_note("rating was optional, and is now required.")
        playback = {"switching": "restart"}
        limit = page.pop_text("maxStimuli")
        if limit.isdecimal() and 0 < int(limit) < len(stimuli):
            playback["stimuli_per_subject"] = limit
        if page.pop_text("mustPlayback") == "ended":
            playback["listen_at_least"] = _FULL_DURATION
        if page.pop_flag("showWaveform"):
            playback["waveform"] = "true"
        before, wording = self._split_introduction(page, content)
        yield from before
        for number, scale in enumerate(scales):
            labels, values = self._read_scale_points(page, scale)
            if len(labels) == 1:
                page.add_note("a scale of one point asks nothing, so the stimuli are only played.")
                yield from _build_example_steps(
                    list(dict.fromkeys(entry["file"] for entry in stimuli)), wording
                )
                continue
            # Results are pooled by question, so each different scale needs a name of its own.
            count = len(self._scales)
            name = self._scales.setdefault(
                (str(number), wording, *labels, *values),
                f"rating_{count + 1}" if count else "rating",
            )
            step = {"kind": "rate", "questions": {name: wording}, "scale": "categories"}
            yield step | _build_categories(page, labels, values) | playback | {"stimuli": stimuli}

    def _convert_finish(self, page: MappingReader, content: Content) -> Iterator[RawMapping]:
        if not page.pop_flag("writeResults", default=True):
            page.add_note("`writeResults` was off. Earmark always saves the answers.")
        if final_message := self._read_content(page, "popupContent").plain:
            self.phrases["booth.finished_detail"] = final_message
        yield from self._convert_text(page, content)
        converted = (
            self._convert_question(page.create_child(entry))
            for entry in page.pop_list("questionnaire")
        )
        if questions := list({entry["name"]: entry for entry in converted if entry}.values()):
            yield {"kind": "questionnaire", "questions": questions}

    def _convert_question(self, reader: MappingReader) -> RawMapping | None:
        kind, name = normalize_key(reader.pop_text("type")), reader.pop_text("name")
        question: RawMapping = {
            "name": name,
            "wording": self._read_content(reader, "label").plain or name,
        }
        if kind == "number":
            limits = {"low": reader.pop_text("min"), "high": reader.pop_text("max")}
            question["answer"] = "number"
            question |= {key: limit for key, limit in limits.items() if limit}
        elif kind == "likert":
            labels, values = self._read_scale_points(reader, reader.pop_list("response"))
            question |= {"answer": "choice", "options": labels}
            question |= {"values": values} if values != labels else {}
        elif kind not in ("text", "long_text"):
            reader.add_note(f"the question {name!r}, of type {kind!r}, is asked as text.")
        if reader.pop_text("default"):
            reader.add_note(f"the question {name!r} starts empty, and not at its `default`.")
        if reader.pop_flag("optional"):
            question["required"] = "false"
        try:
            Question.model_validate(question)
        except ValidationError as error:
            reader.add_note(
                f"the question {name!r} is left out: {next(convert_schema_errors(error)).message}"
            )
            return None
        reader.report_unread_keys()
        return question

    def _read_scale_points(
        self, page: MappingReader, scale: list[Any]
    ) -> tuple[list[str], list[str]]:
        labels, values = [], []
        for point in map(page.create_child, scale):
            value = point.pop_text("value")
            labels.append(self._read_content(point, "label").plain or value)
            values.append(value or labels[-1])
            pictures = [point.pop_value(key) for key in _SCALE_IMAGE_KEYS]
            if any(pictures):
                page.add_note("a scale shows its labels, without pictures.")
            point.report_unread_keys()
        return labels, values

    def _read_audio_path(self, page: MappingReader, key: str) -> str:
        if not (address := page.pop_text(key)):
            raise EarmarkError(f"it has no `{key}`.")
        return self._files.resolve_audio(address)

    def _read_stimuli(self, page: MappingReader, *reserved: str) -> list[RawMapping]:
        files = page.pop_value("stimuli")
        if not (isinstance(files, dict) and files):
            raise EarmarkError("it has no `stimuli`, as lines of `name: file`.")
        if not page.pop_flag("randomize", default=True):
            page.add_note("`randomize` was off. Each subject gets a random order.")
        stimuli, reader = [], page.create_child(files)
        for name in files:
            condition = name.strip()
            while condition.casefold() in (*reserved, "tie", "") or (
                condition != name and condition in files
            ):
                condition += "_"
            if condition != name:
                page.add_note(f"the condition {name!r} is called {condition!r}: its name is taken.")
            file = self._read_audio_path(reader, name)
            stimuli.append({"file": file, "condition": condition, "programme": page.page_id})
        return stimuli


def _build_example_steps(files: list[str], wording: str = "") -> Iterator[RawMapping]:
    for start in range(0, len(files), _MAX_EXAMPLES):
        step = {"kind": "familiarise", "examples": str(_MAX_EXAMPLES)}
        step |= {"wording": wording} if wording else {}
        yield step | {"stimuli": files[start : start + _MAX_EXAMPLES]}


def _build_categories(page: MappingReader, labels: list[str], values: list[str]) -> RawMapping:
    with suppress(ValueError):
        numbers = [float(value) for value in values]
        for order in (1, -1):
            if all(isfinite(b - a) and a < b for a, b in pairwise(numbers[::order])):
                return {"labels": labels[::order], "values": values[::order]}
    page.add_note("a scale's values are not numbers in order, so results give its labels and 1, 2…")
    return {"labels": labels}
