import pytest
from PySide6.QtWidgets import QWidget

from earmark.ui.results.import_dialog import ImportDialog
from earmark.ui.results.window import ResultsWindow


@pytest.fixture
def open_dialog(qtbot, tmp_path, wait_until):
    parent = QWidget()

    def open_dialog(text):
        (tmp_path / "table.csv").write_text(text)
        dialog = ImportDialog(parent, tmp_path / "table.csv")
        dialog.open()
        wait_until(lambda: dialog.counts_label.text() != "Reading…")
        return dialog

    return open_dialog


@pytest.fixture
def select_entry(wait_until):
    def select_entry(dialog, combo, label):
        combo.setCurrentIndex(combo.findText(label))
        combo.activated.emit(combo.currentIndex())
        wait_until(lambda: dialog.counts_label.text() != "Reading…")

    return select_entry


def get_roles(dialog):
    return [combo.currentText() for combo in dialog.preview.role_combos.values()]


def test_dialog_asks_for_the_subject_then_analyses(open_dialog, select_entry, wait_until):
    dialog = open_dialog("who,item,rating\nA,x,1\nA,y,2\nB,x,2\nB,y,4\n")
    assert get_roles(dialog) == ["Not used", "Condition", "Rating"]
    message = dialog.message_label.text()
    assert ("could identify the subjects" in message, "--" in message) == (True, False)
    assert not dialog.analyse_button.isEnabled()
    select_entry(dialog, dialog.preview.role_combos["who"], "Subject")
    assert dialog.counts_label.text() == "2 subjects · 2 conditions · 4 answers"
    parent = dialog.parent()
    dialog.analyse_button.click()
    wait_until(lambda: parent.findChild(ResultsWindow))


def test_dialog_changes_layout_and_rating_columns(open_dialog, select_entry):
    dialog = open_dialog("file,Ann,Bo,Cy\nx,1,2,3\ny,3,4,5\n")
    select_entry(dialog, dialog.layout_combo, "A column for each subject")
    assert dialog.counts_label.text() == "3 subjects · 2 conditions · 6 answers"
    select_entry(dialog, dialog.preview.role_combos["Bo"], "Not used")
    assert get_roles(dialog) == ["Condition", "Ratings", "Not used", "Ratings"]
    assert dialog.counts_label.text() == "2 subjects · 2 conditions · 4 answers"


def test_dialog_reads_pairs_without_header(open_dialog, select_entry, wait_until):
    dialog = open_dialog("x,y\ny,z\nx,y\n")
    dialog.header_box.click()
    wait_until(lambda: "column 1" in dialog.preview.role_combos)
    select_entry(dialog, dialog.preview.role_combos["column 1"], "Winner")
    select_entry(dialog, dialog.preview.role_combos["column 2"], "Loser")
    assert dialog.counts_label.text() == "No subjects · 3 conditions · 3 answers"


def test_dialog_joins_columns_of_conditions(open_dialog, select_entry):
    dialog = open_dialog("codec,bitrate,rating\naac,32,1\naac,64,2\nopus,32,2\nopus,64,4\n")
    select_entry(dialog, dialog.preview.role_combos["bitrate"], "Condition")
    assert get_roles(dialog) == ["Condition", "Condition", "Rating"]
    assert dialog.counts_label.text() == "No subjects · 4 conditions · 4 answers"
    select_entry(dialog, dialog.preview.role_combos["codec"], "Not used")
    assert get_roles(dialog) == ["Not used", "Condition", "Rating"]


@pytest.mark.parametrize(
    ("text", "expected_advice"),
    [
        ("x,y\nu,v\n", "choose that layout."),
        ("a,b,winner\nx,y,z\n", "or give the answer codes."),
        ("a,b,correct\nx,y,perhaps\n", "Write 1 or 0, or give the answer codes."),
        ("item,rating,count\nx,1,2\n", "or leave this column unused."),
        ("1,1\n2,3\n", "Rename one."),
    ],
)
def test_dialog_errors_name_no_command_line_option(open_dialog, text, expected_advice):
    message = open_dialog(text).message_label.text()
    assert message.endswith(expected_advice)
    assert "--" not in message
