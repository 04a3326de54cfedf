"""The Qt user interface. No other package imports Qt."""

import os

# By default PySide initialises each class on first use, without a lock. pyqtgraph, imported on a
# worker thread, uses them all, and the GUI thread crashes on a partly initialised class.
os.environ["PYSIDE6_OPTION_LAZY"] = "0"
