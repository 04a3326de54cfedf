import os
import subprocess
import sys

RACE_SCRIPT = """
import os, sys, threading
import earmark.ui
from PySide6 import QtWidgets

app, class_name = QtWidgets.QApplication([]), "QLabel"

def use_classes():
    global class_name
    for class_name in "QCheckBox QComboBox QDial QGroupBox QListView QMenu QSlider QTabBar".split():
        getattr(QtWidgets, class_name)

sys.setswitchinterval(1e-5)
(thread := threading.Thread(target=use_classes)).start()
while thread.is_alive():
    getattr(QtWidgets, class_name)().metaObject()
os._exit(0)
"""


def test_concurrent_first_use_of_qt_classes_does_not_crash():
    environment = os.environ | {"QT_QPA_PLATFORM": "offscreen", "PYSIDE6_OPTION_LAZY": "1"}
    assert subprocess.run([sys.executable, "-c", RACE_SCRIPT], env=environment).returncode == 0
