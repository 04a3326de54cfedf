"""The charts of a parameter search: response curve, best setting, heat map and expected regret."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtGui import QPainter

from earmark.session.plot_data import SearchPlotData
from earmark.session.trial import Trial
from earmark.ui import theme
from earmark.ui.plots.best_setting import ParameterChart, ResponseCurveChart
from earmark.ui.plots.chart import Chart, ChartGroup, draw_line, draw_points
from earmark.ui.plots.heat_map import HeatMap
from earmark.ui.widgets import Button, make_column, make_row


class RegretChart(Chart):
    def __init__(self) -> None:
        super().__init__(x_label="answers", y_label="score")
        self._regrets = np.zeros((0, 2))

    def show_search(self, plot: SearchPlotData) -> None:
        self._regrets = np.array(plot.regret_history)
        answer_counts, regrets = self._regrets.T
        self.title = f"Expected regret: {plot.result.expected_regret:.2f}"
        self.view_box.setRange(
            xRange=(0, 10 * (answer_counts[-1] // 10 + 1) + 0.5),
            yRange=(-0.1, max(1.1 * regrets.max(), 1)),
        )
        self.redraw()

    def get_tooltip(self, position: object) -> str:
        return "The expected score of the optimal setting minus that of the best so far."

    def paint_data(self, painter: QPainter) -> None:
        if len(self._regrets):
            accent = theme.get_colours().accent
            draw_line(
                painter, self, self._regrets[:, 0], self._regrets[:, 1], theme.make_pen(accent, 1.8)
            )
            draw_points(painter, self.to_points(*self._regrets[-1]), accent, 6)


class SearchCharts(ChartGroup[SearchPlotData]):
    title = "Search"

    def __init__(self) -> None:
        super().__init__()
        self.curve, self.parameters = ResponseCurveChart(), ParameterChart()
        self.map, self.regret = HeatMap(), RegretChart()
        self._plots: Sequence[SearchPlotData] = ()
        self._trial: Trial | None = None
        self._plot_index = 0
        self._current_index: int | None = None  # index of the current trial's search
        self.next_button = Button("Next ›", self._show_next, "quiet")
        self.next_button.setToolTip("Show another search")
        self.parameters.toolbar.insertWidget(1, self.next_button)
        top_row, bottom_row = make_row(self.curve, self.map), make_row(self.parameters, self.regret)
        for chart_row in (top_row, bottom_row):
            chart_row.setStretch(0, 3)
            chart_row.setStretch(1, 2)
        layout = make_column(top_row, bottom_row)
        layout.setStretch(0, 3)
        layout.setStretch(1, 2)
        self.setLayout(layout)

    def update_plots(self, plots: Sequence[SearchPlotData], trial: Trial | None) -> None:
        searches = [(plot.step_index, plot.question) for plot in plots]
        current_key = (trial.step_index, trial.question) if trial else None
        current_index = searches.index(current_key) if current_key in searches else None
        if current_index is not None and current_index != self._current_index:
            self._plot_index = current_index
        self._plots, self._trial, self._current_index = plots, trial, current_index
        self.next_button.setVisible(len(plots) > 1)
        self._update_charts()

    def _show_next(self) -> None:
        self._plot_index += 1
        self._update_charts()

    def _update_charts(self) -> None:
        self._plot_index %= len(self._plots)
        plot, trial = self._plots[self._plot_index], self._trial
        current = trial.stimuli if trial and self._plot_index == self._current_index else ()
        self.curve.setVisible(plot.curves is not None)
        self.map.setVisible(bool(plot.score_maps))
        if plot.curves:
            self.curve.show_search(
                plot, current[len(trial.detail.get("placed", ())) :] if trial else ()
            )
        if plot.score_maps:
            self.map.show_search(plot)
        if len(self._plots) > 1:
            self.parameters.title = f"Best of {plot.name}, {plot.question}"
        self.parameters.show_search(plot)
        self.regret.show_search(plot)
