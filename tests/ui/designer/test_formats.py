from earmark.ui.designer.formats import FormatDialog
from tests.ui.designer.test_window import open_designer  # noqa: F401

STUDY = """
    title: Tones
    stimuli: audio
    features: none
    steps:
      - {kind: compare, ties: true, practice: 2, questions: {a: One, b: Two}}
"""


def test_recommended_format_can_be_applied(open_designer, wait_until):  # noqa: F811
    designer = open_designer(STUDY)
    designer.editor.open_page(0)
    notice = designer.editor.format_notice
    assert notice.label.text().startswith("Recommended format")
    notice.button.click()
    designer.findChild(FormatDialog).use_buttons[0].click()
    wait_until(lambda: designer.summary)
    (step,) = designer.summary.validated_study.study.steps
    assert (step.ask, step.practice, list(step.questions)) == ("together", 2, ["a", "b"])
    assert notice.label.text() == "This is the fastest format for these stimuli."
