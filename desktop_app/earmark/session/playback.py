"""Audio output of a session: device setup, and a cache of clips within a memory budget."""

import platform
from collections import OrderedDict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from weakref import WeakValueDictionary

from earmark.errors import EarmarkError
from earmark.session.calibration import (
    check_ceiling,
    check_resampling,
    compute_ear_gains_db,
    compute_study_levels,
)
from earmark.session.calibration_store import load_calibration
from earmark.session.steps.logic import verify_checksum
from earmark.session.trial import Sound
from earmark.sound.background import read_background_loop
from earmark.sound.decibels import convert_from_db, convert_to_db
from earmark.sound.files import Audio, compute_sample_peak
from earmark.sound.output_stage import OutputStage
from earmark.sound.player import Clip, Device, Player
from earmark.sound.player.clip import validate_peak
from earmark.sound.rendering import AUDIBLE_SHORTFALL_DB, CEILING_MARGIN_DB
from earmark.sound.routing import Routing
from earmark.study.stimuli.resources import BackgroundPlan
from earmark.study.validation.validated_study import ValidatedStudy

BUDGET_BYTES = 180 * 2**20  # two MUSHRA pages of 12 signals of 20 s, in stereo at 48 kHz


class ClipCache:
    """Evicts the least recently used clip. An evicted clip stays available while referenced."""

    def __init__(self, player: Player, routing: Routing, stage: OutputStage | None = None) -> None:
        self.player = player
        self.background_peak = 0.0  # the part of the ceiling that the background occupies
        self.warnings: list[str] = []  # for the owner to log and remove
        self._routing, self._stage = routing, stage or OutputStage()
        self._cached: OrderedDict[Hashable, Clip] = OrderedDict()
        # A page over the budget must not load a signal twice: the delay would identify it.
        self._referenced: WeakValueDictionary[Hashable, Clip] = WeakValueDictionary()
        self._page: tuple[Clip, ...] = ()  # kept referenced, since the next page may share clips
        self._bytes = 0
        # Reuse the threads: the C allocator retains freed memory for each thread.
        self._executor = ThreadPoolExecutor(2)

    def get_clip(self, sound: Sound) -> Clip:
        key = _get_cache_key(sound)
        clip = self._referenced[key] = self._referenced.get(key) or self._load_clip(sound)
        if not sound.skip_cache:
            self._store_clip(key, clip)
        return clip

    def get_page_clips(self, sounds: Sequence[Sound]) -> tuple[Clip, ...]:
        """Return a page's clips. Missing ones load on two threads, since the subject is waiting."""
        self._page = tuple(
            filter(None, (self._referenced.get(_get_cache_key(sound)) for sound in sounds))
        )
        missing = {
            _get_cache_key(sound): sound
            for sound in sounds
            if _get_cache_key(sound) not in self._referenced
        }
        loaded = dict(
            zip(missing, self._executor.map(self._load_clip, missing.values()), strict=True)
        )
        self._referenced.update(loaded)
        self._page = tuple(map(self.get_clip, sounds))
        return self._page

    def preload_clips(self, sounds: Iterable[Sound], in_use: Iterable[Clip]) -> Iterator[None]:
        """Load as many of `sounds` as fit the budget with `in_use`, yielding after each one."""
        retained = set(in_use)
        total_bytes = sum(clip.nbytes for clip in retained)
        for sound in sounds:
            if (clip := self.get_clip(sound)) not in retained:
                retained.add(clip)
                total_bytes += clip.nbytes
            if total_bytes + clip.nbytes > BUDGET_BYTES:
                return
            yield

    def _load_clip(self, sound: Sound) -> Clip:
        audio = self._stage.process_audio(sound.load(self.player.rate))
        gain_db = sound.gain_db
        # Only the corners of a processor's ranges are measured in advance.
        if sound.skip_cache and (self.background_peak or self._stage != OutputStage()):
            gain_db -= self._compute_excess_db(audio, gain_db)
        return self.player.clip(audio, gain_db, self._routing)

    def _compute_excess_db(self, audio: Audio, gain_db: float) -> float:
        """Return the attenuation that keeps `audio` and the background below the ceiling."""
        limit = convert_from_db(self.player.ceiling_dbfs - CEILING_MARGIN_DB) - self.background_peak
        excess_db = convert_to_db(compute_sample_peak(audio.samples) / limit) + gain_db
        if excess_db > AUDIBLE_SHORTFALL_DB:
            self.warnings.append(
                f"A setting is played {excess_db:.1f} dB below the others, for its high peak at "
                "the end of the chain. A lower level avoids this."
            )
        return max(excess_db, 0.0)

    def _store_clip(self, key: Hashable, clip: Clip) -> None:
        if key not in self._cached:
            self._cached[key] = clip
            self._bytes += clip.nbytes
        self._cached.move_to_end(key)
        while self._bytes > BUDGET_BYTES and len(self._cached) > 1:
            self._bytes -= self._cached.popitem(last=False)[1].nbytes


class AudioOutput:
    """An output device opened for a study, with its calibration and its clip cache.

    Raise `EarmarkError` if the study would exceed the calibrated ceiling, clip, or lack the
    calibration that its `level_db_spl` needs.
    """

    def __init__(self, validated_study: ValidatedStudy, device: Device) -> None:
        self._validated_study, self._device = validated_study, device
        self.calibration = calibration = load_calibration(device)
        ear_gains_db = compute_ear_gains_db(validated_study, calibration)
        if calibration:
            check_ceiling(validated_study, calibration)
        self.player = Player(
            device,
            rate=validated_study.rate,
            channels=validated_study.channels,
            ceiling_dbfs=calibration.ceiling_dbfs if calibration else 0.0,
        )
        try:
            check_resampling(validated_study, device.label, self.player.rate, calibration)
        except EarmarkError:
            self.player.close()
            raise
        self._stage = OutputStage()
        if (headphone_filter := validated_study.headphone_filter) or any(ear_gains_db):
            resampled = headphone_filter and headphone_filter.resample_response(self.player.rate)
            self._stage = OutputStage(resampled, ear_gains_db)
        self.clips = ClipCache(self.player, validated_study.study.routing, self._stage)
        self._backgrounds: dict[BackgroundPlan, Clip] = {}  # only the latest

    def load_page(
        self, sounds: Sequence[Sound], step_background: BackgroundPlan | None
    ) -> tuple[tuple[Clip, ...], Clip | None]:
        """Return a page's clips and its background. A page without sounds has no background."""
        plan = step_background if sounds else None
        if plan and plan not in self._backgrounds:
            self._backgrounds = {plan: self._load_background(plan)}
        background = self._backgrounds[plan] if plan else None
        self.clips.background_peak = max(background.envelope) if background else 0.0
        clips = self.clips.get_page_clips(sounds)
        if background:  # the player has checked each clip alone
            peak = self.clips.background_peak + max(max(clip.envelope) for clip in clips)
            validate_peak(peak, self.player.ceiling_dbfs)
        return clips, background

    def _load_background(self, plan: BackgroundPlan) -> Clip:
        study = self._validated_study
        path = verify_checksum(plan.path, study.path.parent, study.checksums)
        loop = self._stage.process_audio(read_background_loop(path, self.player.rate), is_loop=True)
        return self.player.clip(loop, plan.gain_db, study.study.routing)

    def describe_equipment(self) -> dict[str, Any]:
        """Return the `equipment` field of the log's header and resume events."""
        equipment = {
            "computer": platform.node(),  # two computers may have devices with the same label
            "device": self._device.label,
            "rate": self.player.rate,
            "channels": self.player.channels,
        }
        if self.calibration is None:
            return equipment
        levels = compute_study_levels(self._validated_study, self.calibration)
        calibration = self.calibration.model_dump(mode="json", exclude_defaults=True)
        return {**equipment, "calibration": calibration, **levels}


def _get_cache_key(sound: Sound) -> Hashable:
    return sound.key, sound.gain_db
