import pytest

from earmark.sound.files import Audio, read
from earmark.sound.player import Player, find_device
from earmark.study.shipped_cache import list_demo_files
from tests.virtual_card import SAFE_LATENCY, VirtualCard


@pytest.fixture(scope="session")
def music():
    """Three seconds of stereo at 48 kHz."""
    audio = read(list_demo_files()[2], 48_000, start=2, seconds=3)
    return Audio(audio.samples / 2, audio.rate)


@pytest.fixture(scope="module")
def card():
    with VirtualCard() as card:
        yield card


@pytest.fixture(scope="module")
def player(card):
    with Player(find_device(card.device), rate=48_000, channels=2, latency=SAFE_LATENCY) as player:
        yield player
