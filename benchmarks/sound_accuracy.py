"""Loudness of 200 random settings and the corners, from the virtual card. It takes 5 minutes."""

import numpy as np

from earmark.sound.files import Audio, read
from earmark.sound.player import Player, find_device
from earmark.sound.processors.compressor import Compressor
from earmark.sound.processors.equaliser import Equaliser
from earmark.study.shipped_cache import list_demo_files
from tests.sound.meters import (
    make_renderer,
    measure_a_weighted_level,
    measure_reference_loudness,
    sample_settings,
)
from tests.sound.signals import FADE, RATE, record_output
from tests.virtual_card import SAFE_LATENCY, VirtualCard

BATCH_SIZE = 4  # stereo settings recorded in parallel on eight channels


def record_batch(card, player, sounds):
    samples = np.pad(np.hstack(sounds), ((FADE, FADE), (0, 0)), constant_values=1e-12)
    clip = player.clip(Audio(samples, RATE), routing=range(1, player.channels + 1))
    recording = record_output(card, player, lambda: player.play(clip, tag=1))
    return np.hsplit(recording[FADE:-FADE, : samples.shape[1]], len(sounds))


def main():
    excerpt = read(list_demo_files()[7], RATE, start=4, seconds=0.8)
    print("processor   matched by  settings  largest error, dB")
    with (
        VirtualCard(channels=2 * BATCH_SIZE) as card,
        Player(find_device("booth"), rate=RATE, channels=8, latency=SAFE_LATENCY) as player,
    ):
        for processor in (Equaliser(), Compressor()):
            for weighting, meter in [
                ("a", measure_a_weighted_level),
                ("bs1770", measure_reference_loudness),
            ]:
                renderer = make_renderer(processor, excerpt, -20, weighting=weighting)
                settings = [None, *sample_settings(processor, 200)]
                sounds = [
                    renderer.render_setting(setting).apply_gain().samples for setting in settings
                ]
                recordings = [
                    samples
                    for start in range(0, len(sounds), BATCH_SIZE)
                    for samples in record_batch(card, player, sounds[start : start + BATCH_SIZE])
                ]
                error = np.abs(
                    [meter(samples) - meter(recordings[0]) for samples in recordings]
                ).max()
                print(
                    f"{processor.kind:11} {weighting:11} {len(settings) - 1:8} {error:18.3f}",
                    flush=True,
                )


if __name__ == "__main__":
    main()
