"""The processing that makes one stimulus from a file."""

from dataclasses import dataclass, field

from earmark.sound.files import Audio, pad_audio, resample_audio
from earmark.sound.processors import Processor, Setting
from earmark.study.code_approval import require_code_approval


@dataclass(frozen=True, kw_only=True)
class ProcessorSetting:
    """It runs at the study's `rate` on every device, so that the measured levels apply."""

    processor: Processor = field(compare=False)  # with resolved paths
    setting: Setting = field(compare=False)
    description: str  # identifies the processing, including the content of its files
    rate: int
    seed: int
    min_frame_count: int = 0

    def process_audio(self, audio: Audio) -> Audio:
        for path in self.processor.list_code_files():
            require_code_approval(path)
        audio = resample_audio(audio, self.rate)
        processed = self.processor.apply_setting(audio, self.setting, self.seed)
        return pad_audio(processed, self.min_frame_count)
