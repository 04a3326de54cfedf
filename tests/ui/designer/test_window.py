import time
from textwrap import dedent

import numpy as np
import pytest
from PySide6.QtCore import QMimeData, QModelIndex, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QCheckBox, QLineEdit

from earmark.analysis.reading.source import read_source
from earmark.session.store.catalogue import scan_sessions
from earmark.study.editor.draft import Draft
from earmark.study.steps import get_step_class, list_step_kinds
from earmark.study.validation.loading import load_study
from earmark.study.validation.validator import validate_study
from earmark.ui import dialogs
from earmark.ui.designer import window
from earmark.ui.designer.window import DesignerWindow
from earmark.ui.home.window import HomeWindow
from earmark.ui.widgets import Button, Label, Tile
from tests.studies import run_session, write_study, write_tone

STUDY = dedent("""\
    title: Tones
    stimuli: audio
    features: none
    steps:
      # say hello
      - kind: instructions
        text: Hello
      - Kind: compare
        trials: 3  # a pilot
    """)


@pytest.fixture
def open_designer(tmp_path, wait_until):
    def create_designer(text=STUDY):
        designer = DesignerWindow(
            Draft(write_study(tmp_path / "study", text)), tmp_path / "sessions"
        )
        designer.show()
        wait_until(lambda: designer.summary)
        return designer

    return create_designer


def click_button(parent, text):
    [button] = [b for b in parent.findChildren(Button) if b.text() == text and b.isVisible()]
    button.click()


def get_field(designer, key):
    return next(form.fields[key] for form in designer.editor.page.forms if key in form.fields)


def replace_text(line, text):
    line.selectAll()
    QTest.keyClick(line, Qt.Key.Key_Delete)
    QTest.keyClicks(line, text)


def get_visible_text(parent):
    return " ".join(label.text() for label in parent.findChildren(Label) if label.isVisible())


def drop_path(designer, path):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(path)])
    keys = Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier
    designer.dropEvent(QDropEvent(QPointF(), Qt.DropAction.CopyAction, data, *keys))


def test_designer_shows_field_for_every_step_key_without_modifying_draft(open_designer):
    designer = open_designer(
        "title: All\nsteps:\n" + "".join(f"  - kind: {kind}\n" for kind in list_step_kinds())
    )
    for index, kind in enumerate(list_step_kinds()):
        designer.editor.steps.setCurrentRow(index)
        keys = [key for form in designer.editor.page.forms for key in form.fields]
        assert sorted(["kind", *keys]) == sorted(get_step_class(kind).model_fields)
    assert not designer.draft.is_modified


def test_field_shows_error_until_value_is_valid(open_designer, wait_until):
    designer = open_designer()
    designer.editor.open_page(1)
    trials = get_field(designer, "trials")
    replace_text(trials.editor.line_edit, "many")
    wait_until(lambda: designer.summary)
    assert "whole number" in trials.error_label.text()
    assert not designer.run_button.isEnabled()
    replace_text(trials.editor.line_edit, "100")
    for _ in range(2):
        get_field(designer, "ties").editor.check_box.click()
    get_field(designer, "answer").editor.menu.setCurrentText("Degree")
    wait_until(lambda: designer.summary)
    assert (trials.error_label.isVisible(), designer.status.text()) == (
        False,
        "✓ 100 trials, about 7 min",
    )
    click_button(designer, "Save")
    assert designer.draft.path.read_text() == STUDY.replace("3 ", "100 ") + "    answer: degree\n"


def test_issue_list_links_to_unknown_key(open_designer, wait_until):
    designer = open_designer(STUDY + "    reference: nowhere\n    gapp: 1\n")
    click_button(designer, "Step 2, Gapp")
    click_button(designer, "Remove this key")
    wait_until(lambda: designer.summary)
    assert "no 'nowhere'" in get_field(designer, "reference").error_label.text()
    assert "gapp" not in designer.draft.text


def test_designer_adds_edits_moves_removes_and_restores_steps(open_designer, wait_until):
    designer = open_designer()
    click_button(designer, "+ Add a step")
    next(t for t in designer.findChildren(Tile) if t.accessibleName() == "Questionnaire").click()
    name, wording, *_ = get_field(designer, "questions").editor.editors[0].findChildren(QLineEdit)
    replace_text(name, "age")
    replace_text(wording, "Age: in years?")
    designer.editor.steps.model().moveRow(QModelIndex(), 0, QModelIndex(), 3)
    wait_until(
        lambda: designer.draft.get_value("steps", 2, "kind") == "instructions" and designer.summary
    )
    study = designer.summary.validated_study.study
    assert [step.kind for step in study.steps] == ["compare", "questionnaire", "instructions"]
    assert study.steps[1].questions[0].wording == "Age: in years?"
    before = designer.draft.text
    assert before.endswith("  # say hello\n  - kind: instructions\n    text: Hello\n")
    click_button(designer, "Remove")
    assert "Hello" not in designer.draft.text
    click_button(designer, "Undo")
    assert designer.draft.text == before


def test_processor_range_editor_starts_from_default(open_designer):
    designer = open_designer(STUDY + "  - kind: tune\n    processor: gain\n")
    designer.editor.open_page(2)
    editor = get_field(designer, "processor").editor
    editor.focusProxy().menu.setCurrentText("Noise")
    lines = {line.accessibleName(): line for line in editor.findChildren(QLineEdit)}
    replace_text(lines["Noise dB, high"], "-20")
    click_button(designer, "Save")
    assert designer.draft.path.read_text().endswith(
        "processor:\n      kind: noise\n      noise_db: [-70, -20]\n"
    )


def test_invalid_yaml_opens_in_text_editor_until_fixed(open_designer, wait_until):
    designer = open_designer(STUDY.replace("Hello", "a: b"))
    designer.editor.open_page("study")
    assert "Line 7" in get_visible_text(designer)
    designer.editor.page.text.setPlainText(STUDY)
    wait_until(lambda: designer.summary and designer.summary.validated_study)
    assert designer.editor.steps.count() == 2


@pytest.mark.parametrize("invalid_value", ["[[a], {b: c}]", "{a: [b]}", "word"])
def test_values_of_wrong_type_show_errors(open_designer, invalid_value):
    keys = ("questions", "stimuli", "processor", "model", "labels", "anchors", "loop", "shuffle")
    values = ", ".join(f"{key}: {invalid_value}" for key in keys)
    steps = "".join(f"- {{kind: {k}, {values}}}\n" for k in ("tune", "mushra", "questionnaire"))
    designer = open_designer(
        f"title: {invalid_value}\nrouting: {invalid_value}\nsteps:\n{steps}- {invalid_value}\n"
    )
    for index in range(4):
        designer.editor.open_page(index)
        assert "error" in designer.editor.steps.item(index).text()
    assert not designer.draft.is_modified


def test_designer_edits_empty_file(open_designer):
    designer = open_designer("")
    replace_text(get_field(designer, "title").editor.line_edit, "New")
    designer.editor.add_step("level")
    designer.editor.remove_step()
    designer.editor.add_step("rest")
    assert designer.draft.text == "title: New\nsteps:\n  - kind: rest\n"


def test_dropped_grid_is_detected_measured_and_played(open_designer, wait_until, tmp_path, card):
    for name in ("jazz_orig", "jazz_aac", "pop_orig", "pop_aac"):
        write_tone(tmp_path / "mine" / f"{name}.wav", 1000, seconds=2, rate=44_100)
    designer = open_designer(STUDY.replace("compare\n    trials: 3", "abx"))
    drop_path(designer, tmp_path / "mine")
    wait_until(lambda: "already has audio" in get_visible_text(designer))
    click_button(designer, "Replace it")
    wait_until(lambda: designer.summary and designer.summary.validated_study)
    assert designer.draft.get_value("stimuli") == "../mine/{programme}_{condition}"
    table = designer.editor.page.table
    cells = [table.model().index(0, column).data() for column in range(2, 8)]
    assert cells == ["jazz", "aac", "2.0 s", "44.1 kHz", "1", "−23.0 LUFS"]
    start_frame = card.frames()
    table.clicked.emit(table.model().index(0, 0))
    wait_until(lambda: np.abs(card.read_recording(since=start_frame)).max(initial=0) > 0.03)
    designer.editor.open_page("study")


def test_unused_grid_is_offered_and_its_conditions_can_be_unticked(
    open_designer, wait_until, tmp_path
):
    for name in ("jazz/ref", "jazz/aac", "jazz/mp3", "pop/ref", "pop/aac", "pop/mp3"):
        write_tone(tmp_path / "study" / "codecs" / f"{name}.wav")
    designer = open_designer(STUDY.replace("audio", "codecs"))
    click_button(designer, "Use the grid")
    wait_until(lambda: designer.summary)
    model = designer.editor.page.grid.model()
    assert (model.conditions, model.programmes) == (["aac", "mp3", "ref"], ["jazz", "pop"])
    model.setData(model.index(1, 0), Qt.CheckState.Unchecked, Qt.ItemDataRole.CheckStateRole)
    wait_until(lambda: designer.summary)
    stimuli = designer.summary.validated_study.step_resources[1].stimuli
    assert {stimulus.name for stimulus in stimuli} == {"aac", "ref"}
    assert "2 of 3 conditions × 2 programmes" in get_visible_text(designer)


def test_form_shows_only_applicable_fields(open_designer):
    designer = open_designer(STUDY + "    gap: 2\n")
    designer.editor.open_page(1)
    keys = ("ties", "gap", "groups", "programmes_per_subject")
    assert [get_field(designer, key).isHidden() for key in keys] == [False, False, True, True]
    get_field(designer, "answer").editor.menu.setCurrentText("Degree")
    assert get_field(designer, "ties").isHidden()


def test_step_offers_the_groups_of_the_study(open_designer):
    designer = open_designer("groups: [Normal hearing, HI]\n" + STUDY)
    designer.editor.open_page(1)
    boxes = get_field(designer, "groups").findChildren(QCheckBox)
    assert [box.text() for box in boxes] == ["Normal hearing", "HI"]
    boxes[1].click()
    click_button(designer, "Save")
    assert load_study(designer.draft.path).steps[1].groups == ["HI"]


def test_enter_in_the_last_row_of_a_list_adds_a_row(open_designer):
    designer = open_designer()
    groups = get_field(designer, "groups").editor
    groups.add_button.click()
    for index, name in enumerate(("Young", "Old")):
        QTest.keyClicks(groups.editors[index].line_edit, name)
        QTest.keyClick(groups.editors[index].line_edit, Qt.Key.Key_Return)
    click_button(designer, "Save")
    assert load_study(designer.draft.path).groups == ["Young", "Old"]


def test_audio_dropped_on_step_extends_step_stimuli(open_designer, tmp_path):
    designer = open_designer(STUDY + "    stimuli: audio/a.wav\n")
    designer.editor.open_page(1)
    drop_path(designer, tmp_path / "study" / "audio" / "b.wav")
    click_button(designer, "Add to it")
    assert designer.draft.text == STUDY + "    stimuli: [audio/a.wav, audio/b.wav]\n"


def test_preview_of_unsaved_step_creates_no_real_session(open_designer, wait_until, tmp_path, card):
    designer = open_designer()
    designer.editor.open_page(1)
    replace_text(get_field(designer, "questions").editor.editors[0].line_edit, "Which is warmer?")
    wait_until(lambda: designer.summary)
    click_button(designer, "Preview…")
    wait_until(designer.preview.buttons[0].isEnabled)
    click_button(designer, "Step 2 only")
    booth = designer.preview.controller.booth
    wait_until(lambda: booth.accepts_input)
    assert "Which is warmer?" in get_visible_text(booth)
    booth.close()
    assert designer.preview_button.isEnabled()
    assert {entry.mode for entry in scan_sessions(tmp_path / "sessions")} <= {"preview"}
    assert designer.draft.path.read_text() == STUDY


def test_custom_code_runs_only_after_approval(open_designer, wait_until, tmp_path):
    ran = tmp_path / "ran"
    (tmp_path / "study").mkdir()
    code = (
        f"open({str(ran)!r}, 'w').close()\ndef process(samples, rate, g): return samples**3 * g\n"
    )
    (tmp_path / "study" / "own.py").write_text(code)
    step = "  - kind: tune\n    processor: {kind: python, file: own.py, ranges: {g: [0.5, 1]}}\n"
    designer = open_designer(STUDY + step)
    click_button(designer, "Review the code…")
    assert not ran.exists()
    click_button(designer, "Allow it")
    wait_until(lambda: designer.summary)
    assert (ran.exists(), designer.summary.issues) == (True, [])


def test_close_prompts_to_save_and_warns_of_existing_sessions(open_designer, tmp_path):
    designer = open_designer()
    run_session(validate_study(designer.draft.path), tmp_path / "sessions")
    replace_text(get_field(designer, "level").editor.line_edit, "-30")
    assert not designer.close()
    click_button(designer.findChild(dialogs.Dialog), "Save")
    assert "already has 1 session" in get_visible_text(designer)
    assert designer.draft.path.read_text() == STUDY
    click_button(designer, "Save anyway")
    assert (designer.isVisible(), load_study(designer.draft.path).level) == (False, -30)


@pytest.mark.parametrize(
    ("choice", "expected"),
    [("Same meaning", ["mood"]), ("Keep them apart", ["mood (1)", "mood (2)"])],
)
def test_saving_a_reworded_question_asks_whether_to_pool_it(
    open_designer, tmp_path, choice, expected
):
    designer, sessions = (
        open_designer(STUDY + "    questions: {mood: Hapier}\n"),
        tmp_path / "sessions",
    )
    run_session(validate_study(designer.draft.path), sessions)
    designer.editor.open_page(1)
    replace_text(get_field(designer, "questions").editor.editors[0].line_edit, "Happier")
    click_button(designer, "Save")
    assert 'Before: "Hapier"\nNow: "Happier"' in get_visible_text(designer)
    click_button(designer, choice)
    run_session(validate_study(designer.draft.path), sessions, "S02")
    assert [question.name for question in read_source(sessions).questions] == expected


@pytest.mark.parametrize(("answer_count", "expected"), [(9, "Hi"), (0, "Hello")])
def test_text_page_is_saved_without_asking_unless_a_session_is_unfinished(
    open_designer, tmp_path, answer_count, expected
):
    designer = open_designer()
    run_session(validate_study(designer.draft.path), tmp_path / "sessions", count=answer_count)
    designer.editor.open_page(0)
    get_field(designer, "text").editor.text.setPlainText("Hi")
    click_button(designer, "Save")
    assert load_study(designer.draft.path).steps[0].text == expected


def test_external_change_reloads_only_unmodified_draft(open_designer):
    designer = open_designer()
    designer.draft.path.write_text(STUDY.replace("Tones", "Theirs"))
    designer.save_controller.check_file_changed()
    title = get_field(designer, "title").editor.line_edit
    assert title.text() == "Theirs"
    replace_text(title, "Mine")
    designer.draft.path.write_text(STUDY.replace("Tones", "Theirs again"))
    designer.save_controller.check_file_changed()
    assert designer.draft.get_value("title") == "Mine"
    click_button(designer, "Load that version")
    assert designer.draft.get_value("title") == "Theirs again"
    click_button(designer, "Undo")
    assert designer.draft.get_value("title") == "Mine"


def test_home_window_imports_webmushra_configuration(tmp_path, wait_until, monkeypatch):
    config = tmp_path / "pilot.yaml"
    config.write_text("pages:\n  - type: generic\n    content: Note: <b>hi</b>\n    colour: red\n")
    monkeypatch.setattr(dialogs, "choose_file", lambda *args: args[-1](config))
    monkeypatch.setattr(dialogs, "choose_directory", lambda *args: args[-1](tmp_path))
    home = HomeWindow(tmp_path / "sessions")
    home.show()
    wait_until(lambda: home.overview)
    next(t for t in home.findChildren(Tile) if "webMUSHRA" in t.accessibleName()).click()
    wait_until(lambda: home.designer)
    assert home.designer.draft.get_value("steps", 0, "text") == "Note: **hi**"
    assert "‘colour’ is not carried over" in get_visible_text(home.designer)
    home.designer.close()
    home.study_window.close()
    assert home.isVisible()


def test_slow_validation_shows_progress_and_can_be_cancelled(
    open_designer, wait_until, monkeypatch
):
    designer, ended = open_designer(), []

    def run_until_cancelled(document, progress):
        try:
            while True:
                progress(3, 10)
                time.sleep(0.01)
        finally:
            ended.append(True)

    with monkeypatch.context() as patch:
        patch.setattr(window, "summarize_draft", run_until_cancelled)
        replace_text(get_field(designer, "title").editor.line_edit, "Slow")
        wait_until(lambda: designer.progress.isVisible() and designer.progress.bar.value() == 3)
    click_button(designer, "Stop")
    wait_until(lambda: ended)
    assert (designer.status.text(), designer.run_button.isEnabled()) == ("Not checked", False)
    click_button(designer, "Check again")
    wait_until(designer.run_button.isEnabled)
    assert not designer.progress.isVisible()
