"""Renders a step's processor settings as audio, on demand."""

from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache, partial
from threading import Lock

from earmark.session.randomization import derive_seed
from earmark.session.responses import format_setting
from earmark.session.steps.excerpt_sounds import ExcerptSounds
from earmark.session.steps.logic import StepContext
from earmark.session.trial import Sound, Trial
from earmark.sound.features.frames import compute_mfcc, normalise_to_mono
from earmark.sound.files import Audio, pad_audio
from earmark.sound.processors import Setting
from earmark.sound.rendering import AUDIBLE_SHORTFALL_DB, Renderer
from earmark.study.steps.base.step import ListeningStep

_RENDERER_CACHE_SIZE = 4
_FEATURE_SECONDS = 1.0


class ProcessedSounds(ExcerptSounds[ListeningStep]):
    def __init__(self, step: ListeningStep, context: StepContext) -> None:
        super().__init__(step, context, list(context.resources.by_id))
        processing = step.get_processing(context.study)
        assert processing
        self._processing = processing.resolve_paths(context.resources.directory)
        self._renderer = lru_cache(_RENDERER_CACHE_SIZE)(self._create_renderer)
        self._lock = Lock()  # a page's sounds are loaded concurrently

    def get_trial_sounds(self, trial: Trial) -> list[Sound]:
        """Noise is new in each trial and shared by its intervals, which differ only in setting."""
        seed = 0
        if self._processing.processor.is_stochastic:
            seed = derive_seed(self._context.seed, "processor", trial.number)
        settings = [*trial.stimuli, *[None] * bool(self._step.reference)]
        return self.get_sounds(trial.programme, settings, seed)

    def get_sounds(
        self, excerpt: str, settings: Iterable[Setting | None], seed: int = 0
    ) -> list[Sound]:
        resources = self._context.resources
        base_key = (
            resources.by_id[excerpt].path,
            resources.gains_db[excerpt],
            repr(self._processing),
            self._processing.processor.can_reshape and resources.infos[excerpt].seconds,
        )
        stages = self._processing.processor.stages
        is_reusable = not any(stage.is_stochastic and not stage.parameters for stage in stages)
        return [
            Sound(
                key=base_key
                if setting is None and is_reusable
                else (*base_key, seed, *(setting or {}).items()),
                load=partial(self._render_audio, excerpt, setting, seed=seed),
                skip_cache=setting is not None or not is_reusable,
            )
            for setting in settings
        ]

    def _render_audio(
        self, excerpt: str, setting: Setting | None, rate: int, seed: int = 0
    ) -> Audio:
        self._check_code()
        study = self._context.study
        # An output stage changes the level, so the ceiling is applied after it.
        has_output_stage = study.headphone_filter or study.level_db_spl
        ceiling_dbfs = 0.0 if has_output_stage else self._context.shared_state.ceiling_dbfs
        with self._lock:
            renderer = self._renderer(excerpt, rate, ceiling_dbfs)
        rendering = renderer.render_setting(setting, seed)
        if rendering.shortfall_db > AUDIBLE_SHORTFALL_DB:
            with self._lock:
                self._context.report_error(
                    f"{excerpt} at {format_setting(setting)} is "
                    f"played {rendering.shortfall_db:.1f} dB "
                    "below the other settings, for its high peak. A lower `level` avoids this."
                )
        if not self._processing.processor.can_reshape:
            return rendering.apply_gain()
        # A tail must not identify a setting by its duration.
        seconds = self._context.resources.infos[excerpt].seconds
        return pad_audio(rendering.apply_gain(), round(seconds * rate))

    def compute_features(self, settings: Iterable[Setting]) -> list[list[float]]:
        """Return each setting's MFCC means and SDs over a segment of the first excerpt."""
        self._check_code()
        resources = self._context.resources
        short_processing = replace(
            self._processing,
            excerpt_seconds=min(_FEATURE_SECONDS, self._processing.excerpt_seconds),
        )
        audio = short_processing.read_excerpt(resources.stimuli[0].path, resources.rate)
        mfccs = (
            compute_mfcc(
                normalise_to_mono(short_processing.processor.process_audio(audio, setting))
            )
            for setting in settings
        )
        return [[*frames.mean(axis=0), *frames.std(axis=0)] for frames in mfccs]

    def _check_code(self) -> None:
        self._processing.check_code_approval()
        for path in self._processing.processor.list_files():
            self._context.verify_file(path)

    def _create_renderer(self, excerpt: str, rate: int, ceiling_dbfs: float) -> Renderer:
        resources = self._context.resources
        path = self._context.verify_file(resources.by_id[excerpt].path)
        return self._processing.create_renderer(
            path, rate, resources.gains_db[excerpt], ceiling_dbfs
        )
