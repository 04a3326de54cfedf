import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QLabel, QWidget

from earmark.session.trial import PlaybackMetrics
from earmark.ui.dialogs import Dialog
from earmark.ui.results.document_view import DocumentView
from earmark.ui.results.screening import ScreeningLabel
from earmark.ui.results.section import PlotView, ReportTableView
from earmark.ui.results.window import ResultsWindow, open_results
from tests.studies import make_study, open_session

TIMEOUT_MS = 60_000


def get_label_texts(widget):
    return [label.text() for label in widget.findChildren(QLabel)]


@pytest.fixture
def open_table(qtbot, tmp_path):
    home = QWidget()
    qtbot.addWidget(home)

    def open_table(text):
        (tmp_path / "t.csv").write_text(text)
        open_results(home, tmp_path / "t.csv")
        qtbot.waitUntil(lambda: home.findChild(DocumentView) is not None, timeout=TIMEOUT_MS)
        return home.findChild(ResultsWindow)

    return open_table


def test_results_window_shows_copies_and_saves_table_results(open_table, qtbot, tmp_path):
    table = "a,b,winner\n=x,<b>y,=x\n=x,<b>y,=x\n=x,<b>y,<b>y\n"
    window = open_table(table).results_page.document_view
    window.contents.setCurrentRow(1)
    page = window.pages.currentWidget()
    qtbot.waitUntil(lambda: not page.findChild(PlotView).pixmap.isNull(), timeout=TIMEOUT_MS)

    scores = page.findChild(ReportTableView)
    scores.selectAll()
    qtbot.keyClick(scores, Qt.Key.Key_C, Qt.KeyboardModifier.ControlModifier)
    header, best, worst = (line.split("\t") for line in QApplication.clipboard().text().split("\n"))
    QApplication.clipboard().clear()
    assert (header[1], best[0], worst[0]) == ("score", "'=x", "<b>y")
    assert float(best[1]) == -float(worst[1]) > 0

    window.save_report(tmp_path / "report.html")
    qtbot.waitUntil(lambda: "Saved" in get_label_texts(window), timeout=TIMEOUT_MS)
    assert "&lt;b&gt;y" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_invalid_table_shows_error_with_line_number(qtbot, tmp_path):
    (tmp_path / "t.csv").write_text("a,b,winner\nx,y,z\n")
    home = QWidget()
    qtbot.addWidget(home)
    open_results(home, tmp_path / "t.csv")
    qtbot.waitUntil(lambda: "Reading failed" in get_label_texts(home), timeout=TIMEOUT_MS)
    assert any(
        "line 2: winner 'z'" in text
        for d in home.findChildren(Dialog)
        for text in get_label_texts(d)
    )


def test_screening_label_flags_fast_responses(qtbot, tmp_path):
    text = "{title: T, stimuli: audio, features: none, steps: [{kind: compare}]}"
    runner = open_session(make_study(tmp_path, text), tmp_path / "sessions")
    for number in range(10):
        runner.log_answer(
            runner.advance_to_trial().number, number % 2, PlaybackMetrics(response_time=0.3)
        )
    runner.close()
    line = ScreeningLabel()
    qtbot.addWidget(line)
    line.screen_if_due(runner.log.path, 10)
    qtbot.waitUntil(lambda: bool(line.text()), timeout=TIMEOUT_MS)
    assert line.text() == "So far, the subject usually answered in 0.3 s."


def test_options_update_the_report_and_keep_the_page(open_table, qtbot):
    rows = [
        f"S{s},{'xy'[s % 2]},{item},{rating if s else 50}\n"
        for s in range(7)
        for item, rating in (("reference", 100), ("anchor", 10 + s), ("codec", 40 + s * s))
    ]
    page = open_table("subject,training,item,rating\n" + "".join(rows)).results_page
    options = page.options
    assert not options.unit_combo.isVisible()
    assert options.exclusion_box.text() == "Exclude 1 flagged subject"
    qtbot.keyClicks(options.margin_edit, "-1\r")
    assert page.error_label.text().endswith("must be a number above 0, got '-1'.")

    page.document_view.select_page(("Methods", "Methods"))
    options.margin_edit.setText("2,5")
    options.exclusion_box.click()
    options.group_menu.actions()[0].trigger()
    old_view = page.document_view
    qtbot.waitUntil(lambda: page.document_view is not old_view, timeout=TIMEOUT_MS)
    methods = " ".join(get_label_texts(page.document_view.pages.currentWidget()))
    for expected in ("±2.5", "“training”", "Flagged subjects are excluded"):
        assert expected in methods


def test_compare_page_shows_the_models(open_table, qtbot):
    rows = [f"S,{item},{ord(item) + repeat % 3}\n" for item in "wxyz" for repeat in range(5)]
    page = open_table("subject,item,rating\n" + "".join(rows)).compare_page
    page.folds.setValue(2)
    page.run_button.click()
    qtbot.waitUntil(lambda: page.document_view is not None, timeout=TIMEOUT_MS)
    assert page.findChild(ReportTableView).model().columns[:2] == ["model", "log loss"]
