"""The simulations that plan a step: its designs, trial counts and listeners."""

import math
from collections.abc import Iterator
from itertools import batched, product
from typing import Any, TypeGuard

from earmark.analysis.planning.fixed import is_fixed_design
from earmark.analysis.planning.score_simulation import simulate_scores
from earmark.analysis.planning.search_simulation import simulate_search
from earmark.analysis.planning.threshold_simulation import simulate_track_errors
from earmark.session.simulation.subject import StratifiedSubject
from earmark.sound.processors import Categories
from earmark.study.steps.base.adaptive import LearningStep
from earmark.study.steps.base.step import Step
from earmark.study.steps.threshold import Threshold
from earmark.study.steps.tune import Tune
from earmark.study.stimuli.resources import StepResources
from earmark.study.validation.validated_study import ValidatedStudy

type SimulatedStep = LearningStep | Tune | Threshold
type Job = tuple[Any, ...]  # a simulation function, followed by its arguments

_TRIAL_COUNT_FACTORS = (0.25, 0.5, 0.75, 1.0, 1.5, 2.0)
_BLOCK_SIZE, _MAX_BLOCK_COUNT = 12, 4  # of stratified listeners
_MIN_SCORE_COUNT = 480
"""Of listeners × items × questions. Power then varies by about 3 points between seeds."""


def is_simulated(step: Step, resources: StepResources) -> TypeGuard[SimulatedStep]:
    """Return whether `fit` tests the step's results, and they depend on the trials selected."""
    if isinstance(step, Tune):
        return not any(isinstance(span, Categories) for span in step.processor.parameters.values())
    if isinstance(step, LearningStep) and step.kind != "odd" and not is_fixed_design(step):
        return len({stimulus.name for stimulus in resources.stimuli}) > 1
    return isinstance(step, Threshold)


def get_planned_count(step: SimulatedStep, resources: StepResources) -> int:
    """Return the number of trials for each question."""
    trial_lists = step.read_fixed_trials(resources) if isinstance(step, LearningStep) else {}
    return len(next(iter(trial_lists.values()), ())) or step.trials


def list_trial_counts(step: SimulatedStep, resources: StepResources) -> list[int]:
    factors = (1,) if isinstance(step, LearningStep) and step.trial_list else _TRIAL_COUNT_FACTORS
    planned_count = get_planned_count(step, resources)
    return sorted({max(round(factor * planned_count), 1) for factor in factors})


def iter_simulation_jobs(
    validated_study: ValidatedStudy,
    index: int,
    listener_count: int | None,
    seed: int,
    trial_counts: list[int],
) -> Iterator[tuple[str, Job]]:
    """Yield each job with its design's name. By default, a step with few items has more listeners.

    Those beyond the first block only steady the standard errors, and stop at the planned count.
    """
    step, resources = validated_study.study.steps[index], validated_study.step_resources[index]
    assert is_simulated(step, resources)
    block_size = listener_count or _BLOCK_SIZE
    if isinstance(step, Threshold):
        for method, number in product(("bayesian", "staircase"), range(1, block_size + 1)):
            track = step.model_copy(update={"method": method})
            subject = StratifiedSubject(seed, number, block_size, ())
            yield method, (simulate_track_errors, track, subject, trial_counts)
        return
    if not step.asks_together:  # the blocks of several questions are independent
        step = step.model_copy(update={"questions": dict([*step.questions.items()][:1])})
    names = sorted({stimulus.name for stimulus in resources.stimuli})
    if isinstance(step, Tune):
        names = list(step.processor.parameters)
    block_count = math.ceil(_MIN_SCORE_COUNT / (block_size * len(names) * len(step.questions)))
    listeners = [
        (
            StratifiedSubject(seed, number + 1, block_size, names),
            trial_counts * (number < block_size),
        )
        for number in range(listener_count or block_size * min(block_count, _MAX_BLOCK_COUNT))
    ]
    for name, design in _build_designs(step).items():
        if isinstance(design, Tune):
            planned_counts = [count for count in trial_counts if count <= step.trials]
            for subject, counts in listeners:
                yield (
                    name,
                    (
                        simulate_search,
                        validated_study,
                        index,
                        design,
                        subject,
                        counts or planned_counts,
                    ),
                )
        else:
            panel_size = block_size if design.uses_panel(validated_study.study) else 1
            for panel in batched(listeners, panel_size, strict=True):
                subjects, counts = [subject for subject, _ in panel], panel[0][1]
                yield name, (simulate_scores, validated_study, index, design, subjects, counts)


def _build_designs(step: LearningStep | Tune) -> dict[str, LearningStep | Tune]:
    """Return an adaptive and a non-adaptive variant of `step` by name; one of them is `step`."""
    if isinstance(step, LearningStep) and step.trial_list:
        return {"trial list": step}

    def replace_selector(selector: str | None, **keys: Any) -> LearningStep | Tune:
        model = step.model.model_copy(update={"selector": selector})
        return step.model_copy(update={"model": model, **keys})

    if (selector := step.model.selector) in ("all_pairs", "random"):
        return {"adaptive": replace_selector(None), selector.replace("_", " "): step}
    if isinstance(step, Tune):
        return {"adaptive": step, "random": replace_selector("random", stop_at=None)}
    name = "all pairs" if step.stimuli_per_trial == 2 else "random"
    baseline = replace_selector(name.replace(" ", "_"), goal="rank", panel=False, stop_at=None)
    return {"adaptive": step, name: baseline}
