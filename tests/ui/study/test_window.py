import pytest
from PySide6.QtGui import QAction

from earmark.analysis.reading.source import read_source
from earmark.analysis.results import analyse_dataset
from earmark.ui import dialogs
from earmark.ui.results.section import PlotView
from earmark.ui.study.declaration_dialog import DeclarationDialog
from earmark.ui.study.session_actions import AnnotationDialog
from earmark.ui.study.session_model import COLUMN_INDICES
from earmark.ui.study.window import StudyWindow
from earmark.ui.widgets import Button, Label
from tests.studies import make_study, open_session, run_session

STUDY = """
    title: Emotion
    stimuli: audio
    features: none
    steps:
      - kind: compare
        questions: {valence: Which is happier, arousal: Which is livelier}
        trials: 6
        model: {selector: random}
"""


@pytest.fixture
def study(tmp_path):
    return make_study(tmp_path / "study", STUDY, "abcd")


@pytest.fixture
def sessions(tmp_path):
    return tmp_path / "sessions"


@pytest.fixture
def open_window(study, sessions, wait_until, monkeypatch):
    def create_window(*subjects, compute_panel=False):
        if not compute_panel:
            monkeypatch.setattr(
                "earmark.ui.study.panel_monitor.PanelMonitor.request_result", lambda *_: False
            )
        for subject in subjects:
            run_session(study, sessions, subject)
        window = StudyWindow(study.path, sessions)
        window.show()
        wait_until(lambda: window.state)
        return window

    return create_window


def read_column(window, title):
    model = window.sessions_page.table.model()
    return [model.index(row, COLUMN_INDICES[title]).data() for row in range(model.rowCount())]


def click_button(parent, text):
    [button] = [b for b in parent.findChildren(Button) if b.text() == text and b.isVisible()]
    button.click()


def trigger_action(window, subject, label):
    page = window.sessions_page
    page.table.clearSelection()
    page.select_sessions({row.session for row in page.model.rows if row.subject == subject})
    [action] = [action for action in page.findChildren(QAction) if action.text() == label]
    assert action.isEnabled()
    action.trigger()


def submit_annotation(window, text):
    [dialog] = [d for d in window.findChildren(AnnotationDialog) if d.isVisible()]
    dialog.field.setText(text)
    dialog.confirm_button.click()
    return dialog


def test_table_follows_a_session_in_another_booth(open_window, study, sessions, wait_until):
    window = open_window("S01")
    window.sessions_page.table.selectRow(0)
    runner = open_session(study, sessions, "S02")
    wait_until(lambda: read_column(window, "Status") == ["● Running", "Finished"])
    assert read_column(window, "Trials") == ["0 / 12", "12 / 12"]
    assert [row.subject for row in window.sessions_page.get_selected_rows()] == ["S01"]
    runner.close()
    window.reload_state()
    wait_until(lambda: read_column(window, "Status") == ["Unfinished", "Finished"])
    requests = []
    window.run_requested.connect(lambda *arguments: requests.append(arguments))
    trigger_action(window, "S02", "Resume")
    assert requests == [(study.path, "S02")]


def test_exclusion_needs_a_reason_and_can_be_undone(open_window, sessions, wait_until):
    window = open_window("S01", "S02")
    trigger_action(window, "S01", "Exclude subject…")
    dialog = submit_annotation(window, "")
    wait_until(dialog.error_label.isVisible)
    submit_annotation(window, "<b>Had a cold</b>")
    wait_until(lambda: read_column(window, "Status") == ["Finished", "Excluded"])
    assert read_column(window, "Notes") == ["", "<b>Had a cold</b>"]
    assert read_source(sessions).list_active_subjects() == ["S02"]
    window.sessions_page.undo_button.click()
    wait_until(lambda: read_column(window, "Status") == ["Finished", "Finished"])
    assert read_source(sessions).list_active_subjects() == ["S01", "S02"]


def test_pilot_group_and_corrected_id_show_in_the_table(open_window, wait_until):
    window = open_window("S01", "SO2")
    trigger_action(window, "S01", "Mark as pilot")
    wait_until(lambda: read_column(window, "Status") == ["Finished", "Pilot"])
    trigger_action(window, "SO2", "Correct ID…")
    submit_annotation(window, "S02")
    wait_until(lambda: read_column(window, "Subject") == ["S02", "S01"])
    trigger_action(window, "S02", "Assign group…")
    submit_annotation(window, "Musicians")
    wait_until(lambda: read_column(window, "Group") == ["Musicians", ""])
    assert window.summary.text() == "1 subject · 1 session · 1 more left out"


def test_reworded_question_is_pooled_after_a_declaration(
    open_window, study, sessions, tmp_path, wait_until
):
    run_session(study, sessions, "S01")
    for subject, wording in (("S02", "gladder"), ("S03", "merrier")):
        reworded = make_study(tmp_path / "study", STUDY.replace("happier", wording), "abcd")
        run_session(reworded, sessions, subject)
    window = open_window()
    assert len(read_source(sessions).questions) == 4
    click_button(window, "They are the same…")
    click_button(window, "They are the same")
    wait_until(lambda: not window.state.table.separated)
    assert len(read_source(sessions).questions) == 2


def test_two_studies_are_joined_after_a_declaration(open_window, sessions, tmp_path, wait_until):
    other = make_study(tmp_path / "other", STUDY.replace("Emotion", "Mood"), "abcd")
    run_session(other, sessions, "S02")
    window = open_window("S01")
    assert read_column(window, "Subject") == ["S01"]
    click_button(window, "Pool results…")
    wait_until(lambda: window.findChild(DeclarationDialog))
    window.findChild(DeclarationDialog).kind.setCurrentText("Two studies")
    window.findChild(DeclarationDialog).second.setCurrentText("Mood")
    click_button(window, "They are the same")
    wait_until(lambda: read_column(window, "Subject") == ["S01", "S02"])


def test_withdrawal_deletes_only_after_confirmation(open_window, sessions, wait_until):
    window = open_window("S01", "S02")
    trigger_action(window, "S02", "Mark as pilot")
    wait_until(window.sessions_page.undo_button.isVisible)
    trigger_action(window, "S01", "Withdraw subject…")
    wait_until(lambda: "Delete permanently" in [b.text() for b in window.findChildren(Button)])
    assert list(sessions.rglob("S01*.jsonl"))
    click_button(window, "Delete permanently")
    wait_until(lambda: read_column(window, "Subject") == ["S02"])
    assert not list(sessions.rglob("S01*"))
    assert not window.sessions_page.undo_button.isVisible()  # it would undo the pilot instead


def test_panel_result_equals_the_fit_and_forecasts_subjects(open_window, sessions, wait_until):
    window = open_window("S01", "S02", "S03", "S04", compute_panel=True)
    page = window.panel_page
    window.tabs.setCurrentWidget(page)
    wait_until(lambda: page.result and page.result.is_complete)
    expected = analyse_dataset(read_source(sessions)).questions[0].group_fit.estimate
    assert page.result.scores[0].estimate.interval == pytest.approx(expected.interval)
    assert list(page.result.scores[0].half_widths) == [3, 4]
    assert page.view.map_chart.isVisible()
    assert all(read_column(window, "Screening"))
    assert "more subjects" in page.view.forecast.text()
    page.view.target.setText("50")
    page.view.target.textEdited.emit("50")
    assert page.view.forecast.text() == "Target reached"
    assert not window.grab().isNull()


def test_results_page_reports_a_change_and_exports(open_window, tmp_path, wait_until, monkeypatch):
    window = open_window("S01", "S02")
    window.tabs.setCurrentWidget(window.results_page)
    wait_until(lambda: window.results_page.document_view)
    trigger_action(window, "S01", "Mark as pilot")
    wait_until(
        lambda: any("out of date" in x.text() for x in window.findChildren(Label) if x.isVisible())
    )
    monkeypatch.setattr(dialogs, "choose_directory", lambda *args: args[-1](tmp_path / "out"))
    window.export_button.click()
    wait_until(lambda: "Exported" in [label.text() for label in window.findChildren(Label)])
    assert read_source(tmp_path / "out" / "Emotion").list_active_subjects() == ["S02"]


def test_plan_page_validates_its_options_and_shows_the_plan(open_window, wait_until):
    window = open_window()
    assert not window.compare_page.run_button.isEnabled()
    page = window.plan_page
    page.difference.setText("large")
    page.start_task()
    assert "must be a number" in page.error_label.text()
    page.difference.setText("1,5")
    page.listeners.setValue(4)
    page.start_task()
    wait_until(lambda: page.document_view)


def test_panel_page_shows_a_discrimination_test(tmp_path, sessions, wait_until):
    text = (
        "{title: T, stimuli: audio, features: none, steps: [{kind: abx, reference: a, rounds: 2}]}"
    )
    study = make_study(tmp_path / "abx", text, "ab")
    run_session(study, sessions, "S01")
    window = StudyWindow(study.path, sessions)
    window.tabs.setCurrentWidget(window.panel_page)
    window.show()
    wait_until(lambda: window.panel_page.findChild(PlotView))
    assert window.panel_page.tabs.tabText(0) == "Discrimination"
    assert any("none of 1 pair" in label.text() for label in window.panel_page.findChildren(Label))
