import pytest


def test_predictions_are_rescaled_to_group_scores(run_json, write_table):
    """Each subject spends most trials on the pair that they find close, as adaptive trials do."""
    rows = "".join(
        f"S{s},i{a},i{b},i{winner}\n" * count
        for s in range(6)
        for a, b in ((0, 1), (1, 2), (0, 2))
        for winner, count in (((a, 30), (b, 30)) if (a + b) % 3 == s % 3 else ((b, 4),))
    )
    features = write_table("item,x\ni0,0\ni1,1\ni2,2\ni3,3\n", "f.csv")
    path = write_table("subject,a,b,winner\n" + rows)
    fit = run_json("fit", path, "--features", features, "--unit", "logit")["questions"][
        "preference"
    ]
    observed, predicted = (fit[key]["i2"]["mean"] for key in ("scores", "predictions"))
    assert predicted == pytest.approx(observed, rel=0.25)
