"""Decides whether a session can resume under an edited study, and adapts the study to its log.

A session always continues with the design in its header. An edit blocks resuming only if it changes
what the session has measured or has yet to present.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

from earmark.session.identity.design import Design, build_design, get_design
from earmark.session.identity.matching import Registry
from earmark.session.identity.partition import Partition
from earmark.session.identity.steps import match_steps
from earmark.session.log.header import LoggedStimulus, SessionHeader
from earmark.session.trial import Answer
from earmark.study.steps.base.step import ListeningStep, Step
from earmark.study.steps.base.text import TextStep
from earmark.study.steps.rest import Rest
from earmark.study.stimuli.anchors import CUTOFFS_HZ
from earmark.study.stimuli.features import select_feature_rows
from earmark.study.stimuli.resources import StepResources
from earmark.study.validation.validated_study import ValidatedStudy

# These keys do not affect a session, or only through the stimuli, which are compared by content.
_IGNORED_STUDY_KEYS = {
    *("title", "description", "webmushra_id", "groups"),
    *("stimuli", "exclude_conditions", "steps"),
}
_STIMULUS_NAME_KEYS = ("reference", "stimulus")
FIRST_RELEASE_SUFFIXES = frozenset(
    {".wav", ".flac", ".aif", ".aiff", ".aifc", ".ogg", ".oga", ".opus", ".mp3"}
)


class StudyComparison:
    """Compares the study in `header` with `validated_study`. Step indices are those of the log.

    `answers` are the session's active answers, which determine the steps that it has passed.
    """

    def __init__(
        self,
        validated_study: ValidatedStudy,
        header: SessionHeader,
        log_path: Path,
        answers: Sequence[Answer],
    ) -> None:
        self._validated_study, self._header = validated_study, header
        self._logged = get_design(header, log_path)
        self._current = build_design(validated_study)
        self._current_indices = _align_steps(self._logged, self._current)
        # By step index, then by logged stimulus ID: the position among the current stimuli.
        self._stimulus_rows = {
            index: self._match_stimuli(index, current_index)
            for index, current_index in self._current_indices.items()
        }
        answer_counts = Counter(answer.trial.step_index for answer in answers)
        order, steps = header.step_order, self._logged.study.steps
        self._started = order[: max(map(order.index, answer_counts), default=-1) + 1]
        self._passed = {
            index
            for index in self._started
            if index != self._started[-1] or _is_answered_form(steps[index], answer_counts[index])
        }

    def list_blocking_changes(self) -> list[str]:
        """Describe each edit that prevents resuming."""
        before, after = (
            design.study.model_dump(mode="json", exclude=_IGNORED_STUDY_KEYS)
            for design in (self._logged, self._current)
        )
        changes = list(_iter_differences(before, after, ""))
        indices = [
            index for index in sorted(self._header.step_order) if not self._is_passed_form(index)
        ]
        for index in indices:
            changes += self._iter_step_changes(index)
        changes += self._iter_order_changes(indices)
        changes += self._iter_file_changes(indices)
        return list(dict.fromkeys(changes))

    def restore_study(self) -> ValidatedStudy:
        """Return the logged study with the current files. No change may block resuming."""
        steps: list[Step] = []
        step_resources = []
        no_resources = StepResources(directory=self._validated_study.path.parent)
        for index, step in enumerate(self._logged.study.steps):
            current_index, resources = self._current_indices.get(index), no_resources
            if current_index is not None:
                resources = self._validated_study.step_resources[current_index]
            if index in self._header.step_order and not self._is_passed_form(index):
                resources = self._restore_resources(index, resources)
            elif index not in self._passed or isinstance(step, TextStep):
                step = self._replace_unused_step(step, current_index)
            steps.append(step)
            step_resources.append(resources)
        study = self._logged.study.model_copy(update={"steps": steps})
        return replace(self._validated_study, study=study, step_resources=tuple(step_resources))

    def _is_passed_form(self, index: int) -> bool:
        """Return whether the step is a page without audio that the subject has passed."""
        return index in self._passed and not self._logged.stimuli[index]

    def _replace_unused_step(self, step: Step, current_index: int | None) -> Step:
        """Return a step that needs no file that may have been edited or deleted."""
        if current_index is not None:
            return self._current.study.steps[current_index]
        return step.model_copy(update={"file": None}) if isinstance(step, TextStep) else Rest()

    def _match_stimuli(self, index: int, current_index: int) -> dict[str, int]:
        registry = Registry()
        logged, current = (
            registry.match_candidates([_describe_stimulus(design, s) for s in design.stimuli[i]])
            for design, i in ((self._logged, index), (self._current, current_index))
        )
        rows = {entity: row for row, entity in enumerate(current)}
        pairs = zip(self._logged.stimuli[index], logged, strict=True)
        return {stimulus.id: rows[entity] for stimulus, entity in pairs if entity in rows}

    def _iter_step_changes(self, index: int) -> Iterator[str]:
        if (current_index := self._current_indices.get(index)) is None:
            yield f"step {index + 1} is gone"
            return
        logged, rows = self._logged.stimuli[index], self._stimulus_rows[index]
        current = self._current.stimuli[current_index]
        before, after = (
            design.study.steps[i].model_dump(mode="json", exclude={"stimuli", "visits", "groups"})
            for design, i in ((self._logged, index), (self._current, current_index))
        )
        logged_names: dict[str, str] = {}
        for item in (stimulus for stimulus in logged if stimulus.id in rows):
            match = current[rows[item.id]]
            logged_names |= {match.id: item.id, match.condition: item.condition}
        for key in after.keys() & _STIMULUS_NAME_KEYS:
            after[key] = logged_names.get(after[key], after[key])
        yield from _iter_differences(before, after, f"step {current_index + 1}")
        missing_ids = dict.fromkeys(item.id for item in logged if item.id not in rows)
        matched_rows = set(rows.values())
        added = {item.id: item for row, item in enumerate(current) if row not in matched_rows}
        for name in missing_ids:
            yield f"the stimulus {name} {'has changed' if name in added else 'is gone'}"
        for name, item in added.items():
            if not (name in missing_ids or index in self._passed or self._was_skipped(item)):
                yield f"the stimulus {name} is new"

    def _was_skipped(self, stimulus: LoggedStimulus) -> bool:
        suffix = Path(stimulus.file).suffix.lower()
        return self._header.is_from_first_release and suffix not in FIRST_RELEASE_SUFFIXES

    def _iter_order_changes(self, indices: list[int]) -> Iterator[str]:
        current_indices = self._current_indices
        positions = [current_indices[index] for index in indices if index in current_indices]
        if any(first > second for first, second in pairwise(positions)):
            yield "the steps are in another order"
        last_started = max((current_indices.get(index, -1) for index in self._started), default=-1)
        known = {current_indices.get(index) for index in self._header.step_order}
        visit, group = self._header.visit, self._header.group
        for position, step in enumerate(self._current.study.steps):
            if position in positions and not step.applies_to(visit, group):
                yield f"step {position + 1} is no longer part of this visit"
            elif (
                position > last_started and position not in known and step.applies_to(visit, group)
            ):
                yield f"step {position + 1} is new"

    def _iter_file_changes(self, indices: list[int]) -> Iterator[str]:
        """Compare the files other than stimuli, except those that only unused steps read."""
        steps = self._logged.study.steps
        ignored_files = {stimulus.file for step in self._logged.stimuli for stimulus in step}
        ignored_files |= {Path(name).as_posix() for s in steps for name in s.list_input_files()}
        ignored_files -= {Path(n).as_posix() for i in indices for n in steps[i].list_input_files()}
        for name, checksum in self._logged.checksums.items():
            if name not in ignored_files and self._current.checksums.get(name) != checksum:
                yield f"{name} has changed"

    def _restore_resources(self, index: int, resources: StepResources) -> StepResources:
        logged, rows = self._logged.stimuli[index], self._stimulus_rows[index]
        matches = {item.id: resources.stimuli[rows[item.id]] for item in logged}
        gains_db = {name: resources.gains_db[match.id] for name, match in matches.items()}
        # Other files can change a common gain, and the level must not change within a session.
        if logged and self._logged.get_content_keys() != self._current.get_content_keys():
            resources = resources.apply_gain(logged[0].gain_db - gains_db[logged[0].id])
            gains_db = {item.id: item.gain_db for item in logged}
        peaks = resources.filtered_peaks
        return replace(
            resources,
            stimuli=tuple(
                replace(matches[s.id], id=s.id, condition=s.condition, programme=s.programme)
                for s in logged
            ),
            infos={name: resources.infos[match.id] for name, match in matches.items()},
            gains_db=gains_db,
            filtered_peaks={name: peaks[match.id] for name, match in matches.items() if peaks},
            features=select_feature_rows(resources.features, [rows[item.id] for item in logged]),
        )


def _align_steps(logged: Design, current: Design) -> dict[int, int]:
    """Return the current index of each logged step: by identity, or else by kind and order."""
    entities = match_steps([logged, current], Partition())
    positions = {entity: position for position, entity in enumerate(entities[current])}
    indices = {
        i: positions[entity] for i, entity in enumerate(entities[logged]) if entity in positions
    }
    for index, step in enumerate(logged.study.steps):
        for position, candidate in enumerate(current.study.steps if index not in indices else ()):
            if candidate.kind == step.kind and position not in indices.values():
                indices[index] = position
                break
    return indices


def _describe_stimulus(design: Design, stimulus: LoggedStimulus) -> tuple[str, frozenset[str]]:
    name = stimulus.condition or stimulus.id
    # An anchor is derived from its reference's file.
    content_key = design.get_content_key(stimulus) + name * (name in CUTOFFS_HZ)
    return f"{stimulus.programme}/{name}", frozenset([content_key])


def _is_answered_form(step: Step, answer_count: int) -> bool:
    page_count = len(getattr(step, "questions", ())) or 1
    return not isinstance(step, ListeningStep) and answer_count >= page_count


def _iter_differences(before: Any, after: Any, key_path: str) -> Iterator[str]:
    """Describe each difference between two JSON values, which are at `key_path`."""
    if isinstance(before, dict) and isinstance(after, dict) and list(before) == list(after):
        for key in before:
            yield from _iter_differences(before[key], after[key], f"{key_path} {key}".strip())
    elif isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        for number, pair in enumerate(zip(before, after, strict=True), 1):
            yield from _iter_differences(*pair, f"{key_path.removesuffix('s')} {number}")
    elif isinstance(before, dict | list) or isinstance(after, dict | list):
        yield f"{key_path} has changed"
    elif before != after:
        yield f"{key_path} was {before!r} and is now {after!r}"
