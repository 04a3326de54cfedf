"""Flattens nested lists of pages, some of them `random`, into one list of steps."""

from typing import Any

from pydantic import ValidationError

from earmark.errors import EarmarkError
from earmark.study.definition import parse_step
from earmark.study.issues import convert_schema_errors
from earmark.study.steps import get_step_class
from earmark.study.webmushra.configuration import ImportNotes, MappingReader
from earmark.study.webmushra.pages import PageConverter, RawMapping

_ORDER_KEYS = ("shuffle", "stays_with_previous")


class PageListConverter:
    def __init__(self, pages: PageConverter, notes: ImportNotes) -> None:
        self._pages, self._notes = pages, notes
        self._page_count = self._group_count = 0

    def convert_pages(self, entries: list[Any]) -> list[RawMapping]:
        return self._move_consent_first(self._convert_list(entries))

    def _convert_list(self, entries: list[Any]) -> list[RawMapping]:
        is_random = bool(entries) and isinstance(entries[0], str) and entries[0].lower() == "random"
        converted = (
            self._convert_list(entry) if isinstance(entry, list) else self._convert_page(entry)
            for entry in entries[is_random:]
        )
        blocks = [block for block in converted if block]
        if is_random and len(blocks) > 1:
            return _merge_mushra_pages(blocks) or self._mark_shuffled(blocks)
        return [step for block in blocks for step in block]

    def _convert_page(self, data: Any) -> list[RawMapping]:
        self._page_count += 1
        page = MappingReader(data, self._notes)
        page.page_id = page.pop_text("id") or f"no. {self._page_count}"
        try:
            steps = self._pages.convert_page(page)
            return [_drop_defaults(step) for step in steps]
        except EarmarkError as error:
            page.add_note(f"LEFT OUT: {error}")
        except ValidationError as error:
            page.add_note(f"LEFT OUT: {next(convert_schema_errors(error)).message}")
        return []

    def _mark_shuffled(self, blocks: list[list[RawMapping]]) -> list[RawMapping]:
        self._group_count += 1
        shuffle_key = {"shuffle": f"random {self._group_count}"}
        if any("shuffle" in step for block in blocks for step in block):
            self._notes.add_note(
                "A `random` list within another moves as a whole, in a fixed order."
            )
        return [
            _set_order_keys(step, {"stays_with_previous": "true"} if index else shuffle_key)
            for block in blocks
            for index, step in enumerate(block)
        ]

    def _move_consent_first(self, steps: list[RawMapping]) -> list[RawMapping]:
        needs_consent = (
            get_step_class(step["kind"]).requires_consent or "shuffle" in step for step in steps
        )
        first_index = next((index for index, flag in enumerate(needs_consent) if flag), len(steps))
        consent_steps: list[RawMapping] = []
        rest = steps[first_index:]
        for index, step in reversed(list(enumerate(rest))):
            if step["kind"] == "consent":
                self._notes.add_note("Consent is moved up, before anything is asked or played.")
                consent_steps.insert(0, _set_order_keys(rest.pop(index), {}))
                if "shuffle" in step and rest[index:] and "stays_with_previous" in rest[index]:
                    rest[index] = _set_order_keys(rest[index], {"shuffle": step["shuffle"]})
        return [*steps[:first_index], *consent_steps, *rest]


def _set_order_keys(step: RawMapping, order_keys: RawMapping) -> RawMapping:
    options = {key: value for key, value in step.items() if key not in _ORDER_KEYS}
    return {"kind": step["kind"]} | order_keys | options


def _drop_defaults(step: RawMapping) -> RawMapping:
    non_default = parse_step(step).model_dump(exclude_defaults=True)
    return {key: value for key, value in step.items() if key in ("kind", *non_default)}


def _merge_mushra_pages(blocks: list[list[RawMapping]]) -> list[RawMapping] | None:
    """Merge MUSHRA pages that differ only in audio into one step, which shuffles programmes."""
    *before, step = blocks[0]
    if step["kind"] != "mushra" or any(other["kind"] != "instructions" for other in before):
        return None
    options = step | {"stimuli": None}
    if any(block[:-1] != before or block[-1] | {"stimuli": None} != options for block in blocks):
        return None
    stimuli = [source for block in blocks for source in block[-1]["stimuli"]]
    programmes = {source["programme"] for source in stimuli}
    reference_count = sum(source["condition"] == "reference" for source in stimuli)
    return [*before, step | {"stimuli": stimuli}] if len(programmes) == reference_count else None
