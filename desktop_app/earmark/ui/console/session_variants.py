"""Describes the sessions of a study whose steps differ by visit or group."""

from collections.abc import Callable

from PySide6.QtWidgets import QMenu

from earmark.study.design import SessionEstimate
from earmark.study.validation.validated_study import ValidatedStudy
from earmark.ui.widgets import Button


def describe_sessions(validated_study: ValidatedStudy) -> str:
    """Return one line for each visit and group that the steps distinguish."""
    estimates = validated_study.session_estimates
    return "\n".join(
        f"{estimate.name}: " * (len(estimates) > 1) + estimate.describe_length()
        for estimate in estimates
    )


def choose_preview(
    button: Button, validated_study: ValidatedStudy, start: Callable[[int, str], object]
) -> None:
    """Call `start(visit, group)`, after a choice from a menu below `button` if there is one."""

    def start_variant(estimate: SessionEstimate) -> None:
        start(estimate.visit, estimate.group or next(iter(validated_study.study.groups), ""))

    first, *others = validated_study.session_estimates
    if not others:
        start_variant(first)
        return
    menu = QMenu(button)
    for estimate in (first, *others):
        action = menu.addAction(estimate.name.replace("&", "&&"))
        action.triggered.connect(lambda *_, estimate=estimate: start_variant(estimate))
    menu.aboutToHide.connect(menu.deleteLater)
    menu.popup(button.mapToGlobal(button.rect().bottomLeft()))
