import gc

import pytest
from PySide6.QtCore import QEvent
from shiboken6 import createdByPython

from earmark.sound.player import list_devices
from earmark.ui import theme
from tests.ui.fakes import BoothDriver
from tests.virtual_card import VirtualCard


@pytest.fixture(scope="session")
def _apply_theme(qapp):
    theme.apply_system_theme(qapp)


@pytest.fixture(autouse=True)
def _delete_windows(qapp, _apply_theme):
    """Delete the windows after each test. As in the application, gc runs on the GUI thread only."""
    gc.disable()
    yield
    for window in qapp.topLevelWidgets():
        if createdByPython(window) and window.parent() is None:  # Qt owns the others
            window.close()
            window.deleteLater()
    qapp.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    gc.collect(0)  # generation 0 holds all of the test's objects, because gc was disabled
    gc.enable()


@pytest.fixture
def driver(qtbot):
    return BoothDriver()


@pytest.fixture(scope="module")
def card():
    with VirtualCard() as card:
        list_devices(refresh=True)
        yield card


@pytest.fixture
def wait_until(qtbot):
    return lambda condition: qtbot.waitUntil(lambda: bool(condition()), timeout=60_000)
