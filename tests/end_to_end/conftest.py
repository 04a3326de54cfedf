import pytest

from tests.end_to_end.desktop import Screen
from tests.virtual_card import VirtualCard


@pytest.fixture
def screen():
    with Screen() as screen:
        yield screen


@pytest.fixture
def card():
    with VirtualCard() as card:
        yield card
