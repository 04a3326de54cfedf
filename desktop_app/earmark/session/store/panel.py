"""Finds the earlier sessions from which a subject's panel prior is pooled."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from earmark.errors import EarmarkError
from earmark.session.identity.design import Design, get_design
from earmark.session.identity.labelling import label_designs
from earmark.session.log.header import SessionHeader
from earmark.session.log.labels import StepLabels
from earmark.session.store.catalogue import SessionEntry, select_study_annotations
from earmark.session.store.history import load_history
from earmark.study.validation.validated_study import ValidatedStudy


def find_panel_sessions(
    validated_study: ValidatedStudy,
    sessions_directory: Path,
    header: SessionHeader,
    step_index: int,
) -> list[SessionEntry]:
    """Return each other subject's latest ended session with this step, oldest first.

    Sessions that are left out of the results are omitted. Each entry has one summary, under
    `step_index`, whose questions and stimuli have the names that they have in `header`.
    """
    history = load_history(validated_study, sessions_directory)
    entries = history.list_sessions("simulated" if header.mode == "simulated" else "real")[::-1]
    subject_sessions = header.session, header.previous_session
    subject_keys = {
        entry.identity.key for entry in entries if entry.header.session in subject_sessions
    }
    earlier: list[tuple[SessionEntry, Design]] = []
    for entry in entries:
        if entry.summaries and entry.exclusion is None and entry.identity.key not in subject_keys:
            with suppress(EarmarkError):  # a log from a newer version
                earlier.append((entry, get_design(entry.header, entry.path)))
    design = get_design(header, validated_study.path)
    designs = [*(other for _, other in earlier), design]
    declarations = select_study_annotations(history.catalogue.active_annotations, entries)
    labels = label_designs(designs, declarations).steps
    target, latest = labels[design][step_index], {}
    for entry, other in earlier:
        for index, source in enumerate(labels[other]):
            if source.number == target.number and (summary := entry.get_summary(index)):
                if other is not design:
                    summary = _translate_summary(summary, source, target)
                latest[entry.identity.key] = replace(entry, summaries={str(step_index): summary})
    return list(latest.values())


def _translate_summary(
    summary: Mapping[str, Any], source: StepLabels, target: StepLabels
) -> dict[str, Any]:
    """Rename the questions and stimuli in a step's `summary`, and drop those not in `target`."""
    questions = {label: name for name, label in target.questions.items()}
    ids_by_label = {label: stimulus_id for stimulus_id, label in target.stimuli.items()}
    ids = {
        old: ids_by_label[label] for old, label in source.stimuli.items() if label in ids_by_label
    }
    translated = {}
    for name, label in source.questions.items():
        if name in summary and label in questions:
            scores = summary[name]["own"]
            if "ids" in scores:
                rows = [row for row, stimulus_id in enumerate(scores["ids"]) if stimulus_id in ids]
                scores = scores | {
                    key: [scores[key][r] for r in rows] for key in ("score", "precision")
                }
                scores["ids"] = [ids[scores["ids"][row]] for row in rows]
            if sites := scores.get("sites"):
                # A dropped stimulus still links the others, under an id that no stimulus has.
                site_ids = [ids.get(old, f"\0{old}") for old in sites["ids"]]
                scores = scores | {"sites": sites | {"ids": site_ids}}
            translated[questions[label]] = {"own": scores}
    return translated
