"""The figure of measured scores against their held-out predictions from features."""

from collections.abc import Sequence

lazy from matplotlib.figure import Figure

from earmark.analysis.evaluation.feature_prediction import FeaturePrediction
from earmark.analysis.figures.axes import GREY, create_axes, format_label
from earmark.analysis.statistics.estimate import Estimate


def draw_feature_predictions(
    predictors: Sequence[FeaturePrediction], estimate: Estimate, figure: Figure
) -> None:
    panels = create_axes(figure, 2.7, len(predictors), sharex=True, sharey=True)
    low, high = estimate.interval
    for axes, predictor in zip(panels, predictors, strict=True):
        centre = estimate.mean.mean()
        axes.axline((centre, centre), slope=1, color=GREY, ls="--", lw=0.8)
        axes.vlines(predictor.predictions, low, high, "C0", lw=0.7, alpha=0.5)
        axes.plot(predictor.predictions, estimate.mean, "o", color="C0", ms=3.5)
        title = f"{format_label(predictor.name)}\nR² = {predictor.held_out_r2:z.2f}"
        axes.set_title(title, size="medium")
        axes.set_xlabel("predicted score")
        axes.set_box_aspect(1)
    limits = [*panels[0].get_xlim(), *panels[0].get_ylim()]
    span = min(limits), max(limits)
    panels[0].set(xlim=span, ylim=span, ylabel="measured score")
