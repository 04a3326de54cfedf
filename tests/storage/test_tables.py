import math
import zipfile

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from earmark.errors import EarmarkError
from earmark.storage.tables import columns
from earmark.storage.tables.table import read_table, write_table

CLEAN_CSV = "item,gain db\n007,-1.5\nNA,2.25\nCafé,1234.5\n"


@pytest.fixture
def parse_table(tmp_path):
    def parse_table(text, encoding="utf-8", **options):
        path = tmp_path / "table.csv"
        path.write_bytes(text.encode(encoding))
        return read_table(path, **options)

    return parse_table


@pytest.mark.parametrize("expected_columns", [(), ("item",), ("item", "gain_db")])
@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN_CSV, "utf-8"),
        (CLEAN_CSV, "utf-8-sig"),
        (CLEAN_CSV, "cp1252"),
        (CLEAN_CSV, "utf-16-le"),
        (CLEAN_CSV, "utf-16-be"),
        (CLEAN_CSV + "Total,1235.25\n", "utf-8"),
        (CLEAN_CSV + "\nMean:,412\nSD,712.6\nMax,1234.5\n\nMeasured in booth 2\n", "utf-8"),
        (CLEAN_CSV.replace(",", ";").replace(".", ",") + "Summe;1.235,25\n", "utf-8"),
        (CLEAN_CSV + "Source: lab book, page 3, in pencil\n* estimated\n", "utf-8"),
        (CLEAN_CSV.replace("NA,", '\ufeff"item","gain db"\nNA,'), "utf-8-sig"),
        (CLEAN_CSV.replace("é", "e\u0301"), "utf-8"),
        (CLEAN_CSV.replace(",", "\t").replace("\n", "\r\n"), "utf-16"),
        (CLEAN_CSV.replace("\n", "\r"), "utf-8"),
        (CLEAN_CSV.replace(",", " | "), "utf-8"),
        (CLEAN_CSV.replace(",", ";").replace(".", ","), "utf-8"),
        ("sep=;\n" + CLEAN_CSV.replace(",", ";"), "utf-8"),
        ("Gains\n\n" + CLEAN_CSV + ",\n\n", "utf-8"),
        ("Gains, spring;\n;\n ITEM ;Gain_dB\n007;−1,5\n\nNA;2,25\nCafé;1.234,5", "utf-8"),
        ('item,gain db,,\n007,"-1.5",,\nitem,gain db\nNA, 2.25\nCafé,"1,234.5",,,\n', "utf-8"),
    ],
)
def test_read_table_is_invariant_to_encoding_and_layout(
    parse_table, text, encoding, expected_columns
):
    table = parse_table(text, encoding, expected_columns=expected_columns)
    assert len(table.columns) == 2
    assert table.get_strings("item") == ["007", "NA", "Café"]
    assert table.parse_numbers("gain_db").tolist() == [-1.5, 2.25, 1234.5]


def test_read_table_selects_sheet_with_expected_header(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Notes", "none"])
    sheet = workbook.create_sheet()
    for row in (["Gains"], [], ["Item", "gain"], ["007", 1.234], [8.0, "2"]):
        sheet.append(row)
    workbook.save(tmp_path / "gains.xlsx")
    table = read_table(tmp_path / "gains.xlsx", expected_columns=("item", "gain"))
    assert table.get_strings("item") == ["007", "8"]
    assert table.parse_numbers("gain").tolist() == [1.234, 2]
    assert table.line_numbers.tolist() == [4, 5]


def test_parse_numbers_rejects_text_with_line_number(parse_table):
    table = parse_table('Title\nitem,gain\n"two\nlines",1\n\nb,max\n')
    with pytest.raises(EarmarkError, match=r"table.csv, line 6: gain 'max' is not a finite"):
        table.parse_numbers("gain")


def test_parse_numbers_infers_decimal_mark_from_other_cells(parse_table):
    assert parse_table("a;b\n1,234;0,5\n").parse_numbers("a").tolist() == [1.234]
    assert parse_table("a;b\n1.234;0,5\n").parse_numbers("a").tolist() == [1234]
    assert parse_table('a,b\n"1,234",0.5\n').parse_numbers("a").tolist() == [1234]
    assert parse_table("a;b\n1.234;5\n").parse_numbers("a").tolist() == [1.234]
    with pytest.raises(EarmarkError, match=r"line 2: a '1,234' may mean 1.234 or 1234"):
        parse_table("a;b\n1,234;5\n").parse_numbers("a")


def test_parse_numbers_rejects_missing_values_unless_allowed(parse_table):
    table = parse_table("a,b\nx,1\ny\nz,NA\n")
    assert [math.isnan(v) for v in table.parse_numbers("b", allow_missing=True)] == [
        False,
        True,
        True,
    ]
    with pytest.raises(EarmarkError, match="line 3: b is empty"):
        table.parse_numbers("b")


def test_read_table_ignores_expected_name_in_data_row(parse_table):
    table = parse_table("left,right,chosen\nb,a,b\nb,c,c\n", expected_columns=("a", "winner"))
    assert table.columns == ("left", "right", "chosen")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "the table is empty"),
        ("a,b\nx,1\ny,1\nz,1,5\n", "line 4: this row has more cells"),
        ('a,b\nx,1\n"y,2\nz,3\n', "line 3: a quote"),
        ("a,b\nx,1\ny,2\nTotal,7\n", "line 4: 'Total' looks like a summary row"),
        ("a,a\n1,2\n", "two columns are called 'a'"),
    ],
)
def test_read_table_rejects_malformed_table(parse_table, text, message):
    with pytest.raises(EarmarkError, match=message):
        parse_table(text)


@pytest.mark.parametrize(
    "text",
    [
        "item,x\nmin,0\nmid,5\nmax,10\n",
        "item,x\nmean,1\nother,1\nmean,1\n",
        "item,b,x\nx,y,1\ny,x,1\ntotal,x,2\n",
        "item,x\nx,1\ny,2\nBach: Air on a string,3\n",
        "item,remark\nat the door\nat home\non the bus\n",
        "item\nx\ny\ntotal\n",
    ],
)
def test_read_table_keeps_data_row_that_resembles_footer(parse_table, text):
    assert len(parse_table(text, expected_columns=("item",))) == 3


def test_read_table_widens_ragged_table_for_late_long_row(parse_table):
    table = parse_table("a,b\n" + "x,1\n" * 1200 + "y,2,note\n", ragged_markers=["b"])
    assert table.get_strings("column 3") == [""] * 1200 + ["note"]


def test_read_table_enforces_cell_limit(parse_table, monkeypatch):
    monkeypatch.setattr(columns, "MAX_CELLS", 100)
    with pytest.raises(EarmarkError, match="exceeds the limit"):
        parse_table("a,b\n" + "x,1\n" * 60)


def test_read_table_rejects_invalid_workbook(tmp_path):
    (tmp_path / "a.xlsx").write_text("a,b")
    with pytest.raises(EarmarkError, match="not a readable xlsx"):
        read_table(tmp_path / "a.xlsx")


def test_write_table_escapes_formulas_but_not_numbers(tmp_path):
    write_table(tmp_path / "t.csv", ["item", "x"], [["-6dB", -1.5], ["=x", math.nan]])
    assert (tmp_path / "t.csv").read_bytes() == b"\xef\xbb\xbfitem,x\r\n'-6dB,-1.5\r\n'=x,\r\n"


@given(st.lists(st.text("'=+-@a1,;\"é\n .").map(str.strip), min_size=1))
def test_write_table_round_trips_text(tmp_path_factory, cells):
    path = tmp_path_factory.mktemp("table") / "t.csv"
    write_table(path, ["item", "n"], [(cell, 1) for cell in cells])
    assert read_table(path, expected_columns=("item", "n")).get_strings("item") == cells


def test_read_table_normalizes_no_break_spaces_and_text_literals(parse_table):
    table = parse_table('item,x\n="007",1\nmy\N{NO-BREAK SPACE}mix,2\n=A1,3\n')
    assert table.get_strings("item") == ["007", "my mix", "=A1"]


def test_select_rows_keeps_decimal_mark_of_full_table(parse_table):
    table = parse_table("a;b\n1.234;x\n0,5;y\n")
    assert table.select_rows(table.get_column("b").match_value("x")).parse_numbers(
        "a"
    ).tolist() == [1234]


def test_parse_numbers_rejects_ambiguous_count(parse_table):
    with pytest.raises(EarmarkError, match=r"line 3: n '1\.140' may mean 1\.14 or 1140"):
        parse_table("a;n\nx;12\ny;1.140\n").parse_numbers("n", counts=True)
    assert parse_table("a;n\nx;12.5\ny;1.125\n").parse_numbers("n", counts=True).tolist() == [
        12.5,
        1.125,
    ]


@pytest.mark.parametrize(
    ("row", "cause"),
    [("x" * 1_000_001, "1,000,000 characters"), ("x," * 20_001, "20,000 columns")],
    ids=["characters", "columns"],
)
def test_read_table_rejects_oversized_line_with_line_number(parse_table, row, cause):
    with pytest.raises(EarmarkError, match=f"line 3: .* limit of {cause}"):
        parse_table(f"a,b\nx,y\n{row}\n")


def write_workbook(tmp_path, extra_rows):
    workbook = openpyxl.Workbook()
    workbook.active.append(["item", "x"])
    workbook.active.append([7, 1.5])
    workbook.save(tmp_path / "plain.xlsx")
    with (
        zipfile.ZipFile(tmp_path / "plain.xlsx") as plain,
        zipfile.ZipFile(tmp_path / "book.xlsx", "w", zipfile.ZIP_DEFLATED) as changed,
    ):
        for name in plain.namelist():
            end = b"</sheetData>"
            changed.writestr(name, plain.read(name).replace(end, extra_rows + end))
    return tmp_path / "book.xlsx"


def test_read_table_ignores_cells_with_only_formatting(tmp_path):
    formatted = b'<row r="1048576"><c r="XFD1048576" s="0"/></row>'
    filled = b'<row r="9"><c r="A9"><v>8</v></c><c r="XFD9" s="0"/></row>'
    table = read_table(write_workbook(tmp_path, filled + formatted))
    assert (table.get_strings("item"), table.line_numbers.tolist()) == (["7", "8"], [2, 9])


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (b"<row><c><v>1</v></c></row>" * 400_000, "100 times its size"),
        (b'<row r="2000000000"><c><v>1</v></c></row>', "not a readable xlsx"),
    ],
    ids=["zip bomb", "row beyond the sheet"],
)
def test_read_table_rejects_workbook_that_expands_beyond_limits(tmp_path, rows, cause):
    with pytest.raises(EarmarkError, match=cause):
        read_table(write_workbook(tmp_path, rows))
