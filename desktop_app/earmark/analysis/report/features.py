"""The report's parts on the features that predict one question's scores."""

from collections.abc import Iterator
from functools import partial

from earmark.analysis.figures.features import draw_feature_predictions
from earmark.analysis.report.document import Part, Plot, PValue, ReportTable, Text
from earmark.analysis.results import QuestionResult
from earmark.analysis.wording import format_item, format_list

_MAX_PLOTTED_PREDICTORS, _MAX_LISTED_PREDICTORS = 3, 12


def iter_feature_parts(result: QuestionResult) -> Iterator[Part]:
    predictors, noun = result.feature_predictions, result.question.item_noun
    if result.predictions:
        yield _tabulate_predictions(result)
    if not predictors:
        return
    if predictive := [predictor for predictor in predictors if predictor.is_predictive]:
        names = format_list((f"{p.name} (R² = {p.held_out_r2:.2f})" for p in predictive), 4)
        yield Text(f"The scores of held-out {noun}s are predicted by {names}.")
    else:
        yield Text(f"No feature predicts the scores of held-out {noun}s better than chance.")
    plotted = (predictive or predictors)[:_MAX_PLOTTED_PREDICTORS]
    yield Plot(
        f"{result.question.name} features",
        f"Measured scores, with 95% CIs, against predictions from fits that held the {noun} out.",
        partial(draw_feature_predictions, plotted, result.group_fit.estimate),
    )
    yield ReportTable(
        f"Prediction of held-out {noun}s. p is adjusted for the number of features",
        ("feature", "Pearson r", "Spearman ρ", "held-out R²", "held-out RMSE", "p"),
        [
            (p.name, p.pearson, p.spearman, p.held_out_r2, p.held_out_rmse, PValue(p.p_adjusted))
            for p in predictors
        ],
        detail=len(predictors) > _MAX_LISTED_PREDICTORS,
    )


def _tabulate_predictions(result: QuestionResult) -> ReportTable:
    presented = set(result.question.items)
    scores = sorted(result.predictions.items(), key=lambda entry: -entry[1].mean)
    return ReportTable(
        "Predicted from the features; these are not measurements",
        (result.question.item_noun, "predicted", "SE", "presented"),
        [
            (format_item(item), s.mean, s.standard_error, "yes" if item in presented else "no")
            for item, s in scores
        ],
    )
