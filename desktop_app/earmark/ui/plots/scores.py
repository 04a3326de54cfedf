"""The charts of item scores: score map, ranking and convergence."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSplitter

from earmark.session.plot_data import ScorePlotData
from earmark.session.trial import Trial
from earmark.ui.plots.chart import ChartGroup
from earmark.ui.plots.convergence import ConvergenceChart
from earmark.ui.plots.ranking import RankingChart
from earmark.ui.plots.score_map import MapPoints, ScoreMap, select_map_axes
from earmark.ui.plots.score_points import compute_score_points, compute_symmetric_limit
from earmark.ui.widgets import Button, make_column

_MAX_BUTTON_LENGTH = 10  # characters


def format_report(report: Mapping[str, Any]) -> str:
    """Format the subject's fitted parameters other than scores, such as bias and lapse rate."""
    parts = []
    if "side_bias" in report:
        parts.append(
            f"bias towards sound 2: {report['side_bias']:+.2f} ± {report['side_bias_sd']:.2f}"
        )
    if "lapse_rate" in report:
        parts.append(f"lapse rate: {report['lapse_rate']:.0%}")
    if "follows_panel" in report:
        parts.append(f"panel weight: {report['follows_panel']:.2f}")
    proportions = report.get("shares", {})
    weights = {group: proportion for group, proportion in proportions.items() if group != "item"}
    for group, columns in report.get("relevance", {}).items():
        group_weight = weights.pop(group, 1.0)
        weights |= {column: group_weight * proportion for column, proportion in columns.items()}
    largest = sorted(weights, key=weights.__getitem__, reverse=True)[:3]
    if contributions := [f"{name} {weights[name]:.0%}" for name in largest if weights[name] >= 0.1]:
        parts.append(f"explained by {', '.join(contributions)}")
    return " · ".join(parts)


class ScoreCharts(ChartGroup[ScorePlotData]):
    title = "Scores"

    def __init__(self) -> None:
        super().__init__()
        self.map = ScoreMap("Score map", "±1 SE region")
        self.ranking, self.convergence = RankingChart(), ConvergenceChart()
        self._plots: Sequence[ScorePlotData] = ()
        self._trial: Trial | None = None
        self._plot_index = 0
        self._has_map: bool | None = None
        self.next_button = Button("Next ›", self._show_next, "quiet")
        self.next_button.setToolTip("Show the scores of another question")
        self.ranking.toolbar.insertWidget(1, self.next_button)
        self._outer_splitter = QSplitter(handleWidth=8, childrenCollapsible=False)
        self._inner_splitter = QSplitter(
            Qt.Orientation.Vertical, handleWidth=8, childrenCollapsible=False
        )
        self._inner_splitter.addWidget(self.ranking)
        self._inner_splitter.addWidget(self.convergence)
        self._outer_splitter.addWidget(self.map)
        self._outer_splitter.addWidget(self._inner_splitter)
        self.setLayout(make_column(self._outer_splitter))

    def update_plots(self, plots: Sequence[ScorePlotData], trial: Trial | None) -> None:
        questions = [plot.question for plot in plots]
        question_changed = trial and not (self._trial and self._trial.question == trial.question)
        plots_changed = len(plots) != len(self._plots)
        question = trial.split_by_question()[0].question if trial else None
        if question in questions and (question_changed or plots_changed):
            # If several steps share the question, the last one is the current step.
            self._plot_index = len(plots) - 1 - questions[::-1].index(question)
        self._plots, self._trial = plots, trial
        # Of several steps that ask one question of the same stimuli, the latest is used.
        latest_plots = {(plot.question, plot.ids): plot for plot in plots}.values()
        axes = select_map_axes(latest_plots, lambda x, y: x.ids == y.ids)
        self._arrange_charts(has_map=axes is not None)
        if axes:
            self._show_map(axes)
        self.convergence.show_curves({plot.question: plot.convergence_history for plot in plots})
        self.next_button.setVisible(len(plots) > 1)
        self._show_ranking()

    def _show_map(self, plots: Sequence[ScorePlotData]) -> None:
        x, y = (compute_score_points(plot, self._trial) for plot in plots)
        points = MapPoints(
            names=x.names,
            centres=np.array([x.mean, y.mean]),
            radii=np.array([x.sd, y.sd]),
            current=x.current,
            unheard=sorted({*x.unheard} & {*y.unheard}),
        )
        # Fit the axes to the points: an ellipse is clipped instead of compressing them.
        limits = [compute_symmetric_limit(np.append(1.04 * s.mean, s.sd)) for s in (x, y)]
        self.map.show_points(points, [plot.question for plot in plots], np.outer(limits, (-1, 1)))

    def _show_next(self) -> None:
        self._plot_index += 1
        self._show_ranking()

    def _show_ranking(self) -> None:
        plot, next_plot = (self._plots[(self._plot_index + i) % len(self._plots)] for i in (0, 1))
        is_named = len(next_plot.question) <= _MAX_BUTTON_LENGTH
        self.next_button.setText(f"{next_plot.question if is_named else 'Next'} ›")
        self.ranking.show_scores(compute_score_points(plot, self._trial), plot.question)
        captions = "grey: programmes" if plot.conditions else "", format_report(plot.report)
        self.ranking.caption.show_text(" · ".join(filter(None, captions)))

    def _arrange_charts(self, *, has_map: bool) -> None:
        if has_map != self._has_map:
            self._has_map = has_map
            self.map.setVisible(has_map)
            self._inner_splitter.setOrientation(
                Qt.Orientation.Vertical if has_map else Qt.Orientation.Horizontal
            )
            self._outer_splitter.setSizes([5700, 4300])
            self._inner_splitter.setSizes([7200, 2800] if has_map else [6200, 3800])
