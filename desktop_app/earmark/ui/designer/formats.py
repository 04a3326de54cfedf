"""The designer's comparison of response formats for one step."""

from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QWidget

from earmark.analysis.planning.formats import FormatComparison, FormatEstimate
from earmark.study.json_schema import get_step_schema, to_document_value
from earmark.study.yaml.document import normalize_keys
from earmark.ui.designer.notices import NoticeBar
from earmark.ui.dialogs import Dialog
from earmark.ui.widgets import Button, Label, make_row, set_role

_FORMAT_KEYS = {"answer", "ask", "labels", "per_page", "rounds", "scale", "ties", "values"}


def apply_format(step_data: Any, estimate: FormatEstimate) -> dict[str, Any]:
    """Return a draft's step in another format, with the keys that still apply."""
    kept_keys = get_step_schema(estimate.format.kind)["properties"].keys() - _FORMAT_KEYS
    if estimate.format.kind == "rate":
        kept_keys -= {"checks"}
    kept = {key: value for key, value in normalize_keys(step_data).items() if key in kept_keys}
    return kept | {key: to_document_value(value) for key, value in estimate.step_keys.items()}


class FormatNotice(NoticeBar):
    """Names the fastest format for the open step. Its button lists all of them."""

    def __init__(self, use_format: Callable[[FormatEstimate], None]) -> None:
        super().__init__("Compare formats…", self._open_dialog)
        set_role(self.label, "small")
        self._use_format = use_format
        self._comparison: FormatComparison | None = None

    def show_comparison(self, comparison: FormatComparison | None) -> None:
        self._comparison = comparison
        self.show_text(comparison.describe_recommendation() if comparison else "")

    def _open_dialog(self) -> None:
        if self._comparison:
            FormatDialog(self, self._comparison, self._use_format).open()


class FormatDialog(Dialog):
    def __init__(
        self,
        parent: QWidget,
        comparison: FormatComparison,
        use_format: Callable[[FormatEstimate], None],
    ) -> None:
        super().__init__(parent, "Formats, by booth time")
        self.setMinimumWidth(600)
        self.use_buttons: list[Button] = []
        grid = QGridLayout()
        grid.setHorizontalSpacing(18)
        grid.setVerticalSpacing(2)
        grid.setColumnStretch(0, 1)
        _add_row(grid, 0, ("Format", "Trials", "Minutes"), "muted")
        for row, estimate in enumerate(comparison.estimates, 1):
            title = estimate.title + " (this step)" * estimate.is_current
            cells = title, f"{estimate.trial_count:,}", f"{estimate.minutes:,.1f}"
            _add_row(grid, row, cells, "heading" if row == 1 else "")
            button = Button("Use", partial(use_format, estimate), "quiet")
            button.setAccessibleName(f"Use: {estimate.title}")
            button.clicked.connect(self.accept)
            self.use_buttons.append(button)
            grid.addWidget(button, row, len(cells))
        self.body.addWidget(Label(comparison.describe_assumptions()))
        self.body.addLayout(grid)
        self.body.addWidget(Label("After a change, check the wording of the questions.", "muted"))
        self.body.addLayout(make_row(None, Button("Close", self.reject)))


def _add_row(grid: QGridLayout, row: int, cells: tuple[str, ...], role: str) -> None:
    for column, text in enumerate(cells):
        side = Qt.AlignmentFlag.AlignRight if column else Qt.AlignmentFlag.AlignLeft
        alignment = side | Qt.AlignmentFlag.AlignVCenter
        grid.addWidget(Label(text, role, wrap=False), row, column, alignment)
