"""The chart group that draws each type of plot."""

from collections.abc import Callable
from typing import Any

from earmark.session.plot_data import (
    AdjustmentPlotData,
    DetectionPlotData,
    RatingPlotData,
    ScorePlotData,
    SearchPlotData,
    SimilarityPlotData,
    ThresholdPlotData,
    TournamentPlotData,
)
lazy from earmark.ui.plots.adjustment import AdjustmentCharts
lazy from earmark.ui.plots.chart import ChartGroup
lazy from earmark.ui.plots.conditions import DetectionCharts, RatingCharts
lazy from earmark.ui.plots.scores import ScoreCharts
lazy from earmark.ui.plots.search import SearchCharts
lazy from earmark.ui.plots.similarity import SimilarityCharts
lazy from earmark.ui.plots.threshold import ThresholdCharts
lazy from earmark.ui.plots.tournament import TournamentCharts

CHART_GROUP_LOADERS: dict[type, Callable[[], type[ChartGroup[Any]]]] = {
    AdjustmentPlotData: lambda: AdjustmentCharts,
    DetectionPlotData: lambda: DetectionCharts,
    SimilarityPlotData: lambda: SimilarityCharts,
    RatingPlotData: lambda: RatingCharts,
    ScorePlotData: lambda: ScoreCharts,
    SearchPlotData: lambda: SearchCharts,
    ThresholdPlotData: lambda: ThresholdCharts,
    TournamentPlotData: lambda: TournamentCharts,
}
"""Calling a loader imports pyqtgraph, which is slow: call it off the GUI thread."""
