"""The presentation counts behind the comparison of formats: `python -m benchmarks.format_planning`.

With `check [KIND ...]`, it instead runs the trial counts that the comparison gives elsewhere.
"""

import sys

import numpy as np
from scipy.stats import kendalltau

from earmark import Items, JointLearner, Learner
from earmark.analysis.planning.formats import FORMATS, TARGET_TAU, ResponseFormat
from earmark.learning.listeners import SimulatedListener
from earmark.learning.names import SelectorName
from earmark.model.arrays import Floats

ITEM_COUNT, LISTENER_COUNT = 20, 60
CHECKPOINT_FACTORS = np.array([0.7, 1.0, 1.3])
CHECKED_DESIGNS = ((8, 1, 40), (20, 4, 6), (50, 1, 8))  # (items, questions, listeners)


def simulate_taus(
    response_format: ResponseFormat,
    checkpoints: list[int],
    seed: int,
    *,
    item_count: int = ITEM_COUNT,
    question_count: int = 1,
    selector: SelectorName | None = None,
) -> list[float]:
    """Return one listener's mean tau over the questions, after each of `checkpoints` trials."""
    answer, size = response_format.answer, response_format.size
    truths = np.random.default_rng([81, seed]).normal(0, 1.5, (question_count, item_count))
    listeners = [
        SimulatedListener(truth.__getitem__, seed=[82, seed, index])
        for index, truth in enumerate(truths)
    ]
    learners = [
        Learner(Items(range(item_count)), answer=answer, seed=seed, selector=selector)
        for _ in truths
    ]
    joint = JointLearner({str(index): learner for index, learner in enumerate(learners)}, seed=seed)
    taus = []
    for trial_count in range(1, max(checkpoints) + 1):
        trial = (joint if question_count > 1 else learners[0]).ask(size)
        for learner, listener in zip(learners, listeners, strict=True):
            learner.tell(trial, listener.answer(trial, answer))
        if trial_count in checkpoints:
            pairs = zip(learners, truths, strict=True)
            taus.append(float(np.mean([kendalltau(m.scores().mean, t)[0] for m, t in pairs])))
    return taus


def interpolate_count(counts: Floats, taus: Floats) -> float:
    """Return the count at `TARGET_TAU`, from a line through tau against the log count."""
    slope, intercept = np.polyfit(np.log(counts), taus, 1)
    return float(np.exp((TARGET_TAU - intercept) / slope))


def measure_presentations(response_format: ResponseFormat, selector: SelectorName | None) -> str:
    expected = response_format.estimate_trial_count(ITEM_COUNT, 10**6 if selector else 1)
    checkpoints = np.round(expected * CHECKPOINT_FACTORS).astype(int).tolist()
    taus = np.array(
        [
            simulate_taus(response_format, checkpoints, seed, selector=selector)
            for seed in range(LISTENER_COUNT)
        ]
    )
    counts = np.array(checkpoints) * response_format.size / ITEM_COUNT
    resamples = np.random.default_rng(0).choice(taus, (200, len(taus))).mean(axis=1)
    error = np.std([interpolate_count(counts, resample) for resample in resamples])
    return f"{interpolate_count(counts, taus.mean(axis=0)):.1f} ± {error:.1f}"


def check_design(response_format: ResponseFormat, design: tuple[int, int, int]) -> str:
    item_count, question_count, listener_count = design
    checkpoints = [response_format.estimate_trial_count(item_count, question_count)]
    taus = [
        simulate_taus(
            response_format, checkpoints, seed, item_count=item_count, question_count=question_count
        )
        for seed in range(1000, 1000 + listener_count)
    ]
    return f"{np.mean(taus):.2f} ± {np.std(taus, ddof=1) / listener_count**0.5:.2f}"


def main() -> None:
    is_check, kinds = sys.argv[1:2] == ["check"], sys.argv[2:]
    headers = [f"{items} items, {questions} together" for items, questions, _ in CHECKED_DESIGNS]
    headers = ["format", *(headers if is_check else ("adaptive", "random"))]
    print(f"| {' | '.join(headers)} |\n|{' --- |' * len(headers)}")
    for response_format in (f for f in FORMATS if not kinds or f.kind in kinds):
        if is_check:
            cells = [check_design(response_format, design) for design in CHECKED_DESIGNS]
        else:
            cells = [measure_presentations(response_format, name) for name in (None, "random")]
        print(f"| {response_format.title} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
