import json
import os
import subprocess
import sys

import pytest

SCALE_FACTOR_SCRIPT = """
from earmark.ui.app import create_application
screens = sorted(create_application().screens(), key=lambda screen: screen.geometry().x())
print([screen.devicePixelRatio() for screen in screens])
"""
PLACEMENT_SCRIPT = """
from PySide6.QtWidgets import QApplication, QWidget
from earmark.study.phrases import Phrases
from earmark.ui.booth.window import BoothWindow
from earmark.ui.console.screens import position_windows
app = QApplication([])
console, booth, placements = QWidget(), BoothWindow(Phrases(), print, {}), []
for screen in sorted(app.screens(), key=lambda screen: screen.name()):
    console.setGeometry(screen.geometry())
    console.show()
    app.processEvents()
    hidden = position_windows(console, booth, side_by_side=False)
    app.processEvents()
    placements.append([int(hidden), int(console.screen().geometry().intersects(booth.geometry()))])
print(placements)
"""


def run_with_screens(directory, screens, script, variables):
    (directory / "screens.json").write_text(json.dumps({"screens": screens}))
    environment = os.environ | variables | {"QT_QPA_PLATFORM": "offscreen:configfile=screens.json"}
    return json.loads(
        subprocess.check_output([sys.executable, "-c", script], cwd=directory, env=environment)
    )


@pytest.mark.parametrize(
    ("variables", "expected_scales"), [({}, [1, 2, 1.5]), ({"QT_SCALE_FACTOR": "1"}, [1, 1, 1.5])]
)
def test_create_application_scales_only_unscaled_4k_screens(tmp_path, variables, expected_scales):
    screens = [
        {"name": "laptop", "x": 0, "width": 2560, "height": 1440, "logicalDpi": 96},
        {"name": "bare 4K", "x": 2560, "width": 3840, "height": 2160, "logicalDpi": 96},
        {"name": "scaled 4K", "x": 6400, "width": 3840, "height": 2160, "logicalDpi": 144},
    ]
    assert run_with_screens(tmp_path, screens, SCALE_FACTOR_SCRIPT, variables) == expected_scales


@pytest.mark.parametrize(("x_offsets", "mirrored"), [((0, 0), True), ((0, 2000, 4000), False)])
def test_position_windows_never_shows_console_on_booth_screen(tmp_path, x_offsets, mirrored):
    screens = [
        {"name": str(index), "x": left, "width": 1280 + 320 * index, "height": 900}
        for index, left in enumerate(x_offsets)
    ]
    assert run_with_screens(tmp_path, screens, PLACEMENT_SCRIPT, {}) == [
        [mirrored, mirrored]
    ] * len(x_offsets)
