"""The subject's task in each kind of listening step."""

from collections.abc import Callable, Iterator
from typing import Any

from earmark.analysis.wording import format_list
lazy from earmark.session.tuning.track import ThresholdTrack
lazy from earmark.study.definition import Study
lazy from earmark.study.steps.abx import Abx
lazy from earmark.study.steps.adjust import Adjust
lazy from earmark.study.steps.compare import Compare
lazy from earmark.study.steps.grade import Grade
lazy from earmark.study.steps.mushra import Mushra
lazy from earmark.study.steps.rate import Rate
lazy from earmark.study.steps.threshold import Threshold
lazy from earmark.study.steps.tournament import Tournament
lazy from earmark.study.steps.tune import Tune

type TaskDescriber = Callable[[Any, Study], Iterator[str]]

_ANCHORS = {"anchor35": "3.5 kHz", "anchor70": "7 kHz"}
_SEARCH_RESPONSES = {
    "choice": "chose one of two settings",
    "degree": "compared two settings on a slider for the degree of preference",
    "rating": "rated one setting at a time",
    "line": "moved a slider to the best setting on a line through all parameters",
    "board": "rated one new setting at a time, and could replay and rate again all earlier ones",
}
_RIVALS = {"unprocessed": "the unprocessed excerpt", "random": "random settings"}
_KERNELS = ("se", "ard", "mahalanobis")


def _format_task(template: str) -> TaskDescriber:
    """Return a describer of a task that needs only the step's own keys."""
    return lambda step, study: iter([template.format_map(vars(step))])


def _describe_comparison(step: Compare, study: Study) -> Iterator[str]:
    if step.answer == "degree":
        yield "In paired comparisons, subjects set a slider between two stimuli."
    elif step.ties:
        yield "In paired comparisons, subjects chose one of two stimuli, or “no difference”."
    else:
        yield "In paired comparisons, subjects made a forced choice between two stimuli."


def _describe_grading(step: Grade, study: Study) -> Iterator[str]:
    yield (
        "In a comparison category rating (CCR) test, subjects compared two stimuli on a "
        f"{len(step.grades)}-point scale {'with' if step.ties else 'without'} a neutral category."
    )


def _describe_rating(step: Rate, study: Study) -> Iterator[str]:
    (low, high), labels = (
        step.rating_range,
        step.labels or [*map(study.translate, step.label_phrase_keys)],
    )
    kind = f"{step.category_count}-point" if step.category_count else "continuous"
    count = (
        f"up to {step.per_page} stimuli on a page"
        if step.per_page > 1
        else "one stimulus at a time"
    )
    yield (
        f"Subjects rated {count} on a {kind} scale from {low:g} (“{labels[0]}”) to {high:g} "
        f"(“{labels[-1]}”)."
    )


def _describe_mushra(step: Mushra, study: Study) -> Iterator[str]:
    yield (
        "In a MUSHRA test based on ITU-R BS.1534-3, subjects rated all conditions of a programme "
        "from 0 to 100 against an open reference."
    )
    cutoffs = [cutoff for name, cutoff in _ANCHORS.items() if name in step.anchors]
    anchors = "no generated anchor"
    if cutoffs:
        anchors = f"{'anchors' if len(cutoffs) > 1 else 'an anchor'} low-pass filtered at "
    yield f"The conditions included a hidden reference and {anchors}{format_list(cutoffs)}."
    if step.require_100:
        yield "At least one had to be rated 100."


def _describe_discrimination(step: Abx, study: Study) -> Iterator[str]:
    if step.form == "abx":
        yield "In an ABX test, subjects decided whether X was the reference (A) or a condition (B)."
    else:
        yield "In a duo-trio test, subjects decided which of two signals was the open reference."
    if step.undecided:
        yield f"They could also answer “{step.undecided}”; such trials were not counted."


def _describe_search(step: Tune, study: Study) -> Iterator[str]:
    yield f"In a search for their best setting, subjects {_SEARCH_RESPONSES[step.answer]}."


def _describe_tournament(step: Tournament, study: Study) -> Iterator[str]:
    def describe_rival(name: str) -> str:
        source = f"the kernel “{name}”" if name.casefold() in _KERNELS else f"the search “{name}”"
        return _RIVALS.get(name.casefold(), f"the result of {source}")

    search = f"the search “{step.of}”" if step.of else "their search"
    after = f" after {format_list(map(str, sorted(set(step.after))))} answers" * bool(step.after)
    yield (
        f"In blind paired comparisons, subjects chose between the setting that {search} "
        f"recommended{after} and {' or '.join(map(describe_rival, step.against))}."
    )


def _describe_adjustment(step: Adjust, study: Study) -> Iterator[str]:
    goal = "to their preferred value"
    if step.target is not None:
        goal = f"to match an open reference at {step.target:g}"
    elif step.reference:
        goal = "to match the unprocessed excerpt"
    yield f"By the method of adjustment, subjects set {step.parameter} {goal}."
    yield (
        "The start value was random, in alternate halves of the range, and the slider's mapping "
        "was offset at random in each trial."
    )


def _describe_track(step: Threshold, study: Study) -> Iterator[str]:
    method = "the psi-marginal method (Prins, 2013)"
    if step.method == "staircase":
        method = f"a {step.down}-down, 1-up staircase"
    scale = "logarithmic" if step.parameter_range.log else "linear"
    target = ThresholdTrack(step, "high").procedure.target_proportion
    axis = f"of {step.parameter} on a {scale} scale"
    if step.conditions:
        axis = f"along the conditions {format_list(step.conditions)}"
    yield (
        f"In a {step.intervals}-interval forced choice, {method} tracked the {target:.1%} correct "
        f"point {axis}."
    )
    if step.method == "staircase":
        yield (
            f"A track ended after {step.reversals} reversals or {step.trials} trials, and its "
            "threshold is the mean of an even number of reversals after the first two."
        )


TASK_DESCRIBERS: dict[str, TaskDescriber] = {
    "abx": _describe_discrimination,
    "adjust": _describe_adjustment,
    "best_worst": _format_task(
        "In best-worst scaling, subjects chose the best and the worst of {per_page} stimuli."
    ),
    "bs1116": _format_task(
        "In a test based on ITU-R BS.1116, subjects heard an open reference, identified the hidden "
        "reference among two signals, and graded the other's impairment from 1.0 to 4.9."
    ),
    "compare": _describe_comparison,
    "grade": _describe_grading,
    "mushra": _describe_mushra,
    "odd": _format_task("Subjects chose the odd one out of three stimuli."),
    "pick": _format_task("Subjects chose the best of {per_page} stimuli."),
    "rank": _format_task("Subjects ranked sets of {per_page} stimuli."),
    "rate": _describe_rating,
    "threshold": _describe_track,
    "tournament": _describe_tournament,
    "tune": _describe_search,
}
