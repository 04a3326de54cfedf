"""The report's methods section, generated from the session logs and the results."""

from collections.abc import Iterator
from importlib.metadata import version

from earmark.analysis.data.answers import DIFFERENCE_SCALE
from earmark.analysis.procedures import ProcedureResults
from earmark.analysis.report.group_model import describe_group_model
from earmark.analysis.report.procedure.participants import describe_participants
from earmark.analysis.report.procedure.steps import describe_steps
from earmark.analysis.report.screening import describe_treatment, describe_verdicts
from earmark.analysis.results import QuestionResult, Results
from earmark.analysis.screening.flags import ScreeningResult
from earmark.analysis.settings import Link
from earmark.analysis.wording import format_count, format_list
lazy from earmark.session.store.exclusions import describe_exclusions

_CHOICE_MODELS = {"probit": "Thurstone's Case V model", "logit": "the Bradley-Terry model"}
_TIE_MODELS = {"probit": "an indifference threshold", "logit": "Davidson's model"}
_SCREENING_RULES = {
    "reference": "a hidden reference rated below 90 in over 15% of trials (ITU-R BS.1534-3)",
    "anchor": "a mid anchor rated above 90 in over 15% of trials (ITU-R BS.1534-3)",
    "difference_grade": "the t test of ITU-R BS.1116 (where the subject was also clearly less "
    "sensitive than the others)",
    "chance": "a Bayes factor that favours guessing over attention",
    "pattern": "tests for patterns in the sides chosen",
    "fast": "a median response time under 0.8 s or a quarter of the panel's",
}
_FIT_METHODS = {
    "hierarchical": "a hierarchical model, in which each subject's scores vary around the "
    "group's, by expectation propagation",
    "pooled": "one scale for all answers, with a Gaussian prior whose variance was estimated",
    "maximum likelihood": "one scale for all answers, by maximum likelihood",
}


def describe_methods(results: Results) -> Iterator[str]:
    records = results.dataset.records
    for title in dict.fromkeys(record.header.title for record in records):
        study_records = [record for record in records if record.header.title == title]
        yield describe_participants(study_records)
        yield from describe_steps(study_records)
    if not records:
        yield (
            f"The answers were read from {results.dataset.source.resolve().name}, which does not "
            "record the procedure. A report on Earmark's session logs describes it here."
        )
    yield " ".join(_describe_analysis(results))


def _describe_models(result: QuestionResult, link: Link) -> Iterator[str]:
    question, pairs = result.question, result.question.pairs
    if not pairs.is_graded.all():
        yield f"{_CHOICE_MODELS[link]} for choices"
    if pairs.is_tied.any():
        yield f"{_TIE_MODELS[link]} for ties"
    if pairs.is_graded.any() and question.category_count:
        yield "an ordinal probit model for grades"
    elif pairs.is_graded.any():
        yield "a power law with a gain for each subject for sliders, whose sides fix the unit"
    if not question.rankings.has_worst.all():
        yield "the Plackett-Luce model for rankings"
    if question.rankings.has_worst.any():
        yield "the MaxDiff model for best-worst answers (Marley and Louviere, 2005)"


def _describe_analysis(results: Results) -> Iterator[str]:
    yield f"The answers were analysed with Earmark {version('earmark')}."
    yield from describe_exclusions(results.dataset.exclusions)
    if excluded := results.dataset.excluded_subjects:
        excluded_text = format_count(len(excluded), "further subject was", "further subjects were")
        yield f"{excluded_text} excluded by the experimenter: {format_list(excluded)}."
    compared = [result for result in results.questions if not result.question.is_rated]
    if compared:
        models = (
            m for result in compared for m in _describe_models(result, results.settings.likelihood)
        )
        fits = dict.fromkeys(_FIT_METHODS[result.group_fit.method] for result in compared)
        yield (
            f"Scaling used {format_list(dict.fromkeys(models))}. It fitted {' or '.join(fits)}. "
            f"Scores are based on the answers alone, centred, and in {compared[0].unit}."
        )
    scales = {result.question.scale for result in results.questions if result.question.is_rated}
    if DIFFERENCE_SCALE in scales:
        yield "A difference grade is the condition's grade minus the hidden reference's."
    if scales:
        yield "Ratings were averaged on their own scale."
    if results.questions:
        if len(results.dataset.list_active_subjects()) > 1:
            yield "The 95% CIs treat subjects, not answers, as the sampling unit."
        else:
            yield "The 95% CIs assume independent answers, and hold for no wider group."
        yield "Pairwise differences had two-sided t tests at 5%, with Holm's correction."
        yield from describe_group_model(results)
    if any(results.dataset.visits.values()):
        yield (
            "A subject's visits were pooled. Test-retest reliability is the ICC(2,1) of the "
            "individual scores in the first two."
        )
    yield from _describe_procedure_analyses(results.procedures)
    if results.dataset.result_tables.get("triads"):
        yield "The similarity of two stimuli is the proportion of triads that left them together."
    if any(result.feature_predictions for result in results.questions):
        yield (
            "Features were evaluated by linear regression on held-out items, with permutation "
            "tests adjusted for their number."
        )
    yield from _describe_screening(results.screening, results.settings.exclude_flagged)


def _describe_procedure_analyses(procedures: ProcedureResults) -> Iterator[str]:
    if procedures.subject_detections:
        yield "Each subject's discrimination was tested by an exact one-sided binomial test."
    proportions = [t.proportion for t in procedures.overall_detections]
    proportions += [check.proportion for check in procedures.blind_checks]
    if any(proportion.subject_count > 1 for proportion in proportions):
        yield (
            "The group's proportions were tested with subjects as the sampling unit, by one-sided "
            "score tests corrected for the design effect (Rao and Scott, 1992), with Holm's "
            "correction."
        )
    if any(search.settings for search in procedures.searches):
        yield (
            "The group's ideal setting is the optimum of a quadratic mixed-effects model of all "
            "trials, with Fieller's intervals."
        )
    if any(group.mean is not None and group.subject_count > 1 for group in procedures.thresholds):
        is_censored = any(group.censored_count for group in procedures.thresholds)
        yield (
            "Thresholds were averaged on the scale of their tracks"
            + ", with those outside the range treated as censored (a Tobit model)" * is_censored
            + "."
        )
    if procedures.adjustments:
        yield "Adjustments were averaged within and then over subjects, with Student's t intervals."


def _describe_screening(screening: ScreeningResult, is_applied: bool) -> Iterator[str]:
    if not screening.verdicts:
        return
    rules = format_list(text for rule, text in _SCREENING_RULES.items() if rule in screening.rules)
    yield f"The screening criteria were {rules}."
    yield describe_verdicts(screening)
    if screening.flags:
        flagged_rules = dict.fromkeys(_SCREENING_RULES[flag.rule] for flag in screening.flags)
        yield f"The flags came from {format_list(flagged_rules)}."
        yield describe_treatment(is_applied)
