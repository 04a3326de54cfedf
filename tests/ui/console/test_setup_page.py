from PySide6.QtWidgets import QRadioButton

from earmark.sound.player import list_devices
from earmark.ui.console.setup_page import SetupPage
from tests.studies import MINIMAL_STUDY, make_study, run_session


def test_group_is_required_once_and_must_not_contradict_an_earlier_visit(
    card, tmp_path, wait_until
):
    study = make_study(tmp_path, MINIMAL_STUDY + "    groups: [Young, Old]\n")
    run_session(study, tmp_path / "s", "S01", count=1, group="old")
    page, requests = SetupPage(tmp_path / "s", list_devices()[0]), []
    page.requested.connect(requests.append)
    page.show_study(study, "S02")
    wait_until(lambda: page.error_label.text() == "Choose the subject's group.")
    page.group.select_group("Young")
    page.subject.setText("S01")
    page.start_session()
    wait_until(lambda: "S01 is in the group Old" in page.error_label.text())
    page.subject.setText("S02")
    page.start_session()
    wait_until(lambda: requests)
    assert (requests[0].subject, requests[0].group) == ("S02", "Young")
    page.suggest_subject()
    wait_until(page.subject.text)
    labels = [button.text() for button in page.findChildren(QRadioButton)]
    assert labels == ["Young (0 so far)", "Old (1 so far)"]
