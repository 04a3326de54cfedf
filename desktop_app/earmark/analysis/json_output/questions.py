"""The keys of `fit --json` under each question."""

import math

from earmark.analysis.evaluation.feature_prediction import FeaturePrediction
from earmark.analysis.json_output.fields import JsonObject, select_fields
from earmark.analysis.results import QuestionResult, SubjectResult
from earmark.analysis.statistics.equivalence import Equivalence
from earmark.analysis.statistics.estimate import MAX_TESTED_ITEMS, Difference, Estimate
from earmark.analysis.statistics.group import GroupFit
from earmark.analysis.statistics.individual import Score
from earmark.analysis.statistics.ratings import Distribution
from earmark.analysis.statistics.reliability import Reliability

_TEST_KEYS = "low", "high", "p", "p_holm"


def serialize_question(result: QuestionResult) -> JsonObject:
    fit, bias, agreement = result.group_fit, result.side_bias, result.agreement
    scores = _serialize_estimate(fit.estimate, result.distributions)
    predictions = _serialize_scores(result.predictions)
    unpresented = {
        item: p | {"predicted": True} for item, p in predictions.items() if item not in scores
    }
    return {
        "unit": result.unit,
        "answers": result.question.answer_count,
        "scores": scores | unpresented,
        "screened": result.screened
        and _serialize_estimate(result.screened, result.screened_distributions),
        "programmes": {name: _serialize_estimate(e) for name, e in result.programmes.items()},
        "predictions": predictions,
        "features": [*map(_serialize_feature_prediction, result.feature_predictions)],
        "reliability": _serialize_reliability(result.reliability),
        **_serialize_group_fit(fit),
        "side_bias": bias and select_fields(bias, "mean", "p", sd="standard_error"),
        "subjects": {name: _serialize_subject(s) for name, s in result.subjects.items()},
        "taste": agreement
        and select_fields(agreement, "subjects", "clusters")
        | {"tau": [[None if math.isnan(t) else t for t in row] for row in agreement.tau.tolist()]},
    }


def _serialize_estimate(
    estimate: Estimate, distributions: dict[str, Distribution] | None = None
) -> JsonObject:
    scores: JsonObject = {
        item: dict(zip(("mean", "sd", "low", "high"), row, strict=True))
        for item, row in estimate.tabulate_scores().items()
    }
    for item, ratings in (distributions or {}).items():
        scores[item] |= select_fields(ratings, "ci95", "q1", "median", "q3", n="count")
        scores[item] |= select_fields(ratings, rating_sd="sd", lowest="minimum", highest="maximum")
    return scores


def _serialize_scores(scores: dict[str, Score]) -> JsonObject:
    return {item: {"mean": s.mean, "sd": s.standard_error} for item, s in scores.items()}


def _serialize_group_fit(fit: GroupFit) -> JsonObject:
    spread = fit.subject_spread
    differences = [
        _serialize_pair(pair)
        | select_fields(pair, *_TEST_KEYS)
        | {"cohens_d": pair.difference / fit.rating_sd if fit.rating_sd else None}
        for pair in fit.differences
    ]
    return {
        **select_fields(fit, "method", "parameters", "notes"),
        "differences": differences if len(fit.estimate.items) <= MAX_TESTED_ITEMS else None,
        "equivalence": [
            _serialize_pair(pair) | select_fields(pair.test, *_TEST_KEYS)
            for pair in fit.equivalences
        ],
        "anova": [
            select_fields(row, "effect", "f", "p", "partial_eta_squared")
            | select_fields(row, df1="numerator_dof", df2="denominator_dof")
            for row in fit.anova
        ],
        "variance_components": {
            c.name: select_fields(c, "sd", "low", "high") for c in fit.variance_components
        },
        "subject_spread": spread and spread.sd,
        "subject_spread_interval": spread and select_fields(spread, "low", "high"),
        "groups": {
            name: {
                level: {"subjects": g.subject_count, "scores": _serialize_estimate(g.estimate)}
                for level, g in groups.items()
            }
            for name, groups in fit.groups.items()
        },
        "slopes": {name: _serialize_estimate(slope) for name, slope in fit.slopes.items()},
    }


def _serialize_pair(pair: Difference | Equivalence) -> JsonObject:
    test = pair.across_programmes
    fields = select_fields(pair, "better", "worse", "difference")
    return fields | {"across_programmes": test and select_fields(test, *_TEST_KEYS)}


def _serialize_subject(subject: SubjectResult) -> JsonObject:
    consistency = subject.consistency
    return {
        **select_fields(subject, answers="answer_count", chose_first="first_choice_rate"),
        "scores": _serialize_scores(subject.scores),
        "programmes": {name: _serialize_scores(s) for name, s in subject.programmes.items()},
        "consistency": consistency
        and select_fields(consistency, "agreement", repeats="repeat_count")
        | select_fields(consistency, triads="triad_count", circular="circular_count"),
    }


def _serialize_reliability(reliability: Reliability) -> JsonObject:
    retest, case_v = reliability.retest, reliability.case_v
    return {
        "subjects": {
            name: select_fields(subject, "score_sd", "panel_correlation", "repeat_sd")
            | {"discrimination": (test := subject.discrimination) and select_fields(test, "f", "p")}
            for name, subject in reliability.subjects.items()
        },
        "retest": retest and select_fields(retest, "icc", "group_correlation", "correlations"),
        "case_v": case_v
        and select_fields(case_v, "deviance", "p", "rms_residual", df="degrees_of_freedom"),
    }


def _serialize_feature_prediction(prediction: FeaturePrediction) -> JsonObject:
    keys = "pearson", "spearman", "held_out_r2", "held_out_rmse", "p_adjusted"
    return select_fields(prediction, *keys, feature="name", predictive="is_predictive")
