"""One version of a study, as a header records it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from hashlib import sha256
from pathlib import Path
from weakref import WeakValueDictionary

from earmark.session.identity.studies import compute_digest
from earmark.session.log.header import LoggedStimulus, SessionHeader, parse_logged_study
from earmark.session.log.jsonl import encode_line
from earmark.storage.name_matching import format_relative_path
from earmark.study.definition import Study
from earmark.study.steps.base.step import ListeningStep, Step
from earmark.study.validation.validated_study import ValidatedStudy


@dataclass(frozen=True, eq=False)
class Design:
    """Sessions with equal content share one instance, so it is compared by identity."""

    study: Study
    stimuli: Sequence[Sequence[LoggedStimulus]]  # by step index
    checksums: Mapping[str, str]

    def get_content_key(self, stimulus: LoggedStimulus) -> str:
        """Return a key for the audio of `stimulus`, independent of its name and its location."""
        return self.checksums.get(stimulus.file, stimulus.file) + stimulus.processing

    def get_background_key(self, step: Step) -> str:
        """Return a key for the audio and the level of the step's background; "" without one."""
        if isinstance(step, ListeningStep) and (background := self.study.get_background(step)):
            file = Path(background.file).as_posix()
            return compute_digest(self.checksums.get(file, file), background.snr_db)
        return ""

    def get_content_keys(self) -> set[str]:
        return {self.get_content_key(stimulus) for step in self.stimuli for stimulus in step}

    @cached_property
    def version(self) -> str:
        """A short hash of the study and its files' checksums. See `resolve_versions`."""
        study = self.study.model_dump(mode="json", exclude_defaults=True, exclude={"description"})
        content = {"study": study, "files": sorted(self.checksums.values())}
        return "v" + sha256(encode_line(content)).hexdigest()[:8]

    @cached_property
    def procedure_digest(self) -> str:
        """Unlike `version`, this ignores the title, and depends on which audio has which name."""
        unused_keys = {"title", "description"}
        study = self.study.model_dump(mode="json", exclude_defaults=True, exclude=unused_keys)
        stimuli = [[(item.id, self.get_content_key(item)) for item in s] for s in self.stimuli]
        return compute_digest(str(study), stimuli, sorted(self.checksums.values()))


_designs: WeakValueDictionary[str, Design] = WeakValueDictionary()


@lru_cache(maxsize=4096)
def get_design(header: SessionHeader, path: Path) -> Design:
    """Return the design in `header`, which was read from `path`."""
    key = compute_digest(repr(header.model_dump(include={"study", "stimuli", "checksums"})))
    if (design := _designs.get(key)) is None:
        study = parse_logged_study(header, path)
        design = _designs[key] = Design(study, header.stimuli, header.checksums)
    return design


def build_design(validated_study: ValidatedStudy) -> Design:
    """Return the design that a new session of `validated_study` would log."""
    stimuli = [
        [
            LoggedStimulus(
                id=stimulus.id,
                file=format_relative_path(stimulus.path, resources.directory),
                condition=stimulus.condition,
                programme=stimulus.programme,
                gain_db=resources.gains_db[stimulus.id],
                processing=stimulus.processing.description if stimulus.processing else "",
            )
            for stimulus in resources.stimuli
        ]
        for resources in validated_study.step_resources
    ]
    return Design(validated_study.study, stimuli, validated_study.checksums)


def resolve_versions(designs: Sequence[Design]) -> dict[Design, str]:
    """Return the `study_version` of each of one study's `designs`, which are oldest first.

    `Design.version` keeps the values that release 0.1.0 exported, so it does not change if two
    files swap names. Such a design gets another version here.
    """
    first_digests: dict[str, str] = {}
    versions = {}
    for design in designs:
        digest = design.procedure_digest
        is_first = first_digests.setdefault(design.version, digest) == digest
        versions[design] = design.version if is_first else f"v{digest[:8]}"
    return versions
