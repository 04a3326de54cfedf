import pytest
from PySide6.QtTest import QTest

from earmark.session.trial import PlaybackOptions
from earmark.study.steps.questionnaire import Question
from earmark.ui.booth.legend import KeyLegend

TEXT = {"html": "<p>Some words.</p>" * 80, "pictures": {}}


def present_question(driver, **question):
    question = Question(name="q", wording="Well?", **question)
    driver.present_page("questionnaire", wording="Well?", options={"question": question})


def test_consent_requires_selection_and_scrolls_by_key(driver):
    driver.present_page("consent", options=TEXT)
    driver.press_keys("Return", "Down", "Space", "Return")
    assert driver.responses == []
    assert driver.view.text_view.verticalScrollBar().value() > 0
    driver.press_keys("Right", "Return")
    assert driver.responses == [False]


@pytest.mark.parametrize(
    ("typed_text", "values"),
    [
        ("42", [42]),
        (" 20,5", [20.5]),
        ("17", []),
        ("old", []),
        ("nan", []),
        ("18.000", []),
        ("", []),
    ],
)
def test_number_question_accepts_only_unambiguous_values_in_range(driver, typed_text, values):
    present_question(driver, answer="number", low=18)
    QTest.keyClicks(driver.booth.focusWidget(), typed_text)
    driver.press_keys("Return")
    assert driver.responses == values


def test_text_question_receives_playback_keys(driver):
    present_question(driver)
    QTest.keyClicks(driver.booth.focusWidget(), "1 r <b>")
    driver.press_keys("Return")
    assert driver.responses == ["1 r <b>"]


@pytest.mark.parametrize(
    ("question", "keys", "value"),
    [
        ({"answer": "choice", "options": ["x", "y", "z"]}, ["Up", "Down"], "y"),
        ({"answer": "scale", "low": 0, "high": 10}, ["Right", "Left"], 9),
        ({"required": False}, [], None),
    ],
)
def test_questionnaire_accepts_keyboard_selection_and_empty_optional_answer(
    driver, question, keys, value
):
    present_question(driver, **question)
    driver.press_keys(*keys, "Return")
    assert driver.responses == [value]


def test_level_starts_at_mid_range_and_follows_slider(driver):
    driver.present_page(
        "level", 1, options={"range_db": 30}, playback=PlaybackOptions(listen_at_least=1, loop=True)
    )
    assert driver.player.volume_db == -15
    driver.listen_to("1")
    driver.press_keys("Return", "Right", "Right", "Return")
    assert driver.responses == [-13] == [driver.player.volume_db]


def test_rest_blocks_confirm_until_countdown_ends(driver, qtbot):
    driver.present_page("rest", options={"seconds": 0.3})
    driver.press_keys("Return")
    assert driver.responses == []
    qtbot.waitUntil(driver.booth.page_widget.confirm_button.isEnabled)
    driver.press_keys("Return")
    assert driver.responses == [None]


@pytest.mark.parametrize("paragraphs", [1, 3])
def test_short_instructions_are_centred_without_scrolling(driver, qtbot, paragraphs):
    html = f"<p>{'Some words. ' * 15}</p>" * paragraphs
    driver.present_page("instructions", options={"html": html, "pictures": {}})
    text_view = driver.view.text_view
    qtbot.waitUntil(lambda: 0 <= text_view.height() - text_view.document().size().height() < 1)
    assert text_view.verticalScrollBar().maximum() == 0
    assert 200 < text_view.mapTo(driver.booth, text_view.rect().center()).y() < 450


@pytest.mark.parametrize(("count", "words"), [(2, 25), (12, 12)])
def test_long_options_fit_their_buttons(driver, qtbot, count, words):
    options = [f"{'word ' * words}{index}" for index in range(count)]
    present_question(driver, answer="choice", options=options)
    buttons = driver.view.input.buttons

    def is_text_within_button(button):
        text_size = button.fontMetrics().size(0, button.text())
        return text_size.width() <= button.width() and text_size.height() <= button.height()

    qtbot.waitUntil(lambda: all(map(is_text_within_button, buttons)))
    assert [" ".join(button.text().split()) for button in buttons] == options


def test_key_legend_wraps_to_two_lines_when_narrow(qapp):
    legend = KeyLegend([("PgUp PgDn", "bewerten")] * 6)
    assert legend.heightForWidth(300) == pytest.approx(2 * legend.heightForWidth(3000), abs=1)
