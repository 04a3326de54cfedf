"""Factories for the search space, the `Learner` and the random trials of an adaptive step."""

from collections.abc import Iterator
from typing import Any

lazy from numpy.random import Generator

from earmark.errors import EarmarkError
from earmark.sound.processors import Categories
from earmark.study.issues import ValidationIssue
from earmark.study.steps.base.adaptive import AdaptiveStep, LearningStep
from earmark.study.stimuli.resources import StepResources
from earmark.study.stimuli.sources import group_by_programme
lazy from earmark import Box, Items, Learner
lazy from earmark.learning.selectors.line import sample_random_line
lazy from earmark.study.steps.base.processor import ProcessorMixin
lazy from earmark.study.steps.tune import Tune


def build_items(resources: StepResources) -> Items:
    stimuli = resources.stimuli
    return Items(
        [stimulus.id for stimulus in stimuli],
        conditions=[stimulus.condition for stimulus in stimuli if stimulus.condition] or None,
        programmes=[stimulus.programme for stimulus in stimuli if stimulus.programme] or None,
        **resources.features,
    )


def build_box(step: ProcessorMixin) -> Box:
    ranges = step.processor.parameters
    return Box(
        {name: (span.low, span.high) for name, span in ranges.items()},
        steps={name: span.step for name, span in ranges.items() if span.step},
        values={name: span.values for name, span in ranges.items() if span.values},
        log=[name for name, span in ranges.items() if span.log],
        categorical=[name for name, span in ranges.items() if isinstance(span, Categories)],
    )


def create_learner(
    step: AdaptiveStep, resources: StepResources, *, seed: int = 0, panel: Any = None
) -> Learner:
    space: Items | Box
    if isinstance(step, LearningStep):
        space = build_items(resources)
        # With `programmes_per_subject`, earlier subjects may have heard none of these stimuli.
        if panel and resources.by_id.keys().isdisjoint(panel["ids"]):
            panel = None
    else:
        assert isinstance(step, Tune)
        space = build_box(step)
    return Learner(space, seed=seed, panel=panel, **step.get_learner_options())


def sample_trial(step: AdaptiveStep, resources: StepResources, rng: Generator) -> tuple[Any, ...]:
    """Return one trial's distinct random stimulus ids (of one programme) or processor settings."""
    if isinstance(step, LearningStep):
        groups = list(group_by_programme(resources.stimuli).values())
        group = groups[rng.integers(len(groups))]
        indices = rng.choice(len(group), step.stimuli_per_trial, replace=False)
        return tuple(group[index].id for index in indices)
    assert isinstance(step, Tune)
    box = build_box(step)
    if step.answer == "line":
        return tuple(box.decode_points(sample_random_line(box, step.stimuli_per_trial, rng)))
    settings: list[dict[str, float]] = []
    while len(settings) < step.stimuli_per_trial:
        (setting,) = box.decode_points(box.snap_points(rng.uniform(-1, 1, (1, len(box.names)))))
        if setting not in settings:
            settings.append(setting)
    return tuple(settings)


def validate_model(step: AdaptiveStep, resources: StepResources) -> Iterator[ValidationIssue]:
    """Yield an issue if no `Learner` can be created from the step's `model` options."""
    if isinstance(step, LearningStep):
        if any(step.check_stimulus_count(resources)):  # the step reports this itself
            return
    elif not any(step.model.model_dump().values()):
        return
    try:
        create_learner(step, resources)
    except EarmarkError as error:
        yield ValidationIssue(("model",), str(error))
