"""Subject numbers, which select rows of Latin squares, and the suggested ID of a new subject."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import count

from earmark.session.naming import parse_subject_number


@dataclass(frozen=True, kw_only=True)
class SubjectNumbers:
    """The numbers and IDs that the subjects of one study have used."""

    used_numbers: Collection[int]  # by any session, as its subject number or in its ID
    filled_numbers: Collection[int]  # the subject numbers of the sessions in the results
    used_ids: Collection[str]  # case-folded
    last_id_number: int  # the highest of any subject who is not a pilot; 0 if there is none

    def assign_number(self, subject_id: str) -> int:
        """Return a new subject's number: that in `subject_id`, unless a lower one is vacant."""
        default_number = parse_subject_number(subject_id)
        if default_number is None:
            default_number = max(self.filled_numbers, default=0) + 1
        vacant_numbers = {*self.used_numbers, default_number}.difference(self.filled_numbers)
        if default_number in self.filled_numbers and default_number in self.id_numbers:
            return default_number  # IDs such as A1 and B1 share a row
        return min(vacant_numbers, default=default_number)

    @property
    def id_numbers(self) -> set[int | None]:
        return set(map(parse_subject_number, self.used_ids))

    def suggest_id(self) -> str:
        candidates = (f"S{number:02}" for number in count(self.last_id_number + 1))
        return next(name for name in candidates if name.casefold() not in self.used_ids)
