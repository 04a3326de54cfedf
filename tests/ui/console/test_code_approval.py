from earmark.ui.console.code_approval import CodeApprovalDialog
from earmark.ui.console.window import ConsoleWindow
from tests.studies import write_study


def test_console_shows_code_and_loads_study_after_approval(qtbot, tmp_path):
    text = """
        title: Code
        stimuli: audio
        steps:
          - {kind: tune, processor: {kind: python, file: mine.py, ranges: {x: [1, 2]}}}
    """
    source = "def process(samples, rate, x):  # <b>\n    return samples**3 * x\n"
    (tmp_path / "mine.py").write_text(source)
    console = ConsoleWindow(tmp_path / "sessions")
    console.open_study(write_study(tmp_path, text, "a"))
    qtbot.waitUntil(lambda: console.findChild(CodeApprovalDialog) is not None, timeout=30_000)
    dialog = console.findChild(CodeApprovalDialog)
    assert (dialog.text.toPlainText(), console.setup_page.validated_study) == (source, None)
    dialog.allow_button.click()
    qtbot.waitUntil(lambda: console.setup_page.validated_study is not None, timeout=30_000)
