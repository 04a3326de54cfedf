import pytest

from earmark.analysis.sequences.reading import read_streams


@pytest.mark.parametrize(
    "text",
    [
        "date,time,symbol\n2024-03-01,23:59,x\n2024-03-02,00:01,y\n",
        "date,time,symbol\n2024-03-01 00:00:00,23:59:00,x\n2024-03-02 00:00:00,00:01:00,y\n",
        "timestamp,symbol\n1709337540000,x\n1709337660000,y\n",
    ],
)
def test_split_columns_and_milliseconds_give_equal_timestamps(write_table, text):
    assert read_streams(write_table(text))[0].times.tolist() == [1709337540, 1709337660]


def test_headerless_list_keeps_first_symbol(write_table):
    assert read_streams(write_table("L\nR\nR\nL\n"))[0].symbols.tolist() == [0, 1, 1, 0]


def test_ambiguous_or_invalid_input_is_rejected(run_invalid_command, write_table):
    path = write_table("time,symbol\n01/02/2024 10:00,x\n03/02/2024 10:00,y\n")
    assert "line 2: time '01/02/2024 10:00' may have the day or the month" in run_invalid_command(
        "predictability", path
    )
    assert "line 3: time goes back" in run_invalid_command(
        "predictability", write_table("time,key\n23:59,x\n0:01,y")
    )
    assert "line 3: user is empty" in run_invalid_command(
        "predictability", write_table("user,key\nA,x\n,y\n")
    )
    assert "'key' is empty" in run_invalid_command(
        "predictability", write_table("time,key\n1,\n2,\n")
    )
    days = write_table("time,symbol\n45364.41,x\n45365.5,y\n")
    assert "numbers are read as seconds" in run_invalid_command(
        "predictability", days, "--window", 5
    )
    assert "--window needs times" in run_invalid_command(
        "predictability", write_table("symbol\nx\n"), "--window", 5
    )
    assert "Say which to use with --symbol" in run_invalid_command(
        "predictability", write_table("p,q\nx,y\n")
    )
