import uuid

import openpyxl
import pytest

WINS = {("007", "NA"): 6, ("NA", "007"): 2, ("NA", "-6dB"): 5, ("-6dB", "NA"): 3}
ROWS = [pair for pair, count in WINS.items() for _ in range(count)]
CLEAN = "a,b,winner\n" + "".join(f"{min(p)},{max(p)},{p[0]}\n" for p in ROWS)


def get_means(result, question="preference"):
    return {item: score["mean"] for item, score in result["questions"][question]["scores"].items()}


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("Results, May\n\n" + CLEAN.replace(",", ";").replace("a;b;winner", "A; B ;WINNER"), ()),
        ("winner,loser\n" + "".join(f"{winner},{loser}\n" for winner, loser in ROWS), ()),
        (
            "a,b,winner\n"
            + "".join(f"{winner},{loser},{winner.lower()}\n" for winner, loser in ROWS),
            (),
        ),
        ("a,b,winner\n" + "".join(f"{loser},{winner},B\n" for winner, loser in ROWS), ()),
        ("a,b,winner,count\n" + "".join(f"{a},{b},{a},{n}\n" for (a, b), n in WINS.items()), ()),
        (",007,NA,-6dB\n007,-,6,0\nNA,2,-,5\n-6dB,,3,-\n", ()),
        ("na,007,-6DB,Total,\n6,0,0,6,007\n0,2,5,7,NA\n3,0,0,3,-6dB\n9,2,5,16,Total\n", ()),
        ("condition_1,condition_2,is_A_selected\n" + "".join(f"{b},{a},0\n" for a, b in ROWS), ()),
        (
            CLEAN.replace("a,b,winner", "left,right,pick"),
            ("--column", "a=left", "--column", "b=Right", "--column", "winner=pick"),
        ),
    ],
)
def test_equivalent_table_layouts_give_equal_scores(run_json, write_table, text, options):
    expected = get_means(run_json("fit", write_table(CLEAN)))
    assert list(expected) == ["007", "NA", "-6dB"]
    assert get_means(run_json("fit", write_table(text), *options)) == pytest.approx(
        expected, abs=1e-9
    )


def test_workbook_accepts_numeric_ids(run_json, tmp_path):
    workbook = openpyxl.Workbook()
    for row in [("a", "b", "winner"), (1, 2, 2), (2.0, 1, 2), (1, 2, "tie")]:
        workbook.active.append(row)
    workbook.save(tmp_path / "answers.xlsx")
    assert list(get_means(run_json("fit", tmp_path / "answers.xlsx"))) == ["2", "1"]


def test_winner_first_order_is_not_reported_as_side_bias(run_json, write_table):
    rows = "".join(f"S1,{winner},{loser},{winner}\n" for winner, loser in ROWS * 4)
    result = run_json("fit", write_table("subject,a,b,winner\n" + rows))
    actual = result["questions"]["preference"]
    assert (actual["side_bias"], result["flags"]) == (None, [])
    subject_means = {
        item: score["mean"] for item, score in actual["subjects"]["S1"]["scores"].items()
    }
    assert subject_means == pytest.approx(get_means(result), abs=0.1)


def test_slider_column_takes_precedence_over_winner(run_json, write_table):
    rows = "x;y;y;0,55\nx;y;y;0,6\nx;z;z;0,9\nz;x;z;0,05\n" * 3
    actual = get_means(run_json("fit", write_table("a;b;winner;slider\n" + rows)))
    assert actual["z"] - actual["y"] > 3 * (actual["y"] - actual["x"]) > 0


def test_partial_and_tied_ranks_are_read(run_json, write_table):
    rows = "1,1,x\n1,,y\n1,,z\n2,1,x\n2,2,y\n2,2,z\n3,1,y\n3,2,x\n3,3,z\n"
    result = run_json("fit", write_table("ranking,rank,item\n" + rows))
    assert list(get_means(result)) == ["x", "y", "z"]
    assert result["notes"] == ["1 ranking with shared ranks: read as pairs with ties."]


def test_webmushra_rows_are_aligned_across_questionnaire_versions(run_json, write_table):
    lines = ["session_test_id,age,session_uuid,trial_id,rating_stimulus,rating_score,rating_time"]
    subject_ids = [str(uuid.UUID(int=n)) for n in range(3)]
    for subject_id, fields, reference in zip(
        subject_ids, ("30,", "41,f,", ""), (100, 95, 60), strict=True
    ):
        lines += [
            f"test,{fields}{subject_id},song,{item},{rating},5000"
            for item, rating in (("reference", reference), ("C1", 50), ("anchor35", 10))
        ]
        lines.append("")
    result = run_json("fit", write_table("\n".join(lines), "mushra.csv"))
    assert get_means(result) == pytest.approx({"reference": 85, "C1": 50, "anchor35": 10})
    assert [(flag["subject"], flag["rule"]) for flag in result["flags"]] == [
        (subject_ids[2], "reference")
    ]


def test_webmushra_subjects_are_separated_without_uuid(run_json, write_table):
    rows = "t,song,reference,100\nt,song,C1,40\n" * 3
    result = run_json(
        "fit", write_table("session_test_id,trial_id,rating_stimulus,rating_score\n" + rows)
    )
    assert list(result["questions"]["preference"]["subjects"]) == ["S01", "S02", "S03"]


@pytest.mark.parametrize(
    "clean",
    [
        "subject,question,programme,a,b,winner\n" + "Ann,Q,Song,Mix 1,Mix 2,Mix 1\n" * 3,
        "subject,item,rating\nAnn,Mix 1,3\nAnn,Mix 2,4\nAnn,Mix 3,1\nBo,Mix 1,5\n",
    ],
)
def test_spelling_variants_are_merged(run_json, write_table, clean):
    *others, last = clean.splitlines(keepends=True)
    variant = "".join([*others, last.replace(" ", "  ").lower().replace("bo", "Bo")])
    result = run_json("fit", write_table(variant))
    assert result["questions"] == run_json("fit", write_table(clean))["questions"]
    assert "merged: Mix 1 / mix  1" in result["notes"][-1]


def test_sequential_trial_number_is_not_a_programme(run_json, write_table):
    rows = "".join(f"{trial},{item},{trial}\n" for trial, item in enumerate("xyxy"))
    actual = run_json("fit", write_table("trial,item,rating\n" + rows))["questions"]["preference"]
    assert actual["programmes"] == {}


def test_notes_list_dropped_rows_and_excluded_subjects(run_json, write_table):
    rows = "S1,x,y,x\nS1,x,x,x\nS2,x,y,y\nS3,X,x,x\n"
    assert run_json("fit", write_table("subject,a,b,winner\n" + rows), "--exclude", "S2")[
        "notes"
    ] == [
        "Items that differ only in letter case or spaces were kept separate: x / X.",
        "Left out: 1 row where an item is compared with itself, the first on line 3.",
        "Excluded on request: S2.",
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b,winner\nx,y,x\n\nx,y,z\n", "line 4: winner 'z' is neither 'x' nor 'y'. Write"),
        ("winner,loser\nx,y\n,y\n", "line 3: winner is empty"),
        ("a,b,winner\nx,y,x\n,y,y\n", "line 3: a is empty"),
        ("a,b,winner\na,c,b\n", "line 2: winner 'b' is neither 'a' nor 'c'"),
        ("a,b,slider\nx,y,70\n", "line 2: slider '70' is off the scale"),
        ("a,b,outcome\nx,y,x\n", "Use --column winner=choice"),
        ("a,b,winner\n", "there are no answers"),
        ("rank,item\n1,x\n2,y\n1,x\n", "'x' comes twice in one ranking"),
        ("question,a,b,winner\nloud,x,y,x\n,x,y,y\n", "line 3: question is empty"),
        ("programme,a,b,winner\nsong,x,y,x\n,x,y,y\n", "line 3: programme is empty"),
        ("ranking,rank,item\n1,1,x\n2,1,y\n", "2 rows where an item is ranked with no other"),
        ("item,rating,count\nx,5,1\nx,4,9\n", "line 3: count '9' is read only for pairs"),
        ("item,rating\nx,good\n", "line 2: rating 'good' is not a finite number"),
        (",x,y,z\nx,0,1,1\ny,2,0,1\nzz,1,1,0\n", "line 4: no column is called 'zz'"),
        (",x,y\nx,0,-1\ny,2,0\n", "line 2: count '-1' is negative"),
    ],
)
def test_invalid_table_error_gives_line_and_fix(run_invalid_command, write_table, text, message):
    assert message in run_invalid_command("fit", write_table(text))


def test_unknown_option_values_are_rejected(run_invalid_command, write_table):
    path = write_table(CLEAN)
    assert "there is no column 'who'" in run_invalid_command("fit", path, "--column", "subject=who")
    assert "'judge' is not a column that Earmark" in run_invalid_command(
        "fit", path, "--column", "judge=a"
    )
    assert "there is no subject 'S9'" in run_invalid_command("fit", path, "--exclude", "S9")
    features = write_table("item,x\n007,1\nNA,2\n", "features.csv")
    assert "there is no row for '-6dB'" in run_invalid_command("fit", path, "--features", features)


def test_features_predict_unrated_item(run_json, write_table):
    features = "item,x,remarks\n" + "".join(f"i{n},{n},fine\n" for n in range(11))
    ratings = "item,rating\n" + "".join(f"i{n},{20 + 5 * n}\n" for n in range(11) if n != 7)
    result = run_json(
        "fit", write_table(ratings), "--features", write_table(features, "features.csv")
    )
    assert get_means(result)["i7"] == pytest.approx(55, abs=2)
