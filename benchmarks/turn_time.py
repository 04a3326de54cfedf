"""Seconds a turn (tell, refit and ask) beside BoTorch, on the same answers and one thread.

BoTorch runs as in its preference tutorial. It needs the dependency group `peers`.
"""

import time
import warnings

import numpy as np
import torch
from botorch.acquisition.preference import (
    AnalyticExpectedUtilityOfBestOption,
    PairwiseBayesianActiveLearningByDisagreement,
)
from botorch.fit import fit_gpytorch_mll
from botorch.models.pairwise_gp import PairwiseGP, PairwiseLaplaceMarginalLogLikelihood
from botorch.models.transforms.input import Normalize
from botorch.optim import optimize_acqf

from benchmarks import tastes
from benchmarks.listening import make_listener, print_header, print_row
from earmark import Items, Learner


def measure_earmark_turn(learner, listener, answer_count):
    """Return the mean over the last quarter of the turns, including refits, and the choices."""
    seconds, choices, trial = [], [], learner.ask()
    for _ in range(answer_count):
        choice = listener.answer(trial)
        choices.append((trial[choice], trial[1 - choice]))
        started = time.process_time()
        learner.tell(trial, choice)
        trial = learner.ask()
        seconds.append(time.process_time() - started)
    return np.mean(seconds[-(answer_count // 4) :]), choices


def fit_botorch(points, winners_and_losers):
    model = PairwiseGP(points, winners_and_losers, input_transform=Normalize(points.shape[1]))
    fit_gpytorch_mll(PairwiseLaplaceMarginalLogLikelihood(model.likelihood, model))
    return model


def measure_items(seed, count, answer_count):
    rng = np.random.default_rng(seed)
    features, truth = rng.standard_normal((count, 5)), rng.normal(0, 1.5, count)
    learner = Learner(Items(range(count), features), seed=seed)
    earmark_time, choices = measure_earmark_turn(learner, make_listener(truth, seed), answer_count)
    featureless_time, _ = measure_earmark_turn(
        Learner(Items(range(count)), seed=seed), make_listener(truth, seed), answer_count
    )
    started, points = time.process_time(), torch.tensor(features)
    acquisition = PairwiseBayesianActiveLearningByDisagreement(
        fit_botorch(points, torch.tensor(choices))
    )
    with torch.no_grad():
        pairs = points[torch.combinations(torch.arange(count))]
        torch.cat([acquisition(part) for part in pairs.split(2000)]).argmax()
    return time.process_time() - started, earmark_time, featureless_time


def measure_box(seed, answer_count):
    utility = tastes.make_bump(np.random.default_rng(seed))
    box = utility.make_box()
    earmark_time, choices = measure_earmark_turn(
        Learner(box, goal="best", seed=seed), utility.make_listener(seed), answer_count
    )
    points = torch.tensor(box.encode_stimuli([setting for pair in choices for setting in pair]))
    started = time.process_time()
    model = fit_botorch(points, torch.arange(2 * answer_count).reshape(-1, 2))
    bounds = torch.tensor([[-1.0] * 5, [1.0] * 5], dtype=torch.double)
    optimize_acqf(AnalyticExpectedUtilityOfBestOption(model), bounds, 2, 3, raw_samples=512)
    return time.process_time() - started, earmark_time


def main():
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    torch.manual_seed(0)
    measure_items(0, 5, 8), measure_box(0, 8)  # warm-up: exclude import time
    print_header("case", "sessions", "BoTorch, ms", "Earmark, ms", "ratio")
    for name, sessions, case, sizes in (
        ("20 items, 100 answers", 7, measure_items, (20, 100)),
        ("200 items, 500 answers", 1, measure_items, (200, 500)),
        ("five gains, 30 answers", 9, measure_box, (30,)),
    ):
        botorch_time, *earmark_times = 1000 * np.median(
            [case(seed, *sizes) for seed in range(sessions)], axis=0
        )
        notes = (", five features", ", no features") if case is measure_items else ("",)
        for note, milliseconds in zip(notes, earmark_times, strict=True):
            print_row(
                name + note,
                sessions,
                f"{botorch_time:.0f}",
                f"{milliseconds:.1f}",
                f"{botorch_time / milliseconds:.0f}",
            )


if __name__ == "__main__":
    main()
