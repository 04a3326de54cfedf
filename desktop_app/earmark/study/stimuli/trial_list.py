"""Reads a trial list: a table that fixes a step's trials."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from string import ascii_lowercase

from earmark.errors import EarmarkError
from earmark.storage.name_matching import FileNameMatcher, NameMatcher, format_relative_path
from earmark.storage.tables.table import Table, read_table
from earmark.study.schema.base import suggest_alternative
from earmark.study.stimuli.sources import Stimulus, group_by_programme


def read_trial_list(
    path: Path,
    stimuli: Sequence[Stimulus],
    questions: Sequence[str],
    stimuli_per_trial: int,
    *,
    allows_null_pairs: bool = False,
) -> dict[str, list[tuple[str, ...]]]:
    """Return each question's trials as stimulus ids. A row without a question applies to all."""
    columns = ascii_lowercase[:stimuli_per_trial]
    header_is_ambiguous = set(columns) <= {stimulus.name.casefold() for stimulus in stimuli}
    table = read_table(
        path, expected_columns=tuple(columns), skip_repeated_headers=not header_is_ambiguous
    )
    by_programme = {**group_by_programme(stimuli), "": stimuli}
    matchers = {
        programme: _StimulusMatcher(group, path.parent, by_condition=bool(programme))
        for programme, group in by_programme.items()
    }
    programmes = _read_optional_column(table, "programme", matchers)
    row_questions = _read_optional_column(table, "question", questions)
    trials: dict[str, list[tuple[str, ...]]] = {question: [] for question in questions}
    rows = zip(programmes, row_questions, *map(table.get_strings, columns), strict=True)
    for row, (programme, question, *names) in enumerate(rows):
        if programme not in matchers:
            hint = (
                suggest_alternative(programme, filter(None, matchers))
                if matchers.keys() - {""}
                else "Delete it."
            )
            raise table.make_error(row, f"there is no programme {programme!r}. {hint}")
        trial = []
        for name in names:
            if (stimulus := matchers[programme].find_stimulus(name)) is None:
                candidates = [s.name if programme else s.id for s in by_programme[programme][:200]]
                hint = suggest_alternative(name, set(candidates))
                raise table.make_error(row, f"there is no stimulus {name!r}. {hint}")
            trial.append(stimulus)
        has_duplicates = len(set(trial)) < stimuli_per_trial and not allows_null_pairs
        if has_duplicates or len({stimulus.programme for stimulus in trial}) > 1:
            noun = "stimuli" if allows_null_pairs else "different stimuli"
            raise table.make_error(row, f"name {stimuli_per_trial} {noun} of one programme.")
        if question and question not in trials:
            hint = suggest_alternative(question, questions)
            raise table.make_error(row, f"this step has no question {question!r}. {hint}")
        for name in [question] if question else questions:
            trials[name].append(tuple(stimulus.id for stimulus in trial))
    for question, question_trials in trials.items():
        if not question_trials:
            raise EarmarkError(f"{path}: no row is for the question {question!r}. Add some.")
    return trials


class _StimulusMatcher:
    """Finds a stimulus by its id or condition, or else by the path of its file."""

    def __init__(self, stimuli: Sequence[Stimulus], directory: Path, *, by_condition: bool) -> None:
        self._by_name = {s.name if by_condition else s.id: s for s in stimuli}
        self._by_file = {s.id + s.path.suffix: s for s in stimuli}
        self._stimuli, self._directory = stimuli, directory
        self._name_matcher = NameMatcher(self._by_name)
        self._file_matcher = NameMatcher(self._by_file)

    def find_stimulus(self, name: str) -> Stimulus | None:
        if (match := self._name_matcher.find_name(name)) is not None:
            return self._by_name[match]
        if (match := self._file_matcher.find_name(name)) is not None:
            return self._by_file[match]
        by_path, matcher = self._path_index
        return by_path.get(matcher.find_name(name) or "") if re.search(r"[./\\]", name) else None

    @cached_property
    def _path_index(self) -> tuple[dict[str, Stimulus], FileNameMatcher]:
        by_path = {format_relative_path(s.path, self._directory): s for s in self._stimuli}
        return by_path, FileNameMatcher(by_path)


def _read_optional_column(table: Table, column: str, names: Iterable[str]) -> list[str]:
    """Return an optional column, with each cell in the spelling used in `names`."""
    if column not in table:
        return [""] * len(table)
    matcher, cells = NameMatcher(names), table.get_column(column)
    spellings = (matcher.find_name(cell) or cell for cell in cells.values)
    return cells.rename_categories(spellings).to_strings()
