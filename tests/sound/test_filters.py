import numpy as np
import pytest
from scipy.signal import butter, sosfilt

from earmark.sound.files import Audio
from earmark.sound.filters import SosFilter
from earmark.sound.loudness import build_k_weighting

FILTERS = {
    "K-weighting": build_k_weighting(192_000),
    "poles crowded at 0 Hz": butter(8, 20, fs=192_000, output="sos"),
    "narrow": butter(5, [99, 101], "bandstop", fs=48_000, output="sos"),
    "near half the rate": butter(8, 23_900, fs=48_000, output="sos"),
}


@pytest.mark.parametrize("frames", [1, 63, 2**18, 600_001])
@pytest.mark.parametrize("name", FILTERS)
def test_block_filter_matches_sosfilt(name, frames):
    samples = np.random.default_rng(0).uniform(-0.5, 1, (frames, 2)).astype(np.float32)
    filtered = SosFilter(FILTERS[name]).filter_audio(Audio(samples, 48_000)).samples
    expected = sosfilt(FILTERS[name], samples.astype(float), axis=0)
    np.testing.assert_allclose(filtered, expected, rtol=0, atol=1e-6)
