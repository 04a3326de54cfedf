"""The panel's result so far, and the number of subjects that a target precision needs."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtWidgets import QComboBox, QLineEdit, QStackedWidget, QWidget

from earmark.analysis.panel.precision import MAX_SUBJECTS, MIN_SUBJECTS
from earmark.analysis.panel.result import PanelResult, PanelScores
from earmark.analysis.wording import format_count
from earmark.ui import settings
from earmark.ui.plots.score_map import select_map_axes
from earmark.ui.study.panel_charts import PanelMap, PanelScoreChart, PrecisionChart
from earmark.ui.widgets import Card, Label, make_column, make_row, parse_number_field

_DEFAULT_HALF_WIDTH = 0.25  # in probit units
_DEFAULT_SCALE_PROPORTION = 0.05  # of a rating scale's range
_CAVEAT = (
    "The estimate assumes that later subjects vary as much as these. It concerns precision only: "
    "stopping once a difference is significant would inflate false positives."
)


class PanelView(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._study_id, self._is_simulated = "", False
        self._views: dict[str, list[PanelScores]] = {}  # one question, or the map's two
        self.selector = QComboBox(sizeAdjustPolicy=QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.selector.setAccessibleName("Question")
        self.selector.activated.connect(self._show_view)
        self.summary = Label("", "muted", wrap=False)
        self.score_chart, self.map_chart = PanelScoreChart(), PanelMap()
        self._charts = QStackedWidget()
        self._charts.addWidget(self.score_chart)
        self._charts.addWidget(self.map_chart)
        self.precision_chart = PrecisionChart()
        self.target = QLineEdit()
        self.target.setAccessibleName("Target half-width")
        self.target.setFixedWidth(72)
        self.target.textEdited.connect(self._on_target_edited)
        self.forecast, self._forecast_detail = Label("", "title"), Label()
        target_row = make_row(Label("Target precision  ±", wrap=False), self.target, None)
        forecast = make_column(
            target_row, self.forecast, self._forecast_detail, Label(_CAVEAT, "small"), spacing=6
        )
        right = make_column(Card(forecast, 16), self.precision_chart, spacing=10)
        right.setStretch(1, 1)
        body = make_row(spacing=10)
        body.addWidget(self._charts, 3)
        body.addLayout(right, 2)
        layout = make_column(make_row(self.selector, self.summary, None), body, spacing=10)
        layout.setStretch(1, 1)
        self.setLayout(layout)

    def show_result(self, study_id: str, result: PanelResult) -> None:
        self._study_id, self._is_simulated = study_id, result.is_simulated
        axes = select_map_axes(result.scores, _have_common_scale)
        self._views = {f"Map of {axes[0].question} and {axes[1].question}": [*axes]} if axes else {}
        self._views |= {scores.question: [scores] for scores in result.scores}
        selected = self.selector.currentText()
        if list(self._views) != [self.selector.itemText(i) for i in range(self.selector.count())]:
            self.selector.clear()
            self.selector.addItems(list(self._views))
            self.selector.setCurrentText(selected)
        self.selector.setVisible(len(self._views) > 1)
        self._show_view()

    def _get_questions(self) -> list[PanelScores]:
        return self._views[self.selector.currentText()]

    def _show_view(self) -> None:
        questions = self._get_questions()
        if len(questions) == 2:
            self.map_chart.show_panel_scores(*questions)
        else:
            self.score_chart.show_panel_scores(questions[0])
        self._charts.setCurrentIndex(len(questions) - 1)
        noun = "simulated subject" if self._is_simulated else "subject"
        count = format_count(max(scores.subject_count for scores in questions), noun)
        self.summary.setText(f"{count}, without pilots and exclusions")
        if not self.target.hasFocus():  # an update must not replace what is being typed
            saved = settings.get_target_precision(self._study_id, self.selector.currentText())
            self.target.setText(f"{saved or _choose_default_target(questions[0]):g}")
        self._show_forecast()

    def _on_target_edited(self) -> None:
        if target := self._parse_target():
            settings.save_target_precision(self._study_id, self.selector.currentText(), target)
        self._show_forecast()

    def _parse_target(self) -> float | None:
        return parse_number_field(self.target, 1e-9, 1e9)

    def _show_forecast(self) -> None:
        questions, target = self._get_questions(), self._parse_target()
        if target is None:
            self.forecast.setText("No target")
            self._forecast_detail.setText("Enter a half-width above 0, in the scores' unit.")
            return
        required_count, heading, detail = _describe_forecast(questions, target)
        self.forecast.setText(heading)
        self._forecast_detail.setText(detail)
        self.precision_chart.show_precision(questions, target, required_count)


def _have_common_scale(first: PanelScores, second: PanelScores) -> bool:
    """Return whether two questions share stimuli, and a unit for their target precision."""
    has_common_items = not set(first.estimate.items).isdisjoint(second.estimate.items)
    return has_common_items and first.unit == second.unit


def _choose_default_target(scores: PanelScores) -> float:
    low, high = scores.estimate.bounds
    if np.isfinite(high - low):
        return float(f"{_DEFAULT_SCALE_PROPORTION * (high - low):.1g}")
    return _DEFAULT_HALF_WIDTH


def _describe_forecast(
    questions: Sequence[PanelScores], target: float
) -> tuple[int | None, str, str]:
    """Return the required number of subjects, a heading and a sentence, for the worst question."""
    curves = [curve for scores in questions if (curve := scores.precision_curve)]
    if len(curves) < len(questions):
        return None, "Too early to say", f"An estimate needs {MIN_SUBJECTS} subjects."
    half_width = max(scores.half_widths[scores.subject_count] for scores in questions)
    current = f"The intervals are now ±{half_width:.2g} on average."
    counts = [curve.count_required_subjects(target) or MAX_SUBJECTS + 1 for curve in curves]
    if max(counts) > MAX_SUBJECTS:
        return None, "Out of reach", f"{current} The target needs over {MAX_SUBJECTS:,} subjects."
    more = max(count - curve.subject_count for count, curve in zip(counts, curves, strict=True))
    if not more:
        return max(counts), "Target reached", current
    heading = f"About {format_count(more, 'more subject')}"
    return (
        max(counts),
        heading,
        f"{current} The target needs about {max(counts):,} subjects in all.",
    )
