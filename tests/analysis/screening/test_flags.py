import numpy as np
import pytest
from scipy.special import ndtr

from earmark.analysis.screening.flags import screen_subjects
from tests.analysis.simulated import (
    find_flagged_subjects,
    make_careless_responder,
    make_dataset,
    make_question,
    sample_pairs,
    simulate_panel,
    simulate_session,
)


def test_screening_flags_careless_but_not_attentive_subjects():
    rng = np.random.default_rng(21)
    kinds = ["attentive"] * 10 + ["random", "patterned"]
    result = {kind: [] for kind in kinds}
    for _ in range(20):
        sessions = [
            simulate_session(
                rng,
                scores,
                60,
                repeats=0.15,
                responder=kind != "attentive" and make_careless_responder(rng, kind),
            )
            for kind, scores in zip(kinds, simulate_panel(rng, 12, 10, 0.8)[1], strict=True)
        ]
        for kind, flag in zip(kinds, find_flagged_subjects(sessions, 10), strict=True):
            result[kind].append(flag)
    assert np.mean(result["attentive"]) <= 0.05
    assert np.mean(result["random"]) >= 0.75  # without check trials
    assert np.mean(result["patterned"]) >= 0.9


def test_false_positive_rate_is_low_for_similar_stimuli():
    rng = np.random.default_rng(25)
    sessions = [
        simulate_session(rng, 0.2 * scores, 60) for scores in simulate_panel(rng, 60, 10, 0.8)[1]
    ]
    result = screen_subjects(make_dataset(make_question(sessions, 10)))
    assert len(result.flags) <= 3
    assert len(result.list_subjects("undetermined")) >= 45


def test_guessers_are_flagged_when_in_the_majority():
    rng = np.random.default_rng(26)
    attentive = [
        simulate_session(rng, scores, 60) for scores in simulate_panel(rng, 10, 10, 0.8)[1]
    ]
    result = find_flagged_subjects(
        attentive + [simulate_session(rng, np.zeros(10), 60) for _ in range(20)], 10
    )
    assert sum(result[:10]) == 0
    assert sum(result[10:]) >= 16


def test_disagreement_with_panel_is_not_flagged():
    rng = np.random.default_rng(22)
    scores = np.linspace(-2, 2, 8)
    sessions = [simulate_session(rng, sign * scores, 60) for sign in [1] * 9 + [-1]]
    assert not any(find_flagged_subjects(sessions, 8))


def test_fast_responses_are_flagged_relative_to_panel(run_json, write_table):
    rows = "".join(
        f"{subject},x,y,y,{seconds}\n" * 12
        for subject, seconds in (("A", 9), ("B", 7), ("C", 8), ("D", 1.5))
    )
    (flag,) = run_json("fit", write_table("subject,a,b,winner,response_time\n" + rows))["flags"]
    assert flag == {
        "subject": "D",
        "rule": "fast",
        "reason": "usually answered in 1.5 s, where the panel took 7.5 s",
    }


def test_anchor_rule_exempts_programme_that_many_subjects_fail(run_json, write_table):
    def get_anchor_rating(subject, programme):
        is_high = (programme == 0 and subject < 4) or (programme == 1 and subject == 7)
        return 95 if is_high else 50

    rows = "".join(
        f"S{s},p{p},reference,100\nS{s},p{p},anchor70,{get_anchor_rating(s, p)}\n"
        for s in range(8)
        for p in range(4)
    )
    result = run_json("fit", write_table("subject,programme,item,rating\n" + rows))
    assert [(flag["subject"], flag["rule"]) for flag in result["flags"]] == [("S7", "anchor")]
    result = result["questions"]["preference"]
    assert (result["scores"]["anchor70"]["n"], result["screened"]["anchor70"]["n"]) == (32, 28)


def test_false_positive_rate_is_low_for_sparse_designs():
    rng = np.random.default_rng(23)
    sessions = [simulate_session(rng, rng.normal(0, 1.5, 60), 40) for _ in range(30)]
    assert sum(find_flagged_subjects(sessions, 60)) <= 1


def test_random_rankings_are_flagged(run_json, write_table):
    rng = np.random.default_rng(24)
    rows = "".join(
        f"{subject},{trial},{rank},i{item}\n"
        for subject, sensitivity in (("careful", 1), ("careless", 0))
        for trial in range(20)
        for rank, item in enumerate(np.argsort(sensitivity * np.arange(6) + rng.normal(size=6)), 1)
    )
    flags = run_json("fit", write_table("subject,ranking,rank,item\n" + rows))["flags"]
    assert [(flag["subject"], flag["rule"]) for flag in flags] == [("careless", "chance")]


def test_subject_without_panel_passes_or_is_undetermined():
    rng = np.random.default_rng(27)
    verdicts = [
        screen_subjects(
            make_dataset(make_question([simulate_session(rng, scores, 60)], 8))
        ).verdicts
        for scores in (np.linspace(-2.5, 2.5, 8), np.linspace(-0.2, 0.2, 8), np.zeros(8))
    ]
    assert [verdict["S0"] for verdict in verdicts] == ["pass", "undetermined", "undetermined"]


def test_subjects_with_independent_preferences_are_rarely_flagged():
    rng = np.random.default_rng(28)
    scores = [*0.5 * simulate_panel(rng, 15, 8, 0.8)[1], *rng.normal(0, 0.75, (45, 8))]
    assert sum(find_flagged_subjects([simulate_session(rng, s, 30) for s in scores], 8)) <= 3


def test_slider_evidence_does_not_depend_on_gain(run_json, write_table):
    rng = np.random.default_rng(29)
    first, second = sample_pairs(rng, 8, 30)
    noise = rng.normal(0, 2**0.5, 30)
    percepts = 0.6 * (second - first) + noise
    probits = {"timid": percepts / 40, "bold": percepts / 4, "guesser": noise / 4}
    rows = "".join(
        f"{subject},i{a},i{b},{position}\n"
        for subject, z in probits.items()
        for a, b, position in zip(first, second, ndtr(z), strict=True)
    )
    result = run_json("fit", write_table("subject,a,b,slider\n" + rows))["screening"]
    assert [result[subject]["verdict"] for subject in probits] == ["pass", "pass", "flagged"]
    assert result["timid"]["log_bayes_factor"] == pytest.approx(result["bold"]["log_bayes_factor"])
