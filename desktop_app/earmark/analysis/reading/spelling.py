"""Merging of names that differ only in letter case or whitespace."""

from collections import Counter, defaultdict

import numpy as np

from earmark.analysis.reading.layout import RoleTable
from earmark.analysis.wording import format_list
from earmark.storage.name_matching import normalize_name

_PAGE_ROLES = ("subject", "question", "programme", "ranking", "trial")


def merge_spellings(rows: RoleTable, notes: list[str]) -> RoleTable:
    """Replace names that differ only in letter case or spaces by their most frequent spelling.

    Items stay separate if two spellings occur in one trial, as "A" (major) and "a" (minor) might.
    """
    pair_roles = ("a", "b") if "a" in rows else ("winner", "loser")
    for noun, roles in (
        ("Subjects", ("subject",)),
        ("Questions", ("question",)),
        ("Programmes", ("programme",)),
        ("Items", (*pair_roles, "item")),
    ):
        if not (variants := _find_variants(rows, roles)):
            continue
        merged = rows.rename_values(roles, {name: names[0] for names in variants for name in names})
        keep_separate = rows.is_export or (
            noun == "Items" and _has_new_collisions(rows, merged, pair_roles)
        )
        rows = rows if keep_separate else merged
        action = "kept separate" if keep_separate else "merged"
        notes.append(
            f"{noun} that differ only in letter case or spaces were "
            f"{action}: {format_list(map(' / '.join, variants), 6)}."
        )
    return rows


def _find_variants(rows: RoleTable, roles: tuple[str, ...]) -> list[list[str]]:
    """Return the spellings of each name that has several, by descending frequency."""
    counts: Counter[str] = Counter()
    for cells in (rows.get_column(role) for role in roles if role in rows):
        counts.update(dict(zip(cells.values, np.bincount(cells.codes).tolist(), strict=True)))
    spellings = defaultdict(list)
    for name, _ in counts.most_common():
        spellings[normalize_name(name)].append(name)
    return [names for names in spellings.values() if len(names) > 1]


def _has_new_collisions(rows: RoleTable, merged: RoleTable, pair_roles: tuple[str, str]) -> bool:
    """Return whether merging puts an item twice into one pair, or onto one page."""

    def count_self_pairs(table: RoleTable) -> int:
        first, second = (table.get_column(role).to_strings() for role in pair_roles)
        return sum(map(str.__eq__, first, second, strict=False))

    # If items recur on a page before the merge, the table does not tell its pages apart.
    before, after = (len(np.unique(t.group_by_roles(*_PAGE_ROLES, "item"))) for t in (rows, merged))
    has_pages = "trial" in rows or "ranking" in rows or before == len(rows)
    is_page_collision = has_pages and after < before
    return is_page_collision or count_self_pairs(merged) > count_self_pairs(rows)
