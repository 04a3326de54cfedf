from dataclasses import replace

import numpy as np
import pytest

from earmark.session import playback
from earmark.session.playback import ClipCache
from earmark.session.trial import Sound
from earmark.sound.files import Audio
from earmark.sound.player import Clip


class FakePlayer:
    """Records the name of each loaded sound. Each clip is 400 bytes."""

    rate = 100

    def __init__(self):
        self.loaded = []

    def make_sound(self, name):
        def load_audio(rate):
            self.loaded.append(name)
            return Audio(np.zeros((rate, 1), np.float32), rate)

        return Sound(key=name, load=load_audio)

    def clip(self, audio, gain_db, routing):
        return Clip(frames=audio.frame_count, rate=self.rate, channels=1, envelope=())


@pytest.fixture
def cache(monkeypatch):
    monkeypatch.setattr(playback, "BUDGET_BYTES", 6 * 400)
    return ClipCache(FakePlayer(), None)


def test_preload_clips_loads_next_page_and_retains_current_page(cache):
    player, pages = cache.player, ["abc", "def", "ghi", "jkl"]
    for number, page in enumerate(pages):
        load_count = len(player.loaded)
        clips = [cache.get_clip(player.make_sound(name)) for name in page + page[0]]
        assert number == 0 or len(player.loaded) == load_count
        list(cache.preload_clips(map(player.make_sound, "".join(pages[number:])), clips))
        assert player.loaded == list("".join(pages[: number + 2]))


def test_page_over_budget_loads_each_sound_once(cache):
    clips = [cache.get_clip(cache.player.make_sound(name)) for name in "abcdefgha"]
    assert clips[0] is clips[-1]
    assert cache.player.loaded == list("abcdefgh")


def test_least_recently_used_unreferenced_clip_is_evicted(cache):
    for name in "abcdefga":
        cache.get_clip(cache.player.make_sound(name))
    assert cache.player.loaded == list("abcdefga")


def test_skip_cache_clip_is_retained_only_while_pages_use_it(cache):
    for page in ("ab", "bc", "cb", "ab"):
        cache.get_page_clips(
            [replace(cache.player.make_sound(name), skip_cache=True) for name in page]
        )
    assert sorted(cache.player.loaded) == list("aabc")
