"""Decides which sessions of one study belong to one subject, and applies their annotations.

A typed ID is not an identity: two booths can give the same ID to two people. A subject is a chain
of visits, which starts at a first visit.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from earmark.session.identity.partition import Partition
from earmark.session.identity.studies import compute_digest
from earmark.session.log.annotations import Annotation, AnnotationKind
from earmark.session.log.outline import LogOutline

type ExclusionKind = Literal[
    "withdrawn", "pilot", "dismissed", "excluded_subject", "excluded_session"
]

# In order of precedence, for a session that has several.
_EXCLUSION_KINDS: dict[AnnotationKind, ExclusionKind] = {
    "withdraw": "withdrawn",
    "pilot": "pilot",
    "dismiss": "dismissed",
    "exclude_subject": "excluded_subject",
    "exclude_session": "excluded_session",
}
CORRECTION_KINDS = ("correct_id", "same_subject")
_NON_VISITS = ("withdrawn", "pilot", "dismissed")


@dataclass(frozen=True, kw_only=True)
class SubjectIdentity:
    """The subject of one session, and the annotations that apply to the session."""

    key: str  # equal for all sessions of one subject, and for no others
    id: str  # as typed or corrected
    name: str  # the name in results: `id`, numbered if several subjects of the study share it
    visit: int
    is_latest: bool  # whether the subject has no later session
    group: str
    exclusion: ExclusionKind | None
    reason: str
    notes: tuple[str, ...]

    @property
    def is_visit(self) -> bool:
        """Whether the session counts as one of the subject's visits, even if it is excluded."""
        return self.exclusion not in _NON_VISITS


@lru_cache(maxsize=4096)
def digest_session(session: str) -> str:
    """Return the form in which a withdrawal records the UUID `session`."""
    return compute_digest("withdrawn", session)


def resolve_subjects(
    logs: Sequence[LogOutline], annotations: Sequence[Annotation]
) -> dict[str, SubjectIdentity]:
    """Return the identities by session UUID. `logs` has one study and mode, oldest first."""
    sessions = [log.header.session for log in logs]
    by_session = _group_annotations(logs, annotations)
    corrections = {
        session: annotation
        for session, session_annotations in by_session.items()
        for annotation in session_annotations
        if annotation.kind in CORRECTION_KINDS
    }
    logs_by_id: dict[str, list[LogOutline]] = defaultdict(list)
    ids, renumbered_ids = {}, set()
    for session, log in zip(sessions, logs, strict=True):
        correction = corrections.get(session)
        ids[session] = correction.text if correction else log.header.subject
        logs_by_id[ids[session].casefold()].append(log)
        if correction:
            renumbered_ids |= {ids[session].casefold(), log.header.subject.casefold()}
    identities = {}
    for id_key, id_logs in logs_by_id.items():
        chains = _chain_visits(id_logs, corrections)
        exclusions = {
            session: exclusion
            for chain in chains
            for session, exclusion in _iter_exclusions(chain, by_session)
        }
        non_visits = {session for session, (kind, _) in exclusions.items() if kind in _NON_VISITS}
        # A withdrawn subject keeps a distinct name, so that withdrawing it again spares namesakes.
        discarded = {session for session in non_visits if exclusions[session][0] != "withdrawn"}
        counted = [c for c in chains if any(log.header.session not in discarded for log in c)]
        trusts_logged_visits = not non_visits and id_key not in renumbered_ids
        for chain in chains:
            key, visit_count = chain[0].header.session, 0
            is_numbered = len(counted) > 1 and chain in counted
            name = f"{ids[key]} ({counted.index(chain) + 1})" if is_numbered else ids[key]
            group = _get_group(chain, by_session)
            for log in chain:
                session = log.header.session
                visit = max(visit_count + 1, log.header.visit if trusts_logged_visits else 1)
                visit_count = visit_count if session in non_visits else visit
                kind, reason = exclusions.get(session, (None, ""))
                identities[session] = SubjectIdentity(
                    key=key,
                    id=ids[key],
                    name=name,
                    visit=visit,
                    is_latest=log is chain[-1],
                    group=group,
                    exclusion=kind,
                    reason=reason,
                    notes=tuple(item.text for item in by_session[session] if item.kind == "note"),
                )
    return identities


def _group_annotations(
    logs: Sequence[LogOutline], annotations: Sequence[Annotation]
) -> dict[str, list[Annotation]]:
    by_session: dict[str, list[Annotation]] = {log.header.session: [] for log in logs}
    by_digest = {digest_session(session): items for session, items in by_session.items()}
    for annotation in annotations:
        lookup = by_digest if annotation.kind == "withdraw" else by_session
        for key in lookup.keys() & annotation.sessions:
            lookup[key].append(annotation)
    # A withdrawal extends to the later visits that only another booth had at the time.
    withdrawals = {item.target: item for item in annotations if item.kind == "withdraw"}
    for header in (log.header for log in logs if withdrawals):
        withdrawal = withdrawals.get(digest_session(header.previous_session))
        if withdrawal and all(item.kind != "correct_id" for item in by_session[header.session]):
            by_session[header.session].append(withdrawal)
            withdrawals[digest_session(header.session)] = withdrawal
    return by_session


def _chain_visits(
    logs: Sequence[LogOutline], corrections: Mapping[str, Annotation]
) -> list[list[LogOutline]]:
    """Split `logs`, which share a subject ID, into one list for each subject."""
    partition: Partition[str] = Partition()
    sessions = {log.header.session for log in logs}
    continued_sessions: set[str] = set()
    for index, log in enumerate(logs):
        header, correction = log.header, corrections.get(log.header.session)
        previous = correction.target if correction else header.previous_session
        if previous not in sessions and header.visit > 1 and index and not correction:
            previous = _infer_previous_session(log, logs[:index], continued_sessions)
        if previous in sessions:
            partition.merge_sets(previous, header.session)
            continued_sessions.add(previous)
    chains = defaultdict(list)
    for log in logs:
        chains[partition.find_root(log.header.session)].append(log)
    return list(chains.values())


def _infer_previous_session(
    log: LogOutline, earlier_logs: Sequence[LogOutline], continued_sessions: set[str]
) -> str:
    """Return the likeliest previous visit of a repeat visit whose header does not name it."""

    def rank_candidate(candidate: LogOutline) -> tuple[bool, ...]:
        return (
            candidate.header.session not in continued_sessions,
            candidate.header.visit == log.header.visit - 1,
            candidate.booths[-1:] == log.booths[:1],
            candidate.path.parent == log.path.parent,
        )

    return max(reversed(earlier_logs), key=rank_candidate).header.session


def _list_subject_annotations(
    chain: Sequence[LogOutline], by_session: Mapping[str, list[Annotation]], kind: str
) -> list[Annotation]:
    items = (item for log in chain for item in by_session[log.header.session] if item.kind == kind)
    return sorted(items, key=lambda item: item.order_key)


def _get_group(chain: Sequence[LogOutline], by_session: Mapping[str, list[Annotation]]) -> str:
    if assignments := _list_subject_annotations(chain, by_session, "group"):
        return assignments[-1].text
    return next((log.header.group for log in reversed(chain) if log.header.group), "")


def _iter_exclusions(
    chain: Sequence[LogOutline], by_session: Mapping[str, list[Annotation]]
) -> Iterator[tuple[str, tuple[ExclusionKind, str]]]:
    """Yield (session UUID, (kind, reason)) for each session of `chain` that is left out."""
    subject_exclusions = _list_subject_annotations(chain, by_session, "exclude_subject")
    for log in chain:
        latest = {item.kind: item for item in by_session[log.header.session] + subject_exclusions}
        if kind := next((kind for kind in _EXCLUSION_KINDS if kind in latest), None):
            reason = "" if kind == "withdraw" else latest[kind].text
            yield log.header.session, (_EXCLUSION_KINDS[kind], reason)
