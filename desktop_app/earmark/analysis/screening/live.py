"""Screening of one session while it runs, against the study's latest sessions."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from earmark.analysis.data.dataset import Dataset
from earmark.analysis.reading.source import build_dataset_from_records
from earmark.analysis.screening.flags import PanelNorms, screen_subjects
from earmark.analysis.screening.guessing import fit_panel_scores
from earmark.session.log.labels import StepLabels
from earmark.session.log.record import read_record
from earmark.session.store.collection import load_peer_sessions

_MAX_PANEL_SESSIONS = 12


def screen_running_session(log_path: Path) -> list[str]:
    """Return each flag's reason."""
    record = read_record(log_path)
    indices = frozenset(answer.trial.step_index for answer in record.answers)
    step_labels, norms = _load_panel_norms(log_path, indices)
    record = replace(record, step_labels=step_labels)
    # An unfinished search's results need a fit, which would delay the subject's next trial.
    dataset = build_dataset_from_records(log_path, [record], include_results=False)
    return [flag.reason for flag in screen_subjects(dataset, norms=norms, is_interim=True).flags]


@lru_cache(maxsize=1)
def _load_panel_norms(
    log_path: Path, step_indices: frozenset[int]
) -> tuple[Sequence[StepLabels], PanelNorms | None]:
    """Only the steps reached so far count, since later ones may be slower or easier."""
    step_labels, peers = load_peer_sessions(log_path, _MAX_PANEL_SESSIONS)
    if not peers:
        return step_labels, None
    step_numbers = {step_labels[index].number for index in step_indices}
    records = [
        replace(
            peer,
            logged_answers={
                number: answer
                for number, answer in peer.logged_answers.items()
                if peer.step_labels[answer.trial.step_index].number in step_numbers
            },
        )
        for peer in peers
    ]
    dataset = build_dataset_from_records(log_path.parent, records, include_results=False)
    return step_labels, compute_norms(dataset)


def compute_norms(dataset: Dataset) -> PanelNorms:
    norms = screen_subjects(dataset).norms
    scores = {
        question.name: dict(zip(question.items, panel_scores.tolist(), strict=True))
        for question in dataset.questions
        if (panel_scores := fit_panel_scores(question)) is not None
    }
    return replace(norms, panel=norms.panel and replace(norms.panel, scores=scores))
