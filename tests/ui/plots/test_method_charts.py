from pathlib import Path

import pytest

from earmark.session.discrimination import DiscriminationCounts
from earmark.session.plot_data import DetectionPlotData, RatingPlotData, SimilarityPlotData
from earmark.session.trial import Trial
from earmark.study.stimuli.sources import Stimulus
from earmark.ui.plots.conditions import DetectionCharts, RatingCharts
from earmark.ui.plots.similarity import SimilarityCharts


def render_charts(group_class, plots, trial=None):
    charts = group_class()
    charts.resize(900, 400)
    charts.show()
    charts.update_plots(plots, trial)
    charts.grab()
    return charts


def test_rating_charts_pool_steps_by_question():
    def make_plot(question, *ratings):
        return RatingPlotData(question=question, unit="u", limits=(0, 100), ratings=ratings)

    plots = [
        make_plot("q", ("aac", 60), ("reference", 100)),
        make_plot("r"),
        make_plot("q", ("aac", 70)),
    ]
    full, empty = render_charts(RatingCharts, plots).charts
    assert [(row.name, row.value) for row in full.rows] == [("aac", 65), ("reference", 100)]
    assert (empty.title, empty.rows) == ("Ratings: r", [])


def test_detection_charts_pool_counts_before_testing():
    plots = [
        DetectionPlotData(
            question="q", form="abx", counts=(("aac", counts), ("mp3", DiscriminationCounts(0, 0)))
        )
        for counts in (DiscriminationCounts(4, 5), DiscriminationCounts(5, 5))
    ]
    [row] = render_charts(DetectionCharts, plots).charts[0].rows
    assert (row.value, row.interval) == (90, pytest.approx((55.5, 99.7), abs=0.1))
    assert row.annotation.startswith("9 of 10 · p = 0.011")


def test_similarity_map_shows_current_programme():
    all_positions = tuple(
        (Stimulus(id=id_, path=Path(id_), programme=id_[0]), float(x), 1.0)
        for x, id_ in enumerate(["a1", "a2", "b1"])
    )
    for positions, names in ((all_positions, ["a1", "a2"]), ((), [])):
        plot = SimilarityPlotData(question="q", positions=positions, report={})
        assert render_charts(SimilarityCharts, [plot], Trial(programme="a")).map.names == names
