import itertools
import uuid

import numpy as np
import openpyxl
import pandas as pd
import pytest

from earmark.analysis.data.answers import MUSHRA_SCALE
from earmark.analysis.reading.options import TableOptions
from earmark.analysis.reading.source import read_source
from earmark.errors import EarmarkError

LONG = pd.DataFrame(
    [
        (f"L{subject}", song, condition, 1 + (subject * 3 + len(condition) + len(song)) % 9 / 2)
        for subject, song, condition in itertools.product(
            (1, 2, 3), ("pop", "jazz"), ("aac", "opus", "vorbis")
        )
    ],
    columns=["listener", "song", "condition", "rating"],
)
EXPECTED = sorted(LONG.itertuples(index=False, name=None))
BY_ITEM = LONG.pivot_table("rating", ["listener", "song"], "condition").reset_index()
BY_SUBJECT = LONG.pivot_table("rating", ["song", "condition"], "listener").reset_index()


def list_ratings(dataset):
    return sorted(
        (q.subjects[subject], q.programmes[programme], q.items[item], value)
        for q in dataset.questions
        for subject, programme, item, value in zip(
            q.ratings.subject, q.ratings.programme, q.ratings.item, q.ratings.value, strict=True
        )
    )


@pytest.fixture
def read_text(write_table):
    def read_text(text, columns=None, **options):
        return read_source(
            write_table(text), columns=columns, table_options=TableOptions(**options)
        )

    return read_text


def build_batch():
    rows = [
        {
            "HITId": f"H{song}",
            "WorkerId": listener,
            "AssignmentStatus": "Approved",
            "Input.song": song,
        }
        | {f"Input.system{n}": name for n, name in enumerate(group.condition, 1)}
        | {f"Answer.rating{n}": value for n, value in enumerate(group.rating, 1)}
        for (listener, song), group in LONG.groupby(["listener", "song"])
    ]
    return pd.DataFrame([*rows, rows[0] | {"WorkerId": "bot", "AssignmentStatus": "Rejected"}])


@pytest.mark.parametrize(
    ("layout", "frame"),
    [
        ("long", LONG.set_axis(["UserID", "Sentence", "System", "Vote"], axis=1)),
        ("by-item", BY_ITEM.assign(age=30, mean=2.5, comment="fine")),
        ("by-subject", BY_SUBJECT.assign(MOS=3.0, **{"95% CI": 0.5})),
        ("batch", build_batch()),
        ("lists", LONG.groupby(["song", "condition"]).agg(list).reset_index()),
    ],
)
@pytest.mark.parametrize("is_localized", [False, True])
def test_every_layout_gives_the_long_tables_ratings(read_text, layout, frame, is_localized):
    text = frame.to_csv(index=False)
    if is_localized:
        text = frame.rename(columns=str.title).to_csv(index=False, sep=";", decimal=",")
        text = "Results, May\n\n" + text.replace("\n", "\n\n")
    dataset = read_text(text)
    assert dataset.reading.layout == layout
    assert [(s, p, i.lower(), v) for s, p, i, v in list_ratings(dataset)] == EXPECTED


def test_ambiguous_wide_table_needs_layout(read_text):
    text = "file,Ann,Bo,age\nx,1,2,9\ny,3,,9\n"
    with pytest.raises(EarmarkError, match="--layout by-subject"):
        read_text(text)
    expected = [("Ann", "", "x", 1), ("Ann", "", "y", 3), ("Bo", "", "x", 2)]
    assert list_ratings(read_text(text, layout="by-subject")) == expected
    dataset = read_text(text, layout="by-item", rating_columns=("a*",))
    assert dataset.questions[0].items == ("Ann", "age")


def test_typo_in_wide_table_is_reported_at_its_line(read_text):
    with pytest.raises(EarmarkError, match="line 3: rating '7O' is not"):
        read_text("listener,x,y\nA,70,1\nB,7O,2\nC,71,3\n")


def test_columns_of_questions_become_questions(read_text):
    dataset = read_text("rater,system,noise_score,speech_score\nA,x,1,2\nA,y,3,4\n")
    assert {q.name: q.ratings.value.tolist() for q in dataset.questions} == {
        "noise_score": [1, 3],
        "speech_score": [2, 4],
    }


def test_workbook_skips_cover_sheet_unless_named(tmp_path):
    workbook = openpyxl.Workbook()
    for row in [("Column", "Meaning"), ("listener", "who rated"), ("rating", "from 1 to 5")]:
        workbook.active.append(row)
    for title, frame in (("Data", BY_ITEM), ("Pilot", BY_ITEM[:2])):
        sheet = workbook.create_sheet(title)
        for row in [list(frame.columns), *frame.to_numpy().tolist()]:
            sheet.append(row)
    workbook.save(path := tmp_path / "book.xlsx")
    dataset = read_source(path)
    assert (list_ratings(dataset), dataset.reading.unused_sheets) == (EXPECTED, ("Sheet", "Pilot"))
    assert read_source(path, table_options=TableOptions(sheet="pilot")).subjects == ("L1",)
    with pytest.raises(EarmarkError, match=r"no sheet 'x' with data. Use one of Sheet, Data"):
        read_source(path, table_options=TableOptions(sheet="x"))


@pytest.mark.parametrize("header", ["who", "session", "name"])
def test_possible_subject_column_is_asked_about(read_text, header):
    text = LONG.rename(columns={"listener": header}).to_csv(index=False)
    with pytest.raises(EarmarkError, match=rf"{header} \(3 values\) could identify the subjects"):
        read_text(text)
    assert list_ratings(read_text(text, {"subject": header})) == EXPECTED
    assert read_text(text, {"subject": ""}).subjects == ("",)


def test_columns_that_cannot_be_subjects_are_not_asked_about(read_text):
    frame = LONG.drop(columns="listener").assign(
        path=LONG.song + LONG.condition, lab="x", row=range(len(LONG)), repetition=[1, 2] * 9
    )
    assert read_text(frame.to_csv(index=False)).reading.unused_columns == (
        "path",
        "lab",
        "row",
        "repetition",
    )


def test_unused_columns_stay_reachable_as_attributes(read_text):
    text = "listener,expert,codec,rate,rating\nA,y,aac,32,1\nA,y,aac,64,2\nB,n,aac,32,3\n"
    dataset = read_text(text, {"item": "codec+rate"})
    assert dataset.subject_attributes["expert"] == {"A": "y", "B": "n"}
    assert dataset.item_attributes["rate"] == {"aac 32": "32", "aac 64": "64"}
    assert dataset.reading.unused_columns == ("expert",)


def test_item_is_the_programme_where_another_column_has_the_reference(read_text):
    frame = LONG.rename(columns={"song": "item"})
    assert "pooled over condition" in read_text(frame.to_csv(index=False)).notes[0]
    (question,) = read_text(frame.replace("aac", "reference").to_csv(index=False)).questions
    assert (question.programmes, len(question.items)) == (("pop", "jazz"), 3)


@pytest.mark.parametrize(
    ("name", "ratings", "options", "expected"),
    [
        ("clean", (100, 100, 70), {}, "clean"),
        ("Hidden Ref", (60, 70, 80), {}, "Hidden Ref"),
        ("ref", (80, 95, 85), {}, ""),
        ("ref", (80, 95, 85), {"scale": "mushra"}, "ref"),
        ("natural", (80, 95, 85), {"reference": "Natural"}, "natural"),
        ("ref", (100, 100, 100), {"reference": ""}, ""),
        ("ref", (100, 100, 100), {"scale": "0..100"}, ""),
    ],
)
def test_mushra_needs_more_than_a_name(read_text, name, ratings, options, expected):
    rows = "".join(f"S{n},{name},{r}\nS{n},codec,40\n" for n, r in enumerate(ratings))
    (question,) = read_text("subject,item,rating\n" + rows, **options).questions
    assert (question.reference, question.scale == MUSHRA_SCALE) == (expected, bool(expected))


@pytest.mark.parametrize(
    ("answers", "codes"),
    [
        (("1", "2", "0", "9"), {"1": "a", "2": "b", "0": "tie", "9": "missing"}),
        (("L", "r", "=", "NA"), {}),
        (("system_1", "System 2", "Both", ""), {}),
    ],
)
def test_codes_for_sides_and_ties(read_text, answers, codes):
    text = "system_1,system_2,choice\n" + "".join(f"x,y,{answer}\n" for answer in answers)
    (question,) = read_text(text, codes=codes).questions
    assert question.pairs.second_preference.tolist() == [0, 1, 0.5]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("a,b,winner\nx,y,0\nx,y,1\n", {}, "line 2: winner '0' is neither .*\n.* --code a="),
        ("a,b,winner\nx,y,x\nx,y,s\n", {}, "line 3: winner 's' is neither"),
        ("a,b,winner\nx,y,x\n", {"codes": {"x": "left"}}, "'left' must be a, b, tie"),
        (
            "item,rating\nx,6\n",
            {"scale": "1..5"},
            "line 2: rating '6' is off the scale from 1 to 5",
        ),
        ("item,rating\nx,6\n", {"scale": "5..1"}, "--scale must be"),
        ("item,rating\nx,6\n", {"reference": "y"}, "'y' is not among the rated items"),
        ("item,rating\nx,3 dB\ny,4 dB\n", {}, "'3 dB' is not a finite number"),
        ("x,y\n1,2\n", {"layout": "matrix"}, "must be square"),
        ('item,rating,user\nx,"[1, 2]",[1]\n', {}, "line 2: the lists .* differ in length"),
    ],
)
def test_ambiguous_or_invalid_input_names_the_cause(read_text, text, options, message):
    with pytest.raises(EarmarkError, match=message):
        read_text(text, **options)


@pytest.mark.parametrize(
    ("labels", "codes"),
    [
        (("Bad", "fair", "Excellent"), {}),
        (("1 - Bad", "3 - So-so", "5 - Great"), {}),
        (("no", "3", "very"), {"No": "1", "very": "5"}),
    ],
)
def test_rating_labels_become_numbers(read_text, labels, codes):
    text = "item,rating\n" + "".join(f"x,{label}\n" for label in labels)
    assert read_text(text, codes=codes).questions[0].ratings.value.tolist() == [1, 3, 5]


@pytest.mark.parametrize(
    "text", ["x,y\ny,x\nx,y\n", "1 2\n2 1\n1 2\n", "Better;Worse\nx;y\ny;x\nx;y\n"]
)
def test_positions_read_every_pair_and_no_header(read_text, text):
    (question,) = read_text(text, {"winner": "1", "loser": "2"}).questions
    assert (question.answer_count, len(question.items)) == (3, 2)


@pytest.mark.parametrize(
    "text", ["x,y,z\n-,3,0\n1,-,0\n2,0,-\n", "x,y,z\nx,0,3,0\ny,1,0,0\nz,2,0,0\n"]
)
def test_matrix_without_header_for_row_names(read_text, text):
    (question,) = read_text(text).questions
    assert (question.items, question.pairs.count.tolist()) == (("x", "y", "z"), [3, 1, 2])


def test_picks_as_one_and_zero_are_not_ranks(read_text):
    (question,) = read_text("page,sound,selected\n1,x,0\n1,y,1\n2,x,0\n2,y,1\n").questions
    assert [question.items[row[0]] for row in question.rankings.order] == ["y", "y"]


def test_null_pairs_report_false_alarms(read_text):
    dataset = read_text("subject,a,b,winner\nA,x,y,x\nA,x,x,tie\nB,x,x,x\nB,y,y,y\n")
    assert dataset.notes[1] == "Null pairs: 2 of 3 answers state a preference (B in 2 of 2)."


@pytest.mark.parametrize(
    ("header", "cells", "expected"),
    [
        ("rating_stimulus,rating_score,rating_time,rating_comment", "c,40,900,", 40),
        ("stimuli_rating,stimuli,rating_time", '" 4 ",c,900', 4),
        (
            "rating_reference,rating_non_reference,rating_reference_score,"
            "rating_non_reference_score,rating_time,choice_comment",
            "reference,c,5,3.2,900,",
            -1.8,
        ),
    ],
)
def test_webmushra_rows_without_uuid_are_aligned(read_text, header, cells, expected):
    rows = "".join(f"t,{answers}song,{cells}\n" for answers in ("30,", "41,f,", ""))
    dataset = read_text(f"session_test_id,age,trial_id,{header}\n{rows}")
    assert list_ratings(dataset) == [(f"S0{n}", "song", "c", expected) for n in (1, 2, 3)]


@pytest.mark.parametrize("scales", ["stimuli_rating", "stimuli_rating1,stimuli_rating2"])
def test_likert_scales_become_questions_whatever_the_header(read_text, scales):
    text = f"session_test_id,trial_id,{scales},stimuli,rating_time\nt,one,4,c,9\nt,two,2,5,c,9\n"
    assert [q.ratings.value.tolist() for q in read_text(text).questions] == [[4, 2], [5]]


@pytest.mark.parametrize(
    ("sessions", "expected"),
    [
        ([("x", "ab"), ("x", "ab"), ("x", "abcd")], [2, 2, 4]),  # a pilot, then the full test
        ([("x", "ab"), ("x", "cd"), ("x", "ac"), ("x", "cb")], [2, 2, 2, 2]),
        ([("Ann", "aaa"), ("Bo", "aaa")], [3, 3]),  # every page has the same id
    ],
)
def test_webmushra_sessions_are_inferred(read_text, sessions, expected):
    rows = "".join(f"t,{name},{page},c,50\n" for name, pages in sessions for page in pages)
    dataset = read_text("session_test_id,name,trial_id,rating_stimulus,rating_score\n" + rows)
    assert np.bincount(dataset.questions[0].ratings.subject).tolist() == expected


def test_webmushra_questionnaire_gives_subject_attributes(read_text):
    ids = [str(uuid.UUID(int=n)) for n in range(2)]
    rows = "".join(f"t,{age},{name},song,c,50\n" for age, name in zip((30, 41), ids, strict=True))
    dataset = read_text(
        "session_test_id,age,session_uuid,trial_id,rating_stimulus,rating_score\n" + rows
    )
    assert dataset.subject_attributes["age"] == {ids[0]: "30", ids[1]: "41"}


def test_batch_takes_answers_and_not_their_metadata(read_text):
    header = "WorkerId,Input.Q1,Input.Q2,Answer.Q1_URL,Answer.Q2_URL,"
    header += "Answer.n_plays_q1,Answer.n_plays_q2,Answer.q1,Answer.q2\n"
    dataset = read_text(header + "w,x,y,y,x,1,1,5,2\n")
    assert list_ratings(dataset) == [("w", "", "x", 2), ("w", "", "y", 5)]


def test_list_of_ids_gives_the_subjects_or_is_asked_about(read_text):
    text = 'item,ratings,%s\nx,"[4, 5]","[1, 2]"\n'
    assert read_text(text % "participant_ids").subjects == ("1", "2")
    with pytest.raises(EarmarkError, match="could identify the subjects"):
        read_text(text % "who")


def test_numbers_without_header_or_labels_are_named_after_their_lines(read_text):
    with pytest.raises(EarmarkError, match="use --no-header"):
        read_text("5,5,4\n1,2,3\n")
    (question,) = read_text("5,5,4\n1,2,3\n", has_header=False, layout="by-subject").questions
    assert (question.items, len(question.subjects)) == (("line 1", "line 2"), 3)


def test_likert_pages_name_the_items_if_the_stimulus_name_is_constant(read_text):
    rows = "".join(f"t,{page},4,C1,900\n" for page in "xyz")
    dataset = read_text("session_test_id,trial_id,stimuli_rating,stimuli,rating_time\n" + rows)
    assert dataset.questions[0].items == ("x", "y", "z")


@pytest.mark.parametrize("header", ["experiment", "task", "criterion"])
def test_column_of_experiments_gives_separate_questions(read_text, header):
    dataset = read_text(LONG.rename(columns={"song": header}).to_csv(index=False))
    assert [(q.name, q.answer_count) for q in dataset.questions] == [("pop", 9), ("jazz", 9)]


def test_unused_column_of_many_tasks_gets_a_note(read_text):
    rows = "".join(f"{task},{item},3\n" for task in range(20) for item in "xyz")
    dataset = read_text("task,item,rating\n" + rows)
    assert len(dataset.questions) == 1
    assert "pooled over task" in dataset.notes[0]


@pytest.mark.parametrize("sort_column", [None, "stimuli"])
def test_webmushra_file_may_be_reordered(read_text, sort_column):
    rows = itertools.product(["t"], ("Ann", "Bo"), "pq", [4], "xy", [900])
    columns = ["session_test_id", "name", "trial_id", "stimuli_rating", "stimuli", "rating_time"]
    frame = pd.DataFrame(rows, columns=columns)[columns[::-1]]
    frame = frame.sort_values([sort_column, "trial_id"]) if sort_column else frame
    assert read_text(frame.to_csv(index=False)).subjects == ("Ann", "Bo")


def test_letter_case_of_repeated_condition_is_merged(read_text):
    assert read_text("condition,vote_1,vote_2\nClean,5,4\nclean,5,5\n").questions[0].items == (
        "Clean",
    )


def test_wide_table_keeps_levels_and_skips_groups_and_addresses(read_text):
    dataset = read_text("listener,email,group,snr_0,snr_5\nA,a@x,1,2,3\nB,b@x,2,3,4\n")
    assert dataset.questions[0].items == ("snr_0", "snr_5")
    assert list(dataset.subject_attributes) == ["group"]
