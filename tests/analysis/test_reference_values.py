"""Fits of public data, compared with published values and with other implementations."""

from dataclasses import replace
from functools import cmp_to_key

import choix
import numpy as np
import pandas as pd
import pytest

from earmark.analysis.data.answers import Pairs, Question
from earmark.analysis.statistics.scaling import fit_group_scores
from tests.analysis.simulated import make_question, simulate_choices, simulate_session

BRADLEY_TERRY = ("--likelihood", "logit", "--prior", "flat", "--unit", "logit")
POOLING_RATIO = 1.14


def get_single_question(result):
    (question,) = result["questions"].values()
    return question


def compute_relative_scores(scores, item):
    return {name: score["mean"] - scores[item]["mean"] for name, score in scores.items()}


def test_baseball_matches_agresti(run_json, shared_data):
    reference = pd.read_csv(shared_data / "baseball/reference.csv", index_col="item")
    result = run_json("fit", shared_data / "baseball/pairs.csv", *BRADLEY_TERRY)
    assert compute_relative_scores(
        get_single_question(result)["scores"], "Baltimore"
    ) == pytest.approx(dict(reference.bt), abs=1e-4)
    assert get_single_question(result)["side_bias"]["mean"] == pytest.approx(0.302, abs=1e-3)
    assert result["flags"] == []
    difference = next(
        d for d in get_single_question(result)["differences"] if d["worse"] == "Baltimore"
    )
    assert difference["better"] == "Milwaukee"
    # Bonferroni's interval over 21 pairs reaches 3.038 standard errors.
    assert (difference["high"] - difference["difference"]) / 3.038 == pytest.approx(
        reference.bt_se["Milwaukee"], 1e-3
    )


def test_pudding_matches_davidson(run_json, shared_data):
    actual = get_single_question(run_json("fit", shared_data / "pudding/pairs.csv", *BRADLEY_TERRY))
    scores = compute_relative_scores(actual["scores"], "brand1")
    assert [scores[f"brand{n}"] for n in range(1, 7)] == pytest.approx(
        [0, 0.2202, 0.1530, 0.1751, 0.1339, 0.3771], abs=2e-4
    )
    assert actual["parameters"]["tie_nu"] == pytest.approx(0.7468, abs=1e-4)


def test_sound_fields_match_kousgaard_on_each_instrument(run_json, shared_data):
    path, mapping = shared_data / "sound_fields/pairs.csv", "programme=instrument"
    actual = get_single_question(run_json("fit", path, "--column", mapping, *BRADLEY_TERRY))
    flute = [score["mean"] / 2 for _, score in sorted(actual["programmes"]["flute"].items())]
    assert flute == pytest.approx(
        [-0.581, -1.039, 0.347, 0.205, 0.276, 0.347, 0.311, 0.135], abs=1e-3
    )


def test_salad_matches_plackett_luce(run_json, shared_data):
    actual = get_single_question(
        run_json("fit", shared_data / "salad/rankings.csv", *BRADLEY_TERRY)
    )
    published = {"A": 0, "B": 2.7299, "C": 1.5615, "D": 1.0268}
    assert compute_relative_scores(actual["scores"], "A") == pytest.approx(published, abs=1e-4)


def test_tone_mapping_matches_pwcmp(run_json, shared_data):
    reference = pd.read_csv(shared_data / "tone_mapping/reference.csv", index_col=[0, 1])
    expected = reference.jod_no_prior["all"]
    path = shared_data / "tone_mapping/pairs.csv"
    pooled, hierarchical = (
        pd.DataFrame(
            get_single_question(run_json("fit", path, "--unit", "jod", "--prior", prior))["scores"]
        ).loc["mean"]
        for prior in ("flat", "learned")
    )
    assert dict(pooled) == pytest.approx(dict(expected), abs=2e-4)
    # Each observer sorted each scene's conditions: an adaptive design, which pooling compresses.
    # `test_pooling_compresses_sorted_comparisons` finds this ratio with known scores.
    assert dict(hierarchical / POOLING_RATIO) == pytest.approx(dict(expected), abs=0.09)
    assert hierarchical.std() / expected.std() == pytest.approx(POOLING_RATIO, abs=0.02)


def simulate_sorting(rng, scores):
    """Return rows of first, second, chosen, subject and programme, for each sort of `scores`."""
    rows = []
    for unit in np.ndindex(scores.shape[:2]):

        def compare_items(a, b, unit=unit):
            rows.append((a, b, int(simulate_choices(rng, scores[unit], a, b)), *unit))
            return 1 - 2 * rows[-1][2]

        sorted(rng.permutation(scores.shape[2]), key=cmp_to_key(compare_items))
    return np.transpose(rows)


def test_pooling_compresses_sorted_comparisons():
    """Simulate the tone-mapping study, with its variance components and 150 observers."""
    rng, group = np.random.default_rng(0), np.array([2.7, 1.3, 0.7, 0, -0.2, -1.3, -3.2])
    scenes = rng.normal(0, 1.15, (5, 7))
    scenes -= scenes.mean(axis=0)
    scores = group + scenes + rng.normal(0, 0.8, (150, 1, 7)) + rng.normal(0, 1.45, (150, 5, 7))
    *columns, programme = simulate_sorting(rng, scores)
    question = Question(
        name="",
        items=tuple("abcdefg"),
        subjects=tuple(map(str, range(150))),
        programmes=tuple("vwxyz"),
        pairs=replace(Pairs.from_choices(*columns), programme=programme),
    )
    truth = group / np.sqrt(1 + 0.8**2 + 1.45**2 + scenes.var(axis=1, ddof=1).mean())
    default, pooled = (
        fit_group_scores(question, flat=flat).estimate.mean @ truth / (truth @ truth)
        for flat in (False, True)
    )
    assert default == pytest.approx(1, abs=0.05)
    assert default / pooled == pytest.approx(POOLING_RATIO, abs=0.04)


def test_mushra_mixed_model_matches_lme4(run_json, shared_data):
    path = shared_data / "mushra_codecs/ratings.csv"
    actual = get_single_question(run_json("fit", path, "--exclude", "P06", "--exclude", "P17"))
    assert {name: c["sd"] for name, c in actual["variance_components"].items()} == pytest.approx(
        {
            "subject": 10.251,
            "programme": 2.339,
            "subject:condition": 8.713,
            "programme:condition": 9.238,
            "subject:programme": 5.801,
            "residual": 14.832,
        },
        abs=2e-3,
    )
    (row,) = actual["anova"]
    assert (row["effect"], row["df1"]) == ("condition", 8)
    assert row["f"] == pytest.approx(47.925, abs=1e-3)
    assert row["df2"] == pytest.approx(188.1, abs=0.05)


def test_mushra_matches_published_means_and_exclusions(run_json, shared_data):
    result = run_json("fit", shared_data / "mushra_codecs/ratings.csv")
    assert [flag["subject"] for flag in result["flags"]] == ["P06", "P17"]
    for row in pd.read_csv(shared_data / "mushra_codecs/reference.csv").to_dict("records"):
        scores = get_single_question(result)[
            "scores" if row.pop("listeners") == "all" else "screened"
        ]
        actual = scores[row.pop("condition")]
        assert {key: actual[key] for key in row} == pytest.approx(row, abs=1e-3)


def test_features_predict_held_out_items(run_json, shared_data, tmp_path):
    houses = pd.read_csv(shared_data / "boston/boston.csv", dtype={"item": str}).set_index("item")[
        ::5
    ]
    price, held_out = houses.pop("medv"), houses.index[::3]
    pairs = np.random.default_rng(0).choice(houses.index.difference(held_out), (400, 2))
    rows = [(a, b, a if price[a] > price[b] else b) for a, b in pairs if a != b]
    pd.DataFrame(rows, columns=["a", "b", "winner"]).to_csv(tmp_path / "p.csv", index=False)
    houses.to_csv(tmp_path / "f.csv", index_label="item")
    scores = get_single_question(
        run_json("fit", tmp_path / "p.csv", "--features", tmp_path / "f.csv")
    )["scores"]
    assert {item for item, score in scores.items() if score.get("predicted")} == set(held_out)
    predicted = pd.Series({item: scores[item]["mean"] for item in held_out})
    assert predicted.corr(price[held_out], "spearman") > 0.6  # by chance, 0 ± 0.17
    scores_without_features = get_single_question(run_json("fit", tmp_path / "p.csv"))["scores"]
    assert scores_without_features == {item: scores[item] for item in scores_without_features}


def test_flat_prior_matches_choix_maximum_likelihood():
    rng = np.random.default_rng(0)
    rows = simulate_session(rng, rng.normal(0, 1, 15), 900)
    expected = choix.ilsr_pairwise(15, [(b, a) if y else (a, b) for a, b, y in rows])
    actual = fit_group_scores(make_question([rows], 15), link="logit", flat=True).estimate.mean
    assert actual * 1.702 / 2**0.5 == pytest.approx(expected, abs=1e-5)
