"""The level calibration dialog: play noise, enter a sound level meter reading, set the ceiling."""

from contextlib import suppress
from datetime import date
from functools import partial
from typing import get_args

from PySide6.QtWidgets import QComboBox, QFormLayout, QLineEdit, QWidget

from earmark.errors import EarmarkError
from earmark.session.calibration import (
    DEFAULT_CEILING_DB_SPL,
    Calibration,
    MeterWeighting,
    check_ceiling,
    compute_study_levels,
)
from earmark.session.calibration_store import load_calibration, save_calibration
from earmark.sound.player import Clip, Device, Player
from earmark.sound.signals import make_calibration_noise
from earmark.study.validation.validated_study import ValidatedStudy
from earmark.ui.console.signal_player import SignalPlayer
from earmark.ui.dialogs import Dialog
from earmark.ui.widgets import Button, Label, make_row, parse_number_field

_RAMP_START_DB = -40  # the noise fades in, in case the system is loud
_READING_RANGE, _CEILING_RANGE = (20, 130), (40, 130)  # dB SPL


def describe_levels(validated_study: ValidatedStudy | None, device: Device | None) -> str:
    try:
        calibration = load_calibration(device) if device else None
    except EarmarkError as error:
        return str(error)
    target_db_spl = validated_study.study.level_db_spl if validated_study else None
    if not calibration:
        requirement = f" This study needs it for {target_db_spl:g} dB SPL." if target_db_spl else ""
        return f"Not calibrated.{requirement}" if device else ""
    text = f"Calibrated on {calibration.date}; ceiling {calibration.ceiling_db_spl:g} dB SPL."
    if validated_study and (levels := compute_study_levels(validated_study, calibration)):
        text += f"\nThis study: {levels['level_db_spl']:.0f} dB SPL, "
        text += f"with peaks of at most {levels['peak_db_spl']:.0f}."
    return text


def needs_calibration(validated_study: ValidatedStudy, device: Device) -> bool:
    with suppress(EarmarkError):  # starting the session reports a damaged store
        return bool(validated_study.study.level_db_spl) and load_calibration(device) is None
    return False


class CalibrationDialog(Dialog):
    def __init__(self, parent: QWidget, validated_study: ValidatedStudy, device: Device) -> None:
        super().__init__(parent, "Calibrate the level")
        self._validated_study, self._device = validated_study, device
        self.noise = SignalPlayer(self)
        self.noise.ended.connect(self._on_noise_ended)
        self.noise_button = Button("Play noise", self._toggle_noise)
        self.reading, self.right_reading = QLineEdit(maxLength=6), QLineEdit(maxLength=6)
        self.right_reading.setPlaceholderText("as left")
        self.ceiling = QLineEdit(f"{DEFAULT_CEILING_DB_SPL:g}", maxLength=6)
        self.weighting = QComboBox()
        self.weighting.setAccessibleName("Meter weighting")
        self.weighting.addItem("Not recorded", None)
        for weighting in get_args(MeterWeighting):
            self.weighting.addItem(weighting, weighting)
        self.coupler = QLineEdit(maxLength=80)
        self.coupler.setAccessibleName("Coupler")
        self.coupler.setPlaceholderText("such as IEC 60318-4, or free field")
        self.save_button = Button("Save", self._validate_and_save, "primary")
        self.save_button.setDefault(True)
        self._error_label = Label("", "error")
        form = QFormLayout()
        for name, field in (
            ("Left ear", self.reading),
            ("Right ear", self.right_reading),
            ("Peak ceiling", self.ceiling),
        ):
            field.setAccessibleName(name)
            field.setFixedWidth(100)
            form.addRow(name, make_row(field, Label("dB SPL", "muted"), None))
        form.addRow("Meter weighting", make_row(self.weighting, None))
        form.addRow("Coupler", self.coupler)
        filter_text = " through the headphone filter" if validated_study.headphone_filter else ""
        self.body.addWidget(
            Label(
                f"Play the noise on {device.label}{filter_text}, and enter a sound level meter's "
                "reading at each ear. Leave every volume control as it is afterwards."
            )
        )
        self.body.addLayout(make_row(self.noise_button, None))
        self.body.addLayout(form)
        self.body.addWidget(self._error_label)
        self._error_label.hide()
        clear_button = Button("Clear the calibration", self._clear_calibration, "quiet")
        self.body.addLayout(
            make_row(clear_button, None, Button("Cancel", self.reject), self.save_button)
        )
        self.finished.connect(lambda: self.noise.stop_signal())
        self.noise_button.setFocus()
        self._previous: Calibration | None = None
        try:
            self._previous = load_calibration(device)
        except EarmarkError as error:
            self._error_label.show_text(str(error))
        clear_button.setVisible(self._previous is not None)
        if previous := self._previous:
            self.reading.setPlaceholderText("unchanged")
            self.ceiling.setText(f"{previous.ceiling_db_spl:g}")
            self.weighting.setCurrentIndex(max(self.weighting.findData(previous.weighting), 0))
            self.coupler.setText(previous.coupler)

    def _toggle_noise(self) -> None:
        if self.noise.is_active:
            self.noise.stop_signal()
            return
        validated_study = self._validated_study

        def make_clip(player: Player) -> Clip:
            noise = make_calibration_noise(player.rate)
            if headphone_filter := validated_study.headphone_filter:
                noise = headphone_filter.resample_response(player.rate).filter_loop(noise)
            return player.clip(noise, routing=validated_study.study.routing)

        self.noise.play_signal(
            self._device,
            make_clip,
            rate=validated_study.rate,
            channels=validated_study.channels,
            loop=True,
            ramp_start_db=_RAMP_START_DB,
        )
        self.noise_button.setText("Stop the noise")
        self.reading.setFocus()

    def _on_noise_ended(self, error_message: str) -> None:
        self.noise_button.setText("Play noise")
        self._error_label.show_text(error_message)

    def _validate_and_save(self) -> None:
        prefix = ""
        try:
            save_calibration(self._device, calibration := self._parse_calibration())
            prefix = "The calibration is saved. "
            check_ceiling(self._validated_study, calibration)
        except EarmarkError as error:
            self._error_label.show_text(f"{prefix}{error}")
        else:
            self.accept()

    def _parse_calibration(self) -> Calibration:
        """Return the form's values. With both readings empty, the previous ones are kept."""
        options = {
            "ceiling_db_spl": _parse_level(self.ceiling, "the ceiling", _CEILING_RANGE),
            "weighting": self.weighting.currentData(),
            "coupler": self.coupler.text().strip(),
        }
        has_right_reading = bool(self.right_reading.text().strip())
        if self._previous and not (has_right_reading or self.reading.text().strip()):
            return self._previous.model_copy(update=options)
        headphone_filter = self._validated_study.headphone_filter
        gains_db = headphone_filter.calibration_gains_db if headphone_filter else (0.0,)
        parse_reading = partial(_parse_level, name="each reading", limits=_READING_RANGE)
        return Calibration(
            reading_db_spl=parse_reading(self.reading),
            right_reading_db_spl=parse_reading(self.right_reading) if has_right_reading else None,
            date=date.today().isoformat(),
            filter_gains_db=(gains_db[0], gains_db[-1]),
            **options,
        )

    def _clear_calibration(self) -> None:
        try:
            save_calibration(self._device, None)
        except EarmarkError as error:
            self._error_label.show_text(str(error))
        else:
            self.accept()


def _parse_level(field: QLineEdit, name: str, limits: tuple[int, int]) -> float:
    if (level_db_spl := parse_number_field(field, *limits)) is None:
        raise EarmarkError(f"Enter {name} as a number from {limits[0]} to {limits[1]}.")
    return level_db_spl
