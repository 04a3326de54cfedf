import numpy as np
from scipy import stats

from earmark.session.simulated_sessions import simulate_sessions
from tests.analysis.simulated import simulate_session
from tests.studies import make_study


def test_informative_features_reduce_error_on_held_out_items(run_json, write_table, tmp_path):
    rng = np.random.default_rng(1)
    x = rng.normal(size=(16, 2))
    rows = "".join(
        f"i{a},i{b},i{(a, b)[y]}\n" for a, b, y in simulate_session(rng, 2 * x[:, 0], 90)
    )
    features = "item,p,q\n" + "".join(f"i{n},{p},{q}\n" for n, (p, q) in enumerate(x))
    options = (
        "--features",
        write_table(features, "f.csv"),
        "--folds",
        3,
        "--to",
        tmp_path / "c.html",
    )
    result = run_json("compare", write_table("a,b,winner\n" + rows), *options)["questions"][
        "preference"
    ]
    models = {model["name"]: model for model in result["models"]}
    baseline = models["probit, independent"]
    for name in ("probit, linear", "probit, ard", "regression, L1", "regression, L2"):
        assert models[name]["unheard_error"] < baseline["unheard_error"] - 0.08
        assert models[name]["log_loss"] < baseline["log_loss"]
    assert models["probit, linear"]["bayes_factor"] > 3
    assert baseline["curve"][0]["error"] > baseline["curve"][-1]["error"]
    assert (tmp_path / "c.html").read_text(encoding="utf-8").count("<svg") == 2


def test_slider_likelihood_outperforms_binary_choice(run_json, write_table):
    rng = np.random.default_rng(2)
    scores = rng.normal(0, 1, 10)
    rows = ""
    for a, b, _ in simulate_session(rng, scores, 45):
        probability = stats.norm.cdf((scores[b] - scores[a]) / 2**0.5)
        rows += f"i{a},i{b},{rng.beta(30 * probability, 30 * (1 - probability)):.3f}\n"
    result = run_json("compare", write_table("a,b,slider\n" + rows), "--folds", 3)["questions"][
        "preference"
    ]
    best_names = {model["name"] for model in result["models"][:2]}
    assert best_names == {"beta, independent", "magnitude, independent"}


def test_outlying_ratings_favour_student_t_likelihood(run_json, write_table):
    rng = np.random.default_rng(3)
    values = np.clip(np.tile([30, 50, 70], 30) + 3 * rng.standard_t(1.5, 90), 0, 100)
    rows = "".join(f"i{n % 3},{value:.1f}\n" for n, value in enumerate(values))
    result = run_json("compare", write_table("item,rating\n" + rows), "--folds", 3)["questions"][
        "preference"
    ]
    order = [model["name"].partition(",")[0] for model in result["models"]]
    assert order.index("student") < order.index("normal")


def test_compare_rejects_insufficient_answers(run_invalid_command, write_table):
    assert "no subject has 10" in run_invalid_command("compare", write_table("a,b,winner\nx,y,x\n"))
    assert "several items" in run_invalid_command(
        "compare", write_table("item,rating\n" + "x,5\nx,4\n" * 6)
    )


def test_compare_accepts_rankings(run_json, write_table):
    rows = "".join(f"{n},{rank},i{rank}\n" for n in range(8) for rank in (1, 2, 3, 4))
    result = run_json("compare", write_table("ranking,rank,item\n" + rows), "--folds", 2)[
        "questions"
    ]
    assert result["preference"]["answers"] == 16
    assert result["preference"]["models"][0]["error"] < 0.2


def test_probability_product_kernel_predicts_items_from_means_and_variances(run_json, write_table):
    rng, log_variances = np.random.default_rng(0), np.linspace(-3, 3, 12)
    session = simulate_session(rng, log_variances, 60)
    answers = "".join(f"i{a},i{b},i{(a, b)[chosen]}\n" for a, b, chosen in session)
    rows = "".join(f"i{i},{i % 2 / 99},{np.exp(v)}\n" for i, v in enumerate(log_variances))
    features = write_table("item,x_mean,x_variance\n" + rows, "features.csv")
    source = write_table("a,b,winner\n" + answers)
    result = run_json("compare", source, "--features", features, "--folds", 3)
    models = {model["name"]: model for model in result["questions"]["preference"]["models"]}
    errors = [models[f"probit, {kernel}"]["unheard_error"] for kernel in ("ppk", "independent")]
    assert errors[0] < errors[1] - 0.05


def test_sessions_get_the_probability_product_kernel_from_their_audio(run_json, tmp_path):
    text = "{title: T, stimuli: audio, features: none, steps: [{kind: compare, trials: 12}]}"
    simulate_sessions(make_study(tmp_path, text), tmp_path / "s", 1, 0)
    result = run_json("compare", tmp_path / "s", "--folds", 2)
    assert "probit, ppk" in [model["name"] for model in result["questions"]["preference"]["models"]]
