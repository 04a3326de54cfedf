"""The sessions that annotations leave out of the results, and their description in a report."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from earmark.session.log.annotations import Annotation
from earmark.session.store.catalogue import SessionEntry


@dataclass(frozen=True, kw_only=True)
class Exclusion:
    """One session that is left out. The field names are the columns of `exclusions.csv`."""

    study: str
    subject: str  # "" if withdrawn
    session: str  # the UUID; if withdrawn, the ID of the withdrawal, which has one row in all
    kind: str  # pilot, dismissed, excluded_session, excluded_subject or withdrawn
    reason: str


def list_exclusions(
    entries: Sequence[SessionEntry], annotations: Sequence[Annotation]
) -> list[Exclusion]:
    """Return the exclusions among `entries`, then the withdrawals from their studies."""
    exclusions = [
        Exclusion(
            study=entry.title,
            subject=entry.subject,
            session=entry.header.session,
            kind=entry.exclusion,
            reason=entry.identity.reason,
        )
        for entry in entries
        if entry.exclusion and entry.exclusion != "withdrawn"
    ]
    titles = {entry.header.title: entry.title for entry in entries if entry.mode == "real"}
    withdrawn_digests: set[str] = set()
    for item in annotations:
        if item.kind == "withdraw" and item.text in titles:
            # Each booth that has a copy may withdraw the same subject.
            if withdrawn_digests.isdisjoint(item.sessions):
                study = titles[item.text]
                exclusions.append(
                    Exclusion(study=study, subject="", session=item.id, kind="withdrawn", reason="")
                )
            withdrawn_digests.update(item.sessions)
    return exclusions


def describe_exclusions(exclusions: Sequence[Exclusion]) -> list[str]:
    """Return one sentence for each kind of exclusion, as a methods section would report it."""
    by_kind = defaultdict(list)
    for exclusion in exclusions:
        by_kind[exclusion.kind].append(exclusion)
    subjects = {(item.study, item.subject): item for item in by_kind["excluded_subject"]}
    counted = (
        (by_kind["pilot"], "pilot session", "left out"),
        (by_kind["dismissed"], "abandoned session", "left out"),
        (list(subjects.values()), "subject", "excluded"),
        (by_kind["excluded_session"], "session", "excluded"),
        (by_kind["withdrawn"], "subject", "withdrawn, and their data deleted"),
    )
    sentences = []
    for items, noun, outcome in counted:
        if items:
            subject = f"1 {noun} was" if len(items) == 1 else f"{len(items)} {noun}s were"
            details = "; ".join(_iter_reasons(items))
            sentences.append(f"{subject} {outcome}{f' ({details})' * bool(details)}.")
    return sentences


def _iter_reasons(exclusions: Sequence[Exclusion]) -> Iterator[str]:
    subjects: dict[str, dict[str, None]] = defaultdict(dict)
    for exclusion in exclusions:
        if exclusion.subject:
            subjects[exclusion.reason.rstrip(".")][exclusion.subject] = None
    for reason, names in subjects.items():
        yield ", ".join(names) + f": {reason}" * bool(reason)
