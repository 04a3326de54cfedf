from dataclasses import replace

import pytest

from earmark.errors import EarmarkError
from earmark.session.calibration import Calibration, check_ceiling, compute_study_levels
from earmark.session.calibration_store import load_calibration, save_calibration
from earmark.sound.files import write_audio
from earmark.sound.signals import make_calibration_noise
from tests.faults.harness import DEVICE
from tests.studies import MINIMAL_STUDY, make_study


def test_study_level_of_calibration_noise_equals_meter_reading(tmp_path):
    write_audio(tmp_path / "audio" / "noise.wav", make_calibration_noise(48_000))
    study = make_study(
        tmp_path, "title: T\nstimuli: audio\nloudness: off\nsteps: [{kind: level}]", ""
    )
    save_calibration(DEVICE, Calibration(reading_db_spl=70, ceiling_db_spl=100, date="2027-01-01"))
    assert compute_study_levels(study, load_calibration(DEVICE))["level_db_spl"] == pytest.approx(
        70, abs=0.1
    )
    assert load_calibration(replace(DEVICE, label="speakers")) is None


def test_check_ceiling_rejects_study_until_level_is_lowered_as_advised(tmp_path):
    # A sine at -23 LUFS on two channels peaks near -22 dBFS, and full scale is 116 dB SPL here.
    calibration = Calibration(reading_db_spl=90, ceiling_db_spl=90, date="2027-01-01")
    with pytest.raises(EarmarkError, match=r"peak at 94 dB SPL.* by 4 dB or more"):
        check_ceiling(make_study(tmp_path), calibration)
    check_ceiling(make_study(tmp_path, MINIMAL_STUDY + "    level: -27\n"), calibration)
