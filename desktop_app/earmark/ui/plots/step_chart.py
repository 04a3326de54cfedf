"""Base classes for the steps that have a single chart."""

from collections.abc import Sequence
from typing import Protocol

from earmark.session.trial import Trial
from earmark.ui.plots.chart import Chart, ChartGroup
from earmark.ui.widgets import make_column


class StepPlot(Protocol):
    @property
    def step_index(self) -> int: ...


class StepChart[Plot](Chart):
    def show_plot(self, plot: Plot) -> None:
        raise NotImplementedError


class StepCharts[Plot: StepPlot](ChartGroup[Plot]):
    """One chart, for the current step or else the latest."""

    chart_class: type[StepChart[Plot]]

    def __init__(self) -> None:
        super().__init__()
        self.chart = self.chart_class()
        self.setLayout(make_column(self.chart))

    def update_plots(self, plots: Sequence[Plot], trial: Trial | None) -> None:
        current = (plot for plot in plots if trial and plot.step_index == trial.step_index)
        self.chart.show_plot(next(current, plots[-1]))
