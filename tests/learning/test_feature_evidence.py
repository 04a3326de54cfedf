"""`Learner.report()` credits features only on evidence."""

import numpy as np
import pytest

from earmark import Items, Learner
from earmark.learning.listeners import SimulatedListener


def report_after_answers(seed, kind, *, is_informative):
    rng = np.random.default_rng(seed)
    scores, noise = rng.normal(0, 1.5, (2, 20))
    learner = Learner(Items(range(20), scores if is_informative else noise), answer=kind)
    listener = SimulatedListener(dict(enumerate(scores)), seed=seed)
    for _ in range(60):
        trial = rng.choice(20, 3 if kind == "odd" else 2, replace=False).tolist()
        learner.tell(trial, listener.answer(trial, kind))
    return learner.report()


@pytest.mark.parametrize("kind", ["choice", "odd"])
def test_only_an_informative_feature_is_credited(kind):
    def count_claims(seeds, *, is_informative):
        reports = (report_after_answers(s, kind, is_informative=is_informative) for s in seeds)
        if kind == "odd":
            return sum(any(r["relevance"]["features"].values()) for r in reports)
        return sum(report["shares"]["features"] > 0 for report in reports)

    assert count_claims(range(20), is_informative=False) <= 2
    assert count_claims(range(20, 25), is_informative=True) >= 4


def test_features_are_not_credited_before_any_answer():
    assert Learner(Items(range(3), [1, 2, 4])).report()["shares"] == {"item": 1, "features": 0}
