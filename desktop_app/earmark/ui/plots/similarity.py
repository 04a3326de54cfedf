"""A two-dimensional embedding in which similar stimuli are close together."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtGui import QPainter

from earmark.session.plot_data import SimilarityPlotData
from earmark.session.trial import Trial
from earmark.ui import theme
from earmark.ui.plots.chart import Chart, ChartGroup, draw_points
from earmark.ui.plots.labels import paint_labels
from earmark.ui.plots.scores import format_report
from earmark.ui.widgets import make_column

_MAX_LABELS = 40


class SimilarityMap(Chart):
    def __init__(self) -> None:
        super().__init__()
        self.names: list[str] = []
        self._coordinates, self._current = np.empty((0, 2)), list[int]()
        self.view_box.setAspectLocked()
        for axis in (self.x_axis, self.y_axis):
            axis.setTicks([[]])
        self.y_axis.setWidth(14)

    def show_plot(self, plot: SimilarityPlotData, trial: Trial | None) -> None:
        """Show one programme. Trials never cross programmes, so their coordinates are unrelated."""
        programmes = [stimulus.programme for stimulus, _, _ in plot.positions] or [""]
        programme = trial.programme if trial and trial.programme in programmes else programmes[-1]
        entries = [entry for entry in plot.positions if entry[0].programme == programme]
        self.names = [stimulus.name for stimulus, _, _ in entries]
        self._coordinates = np.array([entry[1:] for entry in entries]).reshape(-1, 2)
        self._current = [
            i for i, entry in enumerate(entries) if trial and entry[0].id in trial.stimuli
        ]
        self.title = " · ".join(filter(None, (f"Similarity: {plot.question}", programme)))
        explained = format_report({"relevance": plot.report.get("relevance", {})})
        self.x_label = " · ".join(filter(None, ("closer is more similar", explained)))
        x, y = 1.2 * np.abs(self._coordinates).max(axis=0, initial=0.1)
        self.view_box.setRange(xRange=(-x, x), yRange=(-y, y))
        self.redraw()

    def paint_data(self, painter: QPainter) -> None:
        colours, centres = theme.get_colours(), self.to_points(*self._coordinates.T)
        draw_points(painter, centres, colours.accent, 7)
        draw_points(painter, [centres[index] for index in self._current], colours.highlight, 10)
        labelled = [*self._current, *range(len(centres))][:_MAX_LABELS]
        names = {index: self.names[index] for index in labelled}
        pixels = np.column_stack(self.to_pixels(*self._coordinates.T))
        paint_labels(painter, self.data_rect, pixels, names, self._current)


class SimilarityCharts(ChartGroup[SimilarityPlotData]):
    title = "Similarity"

    def __init__(self) -> None:
        super().__init__()
        self.map = SimilarityMap()
        self.setLayout(make_column(self.map))

    def update_plots(self, plots: Sequence[SimilarityPlotData], trial: Trial | None) -> None:
        current_plots = [plot for plot in plots if trial and plot.question == trial.question]
        self.map.show_plot((current_plots or plots)[-1], trial)
