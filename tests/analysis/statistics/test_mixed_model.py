"""The mixed model against classical ANOVA, which it must equal in a balanced design."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats


def simulate_ratings(seed, shape, effect_sds):
    """Return an array with a normal effect for each tuple of axes in `effect_sds`."""
    rng = np.random.default_rng(seed)
    return 50 + sum(
        rng.normal(0, sd, [size if axis in axes else 1 for axis, size in enumerate(shape)])
        for axes, sd in effect_sds.items()
    )


def compute_mean_square(values, *axes):
    """Return the mean square of the interaction of `axes`, and its degrees of freedom."""
    effect = values.mean(tuple(set(range(values.ndim)) - set(axes)), keepdims=True)
    for axis in axes:
        effect = effect - effect.mean(axis, keepdims=True)
    dof = np.prod([values.shape[axis] - 1 for axis in axes])
    return (effect**2).sum() * values.size / effect.size / dof, dof


@pytest.fixture
def write_ratings(tmp_path):
    """Write an array whose axes are `names`; `columns` are as in `DataFrame.assign`."""

    def write_ratings(values, names, **columns):
        table = pd.DataFrame(dict(zip(names, map(np.ravel, np.indices(values.shape)), strict=True)))
        table.assign(rating=values.ravel(), **columns).to_csv(tmp_path / "r.csv", index=False)
        return tmp_path / "r.csv"

    return write_ratings


def get_anova(result):
    rows = result["questions"]["preference"]["anova"]
    return {row["effect"]: (row["f"], row["df1"], row["df2"]) for row in rows}


def assert_f_test(actual, values, effect_axes, error_axes):
    effect, df1 = compute_mean_square(values, *effect_axes)
    error, df2 = compute_mean_square(values, *error_axes)
    assert actual == pytest.approx((effect / error, df1, df2), rel=0.01)


def test_one_way_anova_without_subjects_matches_scipy(run_json, write_ratings):
    values = simulate_ratings(0, (3, 8), {(0,): 2, (0, 1): 3})
    result = run_json("fit", write_ratings(values, ("item", "vote")))
    (row,) = result["questions"]["preference"]["anova"]
    assert (row["f"], row["p"]) == pytest.approx(tuple(stats.f_oneway(*values)), rel=0.01)
    between = 2 * compute_mean_square(values, 0)[0]
    assert row["partial_eta_squared"] == pytest.approx(between / values.var() / 24, rel=0.01)


def test_residual_interval_matches_chi_square(run_json, write_ratings):
    values = simulate_ratings(1, (10, 4), {(0,): 9, (0, 1): 3})
    result = run_json("fit", write_ratings(values, ("subject", "item")))
    residual = result["questions"]["preference"]["variance_components"]["residual"]
    mean_square, dof = compute_mean_square(values, 0, 1)
    expected = np.sqrt(mean_square * dof / stats.chi2.ppf([0.975, 0.025], dof))
    assert (residual["low"], residual["high"]) == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("names", [("codec", "bitrate"), ("family", "level")])
def test_crossed_factors_match_repeated_measures_anova(run_json, write_ratings, names):
    sds = {(0,): 9, (1,): 3, (0, 1): 7, (0, 2): 4, (0, 1, 2): 2}
    values = simulate_ratings(2, (12, 2, 3), sds)
    path = write_ratings(
        values,
        ("subject", "codec", "bitrate"),
        item=lambda t: "c" + t.codec.astype(str) + "_" + t.bitrate.astype(str),
    )
    anova = get_anova(run_json("fit", path, "--factor", names[0], "--factor", names[1]))
    assert_f_test(anova[names[0]], values, (1,), (0, 1))
    assert_f_test(anova[names[1]], values, (2,), (0, 2))
    assert_f_test(anova[":".join(names)], values, (1, 2), (0, 1, 2))


def test_groups_match_split_plot_anova(run_json, write_ratings):
    values = simulate_ratings(3, (2, 7, 4), {(0, 1): 8, (0, 2): 3, (0, 1, 2): 3})
    path = write_ratings(
        values,
        ("training", "member", "item"),
        subject=lambda t: 7 * t.training + t.member,
        age=lambda t: 20 + 2 * t.subject,
    )
    result = run_json("fit", path, "--group", "Training")
    anova = get_anova(result)
    assert anova["training"] == pytest.approx(
        (stats.f_oneway(*values.mean(axis=2)).statistic, 1, 12), rel=0.01
    )
    error = np.mean([compute_mean_square(group, 0, 1)[0] for group in values])
    assert anova["condition:training"] == pytest.approx(
        (compute_mean_square(values, 0, 2)[0] / error, 3, 36), rel=0.01
    )
    group = result["questions"]["preference"]["groups"]["training"]["1"]
    assert (group["subjects"], group["scores"]["2"]["mean"]) == pytest.approx(
        (7, values[1, :, 2].mean())
    )
    panel, _, trained = result["demographics"]
    assert panel["counts"]["training"] == {"0": 7, "1": 7}
    assert trained["numbers"]["age"]["mean"] == 40


def test_covariate_matches_regression_and_omits_missing_values(run_json, write_ratings):
    values = simulate_ratings(4, (13, 3), {(0,): 8, (0, 1): 3})
    ages = np.arange(13) ** 2 / 4 + 20
    path = write_ratings(
        values, ("subject", "item"), age=lambda t: np.where(t.subject > 0, ages[t.subject], np.nan)
    )
    result = run_json("fit", path, "--group", "age")
    line = stats.linregress(ages[1:], values[1:].mean(axis=1))
    assert get_anova(result)["age"] == pytest.approx(
        ((line.slope / line.stderr) ** 2, 1, 10), rel=0.01
    )
    assert result["questions"]["preference"]["slopes"]["age"]["1"]["mean"] == pytest.approx(
        stats.linregress(ages[1:], values[1:, 1]).slope, rel=1e-3
    )
    assert "Left out of the ANOVA, for a missing age: 0." in result["notes"]


def test_difference_across_programmes_is_the_quasi_f_test(run_json, write_ratings):
    values = simulate_ratings(5, (10, 6, 2), {(2,): 9, (0, 2): 5, (1, 2): 6, (0, 1, 2): 4})
    result = run_json("fit", write_ratings(values, ("subject", "programme", "item")))
    (difference,) = result["questions"]["preference"]["differences"]
    differences = values[..., 0] - values[..., 1]
    subject, programme, residual = (
        compute_mean_square(differences, *axes)[0] for axes in ((0,), (1,), (0, 1))
    )
    total = subject + programme - residual
    dof = min(total**2 / (subject**2 / 9 + programme**2 / 5), 9)
    t = abs(differences.mean()) / np.sqrt(total / 60)
    assert difference["across_programmes"]["p"] == pytest.approx(2 * stats.t.sf(t, dof))


def test_equivalence_matches_two_one_sided_t_tests(run_json, write_ratings):
    values = simulate_ratings(6, (15, 2), {(0,): 8, (0, 1): 3})
    result = run_json("fit", write_ratings(values, ("subject", "item")), "--margin", "3")
    (test,) = result["questions"]["preference"]["equivalence"]
    differences = values[:, int(test["better"])] - values[:, int(test["worse"])]
    assert test["p"] == pytest.approx(stats.ttest_1samp(differences, 3, alternative="less").pvalue)
    interval = stats.ttest_1samp(differences, 0).confidence_interval(0.9)
    assert (test["low"], test["high"]) == pytest.approx(tuple(interval))


@pytest.mark.parametrize(
    ("option", "expected"),
    [
        (("--group", "hearing"), "The names are site"),
        (("--group", "site"), "at least 2 groups"),
        (("--factor", "codec"), "do not vary"),
        (("--margin", "0"), "--margin must be a finite number > 0, got 0"),
    ],
)
def test_invalid_options_name_the_cause(run_invalid_command, write_ratings, option, expected):
    values = simulate_ratings(7, (4, 2), {(0, 1): 3})
    path = write_ratings(
        values, ("subject", "item"), site=lambda t: "room " + t.subject.astype(str)
    )
    assert expected in " ".join(run_invalid_command("fit", path, *option).split())


@pytest.mark.parametrize("effect_sds", [{}, {(0,): 5}, {(2,): 5}, {(0,): 5, (1,): 2, (2,): 5}])
def test_ratings_without_noise_give_finite_results(run_json, write_ratings, effect_sds):
    values = (np.zeros((4, 3, 3)) + simulate_ratings(8, (4, 3, 3), effect_sds)).round()
    result = run_json("fit", write_ratings(values, ("subject", "programme", "item")))
    (row,) = result["questions"]["preference"]["anova"]
    assert (row["p"] < 0.01) == ((2,) in effect_sds)
