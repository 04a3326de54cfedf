"""Headphone equalisation: one impulse response for each ear, applied to all that is played."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np

from earmark.errors import EarmarkError
from earmark.sound.checksums import compute_checksum
from earmark.sound.convolution import ImpulseResponse, read_impulse_response
from earmark.sound.decibels import convert_to_db
from earmark.sound.equalizer_apo import read_apo_response
from earmark.sound.files import AUDIO_SUFFIXES, Audio, Samples
from earmark.sound.routing import Routing, list_ears
from earmark.sound.signals import make_calibration_noise

MIN_GAIN_DB, MAX_GAIN_DB = -60.0, 40.0  # of the highest point of the frequency response
_TAIL_ENERGY_RATIO = 1e-7  # a clip omits the part of its tail that is 70 dB down
_MIN_DECAY_TEST_SIZE = 1024


@dataclass(frozen=True, eq=False)
class HeadphoneFilter:
    """`response` has one channel for each ear that the routing reaches."""

    response: ImpulseResponse
    checksums: tuple[str, ...]

    def resample_response(self, rate: int) -> HeadphoneFilter:
        return HeadphoneFilter(self.response.resample_taps(rate), self.checksums)

    def filter_audio(self, audio: Audio) -> Audio:
        """Return `audio` at the ears, with a tail whose length depends on the filter alone."""
        samples = self.response.convolve_samples(audio.samples)
        return Audio(samples[: audio.frame_count + self._tail_size], audio.rate)

    def filter_loop(self, audio: Audio) -> Audio:
        """Return the steady-state output for `audio` repeated: a circular convolution."""
        size = len(self.response.taps)
        extended = np.pad(audio.samples, ((size, size), (0, 0)), mode="wrap")
        samples = self.response.convolve_samples(extended)
        return Audio(samples[size : size + audio.frame_count], audio.rate)

    @cached_property
    def calibration_gains_db(self) -> tuple[float, ...]:
        """The gain for the calibration noise, at each ear."""
        noise = make_calibration_noise(self.response.rate)
        ratios = self.filter_loop(noise).samples.std(axis=0, dtype=float) / noise.samples.std()
        return tuple(round(convert_to_db(max(ratio, 1e-6)), 3) for ratio in ratios.tolist())

    @cached_property
    def _tail_size(self) -> int:
        energies = np.square(self.response.taps, dtype=float)[::-1].cumsum(axis=0)
        significant_count = (energies > _TAIL_ENERGY_RATIO * energies[-1]).any(axis=1).sum()
        return max(int(significant_count) - self.response.lead_size - 1, 0)


def load_headphone_filter(
    paths: tuple[Path | None, Path | None], rate: int, routing: Routing = None
) -> HeadphoneFilter:
    """Load the (left, right) files at `rate`. An ear without a file is not filtered."""
    responses, checksums = [], []
    for ear in list_ears(routing):
        response = ImpulseResponse(np.ones((1, 1), np.float32), rate)
        if path := paths[ear]:
            checksums.append(compute_checksum(path))
            response = _load_response(path, checksums[-1], rate)
        responses.append((response.taps[:, min(ear, response.channel_count - 1)], response))
    lead_size = max(response.lead_size for _, response in responses)
    aligned = [np.pad(taps, (lead_size - response.lead_size, 0)) for taps, response in responses]
    size = max(map(len, aligned))
    stacked = np.column_stack([np.pad(taps, (0, size - len(taps))) for taps in aligned])
    return HeadphoneFilter(ImpulseResponse(stacked, rate, lead_size), tuple(checksums))


@lru_cache(maxsize=4)
def _load_response(path: Path, checksum: str, rate: int) -> ImpulseResponse:
    if path.suffix.lower() in AUDIO_SUFFIXES:
        response = read_impulse_response(path)
        _validate_impulse_response(path, response.taps)
    else:
        with np.errstate(all="ignore"):  # an overflow fails the test of the gain
            response = read_apo_response(path, rate)
    with np.errstate(all="ignore"):
        spectra = np.fft.rfft(response.taps.astype(float), 2 * len(response.taps), axis=0)
        gains_db = 20 * np.log10(np.abs(spectra).max(axis=0))
    for gain_db in gains_db.tolist():
        if not MIN_GAIN_DB <= gain_db <= MAX_GAIN_DB:
            raise EarmarkError(
                f"{path}: the filter's highest gain is {gain_db:+.0f} dB in one channel. Scale it "
                f"to between {MIN_GAIN_DB:g} and {MAX_GAIN_DB:+g} dB."
            )
    return response.resample_taps(rate)


def _validate_impulse_response(path: Path, taps: Samples) -> None:
    if taps.shape[1] > 2:
        raise EarmarkError(
            f"{path}: it has {taps.shape[1]} channels. A headphone filter has one for both ears, "
            "or one for each."
        )
    # The median ignores an isolated last tap, as in a pure delay.
    final_levels = np.median(np.abs(taps[-1 - len(taps) // 10 :]), axis=0)
    rms_levels = np.sqrt(np.square(taps, dtype=float).mean(axis=0))
    if len(taps) >= _MIN_DECAY_TEST_SIZE and (final_levels > 0.3 * rms_levels).any():
        raise EarmarkError(
            f"{path}: it does not decay, so it is an unstable filter or not an impulse response. "
            "Export the filter again."
        )
