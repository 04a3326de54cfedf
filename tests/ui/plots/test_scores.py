import itertools
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QImage

from earmark.errors import EarmarkError
from earmark.model.hyperparameters import SCALE_UNCERTAINTY
from earmark.session.plot_data import ScorePlotData, compute_condition_weights
from earmark.session.trial import Trial
from earmark.ui.plots.score_points import compute_score_points
from earmark.ui.plots.scores import ScoreCharts, format_report
from tests.studies import MINIMAL_STUDY, answer_trials, make_grid_study, make_study, open_session


def make_score_plot(question, ids, mean=None, **fields):
    rng = np.random.default_rng(len(question) + ord(question[0]))
    defaults = {"conditions": (), "programmes": (), "report": {}, "answer_count": 2}
    return ScorePlotData(
        question=question,
        ids=tuple(ids),
        mean=rng.normal(size=len(ids)) if mean is None else np.array(mean, float),
        sd=np.full(len(ids), 0.4),
        convergence_history=((0, 0.5), (2, 0.6)),
        **{**defaults, **fields},
    )


def render_charts(ids, *, questions=("arousal", "valence"), mean=None, size=(1000, 600)):
    charts = ScoreCharts()
    charts.resize(*size)
    charts.show()
    trial = Trial(stimuli=(ids[0], ids[-1]), question=questions[-1])
    charts.update_plots([make_score_plot(question, ids, mean) for question in questions], trial)
    charts.grab()
    return charts


@pytest.mark.parametrize(
    ("questions", "expected"),
    [
        (("arousal", "valence"), ("valence", "arousal")),
        (("liking", "Valence", "Arousal"), ("Valence", "Arousal")),
        (("arousal", "liking"), ("liking", "arousal")),
        (("loud", "bright"), ("loud", "bright")),
    ],
)
def test_map_puts_valence_on_x_and_arousal_on_y(questions, expected):
    chart = render_charts("abc", questions=questions).map
    assert (chart.x_label, chart.y_label) == tuple(f"{question} →" for question in expected)


@pytest.mark.parametrize("second", [("two", "xyz"), ("one", "abc")])
def test_map_needs_two_questions_about_the_same_stimuli(second):
    charts = ScoreCharts()
    charts.update_plots([make_score_plot("one", "abc"), make_score_plot(*second)], None)
    assert charts.map.isHidden()


@pytest.mark.parametrize("count", [2, 20, 500])
@pytest.mark.parametrize("coincident", [False, True])
def test_map_labels_never_overlap_and_include_current_pair(count, coincident):
    ids = [f"{'a very long name ' * (index % 3)}{index}" for index in range(count)]
    charts = render_charts(ids, mean=np.zeros(count) if coincident else None)
    boxes = [QRectF(QPointF(*box[:2]), QPointF(*box[2:])) for box in charts.map.labels.values()]
    assert not any(one.intersects(other) for one, other in itertools.combinations(boxes, 2))
    assert all(charts.map.data_rect.contains(box) for box in boxes)
    assert {0, count - 1} <= set(charts.map.labels)
    if count <= 20 and not coincident:
        assert len(boxes) == len(charts.ranking.labelled_indices) == count


def test_map_tooltip_names_point_at_its_scores():
    charts = ScoreCharts()
    charts.resize(900, 500)
    charts.show()
    plots = [make_score_plot("arousal", "ab", [-1, 1]), make_score_plot("valence", "ab", [1, -1])]
    charts.update_plots(plots, None)
    charts.grab()
    area = charts.map.data_rect  # both axes run from -1.5 to 1.5
    lower_right = area.center() + QPointF(area.width() / 3, area.height() / 3)
    assert charts.map.get_tooltip(lower_right) == "a: 1.0 ± 0.4, −1.0 ± 0.4"


@pytest.mark.parametrize(("count", "expected"), [(4, True), (40, False)])
def test_map_draws_all_regions_only_if_they_leave_most_of_it_free(count, expected):
    assert render_charts([f"s{index}" for index in range(count)]).map.shows_all_regions is expected


def test_map_labels_only_heard_and_current_stimuli_at_the_start(tmp_path):
    study = MINIMAL_STUDY + "        ask: together\n        questions: {one: One, two: Two}\n"
    runner = open_session(
        make_study(tmp_path, study + "    features: none\n", "abcdefgh"), tmp_path
    )
    [heard_ids] = answer_trials(runner, 1)
    trial, charts = runner.advance_to_trial(), ScoreCharts()
    charts.resize(1000, 600)
    charts.show()
    charts.update_plots(runner.build_snapshot().plots, trial)
    runner.close()
    charts.grab()
    names = charts.map.points.names
    assert {names[index] for index in charts.map.points.unheard} == set(names) - set(heard_ids)
    assert {names[index] for index in charts.map.labels} == {*heard_ids, *trial.stimuli}


def test_score_points_remove_programme_offsets():
    ids = ["x/hi", "x/lo", "y/hi", "y/lo"]
    plot = make_score_plot(
        "q", ids, [11, 9, -2, -6], conditions=("hi", "lo") * 2, programmes=("x", "x", "y", "y")
    )
    points = compute_score_points(plot, Trial(stimuli=("y/lo",)))
    assert (points.names, points.mean.tolist(), points.current) == (("hi", "lo"), [1.5, -1.5], [1])


def test_format_report_lists_bias_lapse_rate_and_relevant_features():
    report = {
        "side_bias": 0.31,
        "side_bias_sd": 0.2,
        "lapse_rate": 0.04,
        "shares": {"item": 0.2, "audio": 0.8},
        "relevance": {"audio": {"tempo": 0.75, "brightness": 0.2, "key": 0.05}},
    }
    assert format_report(report) == (
        "bias towards sound 2: +0.31 ± 0.20 · lapse rate: 4% · "
        "explained by tempo 60%, brightness 16%"
    )


def test_save_image_writes_png_and_svg_with_plain_text_names(tmp_path):
    chart = render_charts(["<b>bold</b>", "a & b"]).map
    chart.save_image(tmp_path / "map.svg")
    texts = {
        element.text for element in ElementTree.parse(tmp_path / "map.svg").iterfind(".//{*}text")
    }
    assert {"<b>bold</b>", "a & b", "valence →"} <= texts
    chart.save_image(tmp_path / "map.PNG")
    image = QImage(tmp_path / "map.PNG")
    assert image.size() == chart.canvas.viewport().size() * 3
    x, y = chart.to_pixels(*(make_score_plot(q, "ab").mean[0] for q in ("valence", "arousal")))
    assert image.pixelColor(round(3 * float(x)), round(3 * float(y))).name() == "#b44d00"
    with pytest.raises(EarmarkError, match=r"\.png or \.svg"):
        chart.save_image(tmp_path / "map.gif")


def test_condition_weights_match_score_points_in_unbalanced_grid():
    grid = {"conditions": ("hi", "lo", "mid", "lo", "hi"), "programmes": tuple("xxxyy")}
    plot = make_score_plot("q", "abcde", **grid)
    assert compute_condition_weights(**grid) @ plot.mean == pytest.approx(
        compute_score_points(plot, None).mean
    )


def test_condition_sd_matches_posterior_samples(tmp_path):
    validated_study = make_grid_study(tmp_path, "{kind: compare, trials: 12}")
    runner = open_session(validated_study, tmp_path / "sessions")
    answer_trials(runner, 10)
    [plot] = runner.build_snapshot().plots
    learner = runner._logics[0].blocks["preference"].learner
    runner.close()
    posterior = learner._get_posterior()
    rng = np.random.default_rng(0)
    draws = rng.multivariate_normal(
        *posterior.predict_joint(learner.space.encode_stimuli(plot.ids)), 3000
    )
    draws *= rng.lognormal(0, SCALE_UNCERTAINTY.get_value(posterior.hyperparameters), (3000, 1))
    points = compute_score_points(plot, None)
    sampled_means = [compute_score_points(replace(plot, mean=draw), None).mean for draw in draws]
    sampled = np.sqrt(np.mean((sampled_means - points.mean) ** 2, axis=0))
    assert points.sd == pytest.approx(sampled, rel=0.12)
    assert (points.sd < compute_score_points(replace(plot, condition_sd=None), None).sd).all()
