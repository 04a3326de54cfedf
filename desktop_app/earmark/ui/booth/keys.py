"""Keyboard handling that is independent of the page and the keyboard layout."""

import sys
from collections.abc import Mapping

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtWidgets import QLineEdit

_CONSOLE_SHORTCUT = "Ctrl+E"
# Native key codes of the digit row, 1 to 9 and then 0.
_DIGIT_ROWS = {"win32": range(2, 12), "darwin": (18, 19, 20, 21, 23, 22, 26, 28, 25, 29)}
_DIGIT_ROW = _DIGIT_ROWS.get(sys.platform, range(10, 20))


_ACTION_KEYS: dict[str, tuple[int, str]] = {
    "left": (Qt.Key.Key_Left, "←"),
    "right": (Qt.Key.Key_Right, "→"),
    "up": (Qt.Key.Key_Up, "↑"),
    "down": (Qt.Key.Key_Down, "↓"),
    "confirm": (Qt.Key.Key_Return, "Enter"),
    "stop": (Qt.Key.Key_Space, "Space"),
    "play": (Qt.Key.Key_P, "P"),
    "reference": (Qt.Key.Key_R, "R"),
    "undo": (Qt.Key.Key_Backspace, "⌫"),
    "pause": (Qt.Key.Key_Escape, "Esc"),
    **{str(digit): (Qt.Key.Key_0 + digit, str(digit)) for digit in range(1, 10)},
}
"""The standard key of each action in a study's `keys`, and that key's label in the legend."""


class KeyMap:
    """Translates the keys of a button box to the booth's standard keys."""

    def __init__(self, actions_by_key_name: Mapping[str, str]) -> None:
        self._keys: dict[int, int] = {}
        self._labels: dict[str, str] = {}
        for name, action in actions_by_key_name.items():
            key = Qt.Key[f"Key_{name}"] if len(name) > 1 else ord(name)
            self._keys[key] = _ACTION_KEYS[action][0]
            if name == "Enter":  # Qt distinguishes the keypad's from the main one
                self._keys[Qt.Key.Key_Return] = self._keys[key]
            self._labels[_ACTION_KEYS[action][1]] = name
        for key, label in _ACTION_KEYS.values():
            if key in self._keys:
                self._labels.setdefault(label, "")

    def is_mapped(self, key: int) -> bool:
        return key in self._keys

    def translate_key(self, key: int) -> int:
        return self._keys.get(key, key)

    def translate_labels(self, labels: str) -> list[str]:
        """Return the keys to press for the standard `labels`, such as "← →" or "1–5"."""
        first, dash, last = labels.partition("–")
        digits = [str(digit) for digit in range(int(first), int(last) + 1)] if dash else []
        standard = digits if self._labels.keys() & digits else labels.split()
        return [name for label in standard if (name := self._labels.get(label, label))]


def normalise_key(event: QKeyEvent) -> int:
    """Return the Qt key. The digit row gives digits even where they need Shift, as on AZERTY."""
    key_code = event.nativeVirtualKey() if sys.platform == "darwin" else event.nativeScanCode()
    if key_code in _DIGIT_ROW and not event.text().isdecimal():
        return Qt.Key.Key_0 + (_DIGIT_ROW.index(key_code) + 1) % 10
    return event.key()


def format_console_shortcut() -> str:
    """Return the console shortcut in the platform's notation."""
    return QKeySequence(_CONSOLE_SHORTCUT).toString(QKeySequence.SequenceFormat.NativeText)


def is_console_shortcut(event: QKeyEvent) -> bool:
    return QKeySequence(event.keyCombination()) == QKeySequence(_CONSOLE_SHORTCUT)


class BoothLineEdit(QLineEdit):
    """A line edit that ignores Ctrl+E, which on Linux would otherwise mean "end of line"."""

    def __init__(self, max_length: int) -> None:
        super().__init__(maxLength=max_length)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if is_console_shortcut(event):
            event.ignore()
        else:
            super().keyPressEvent(event)
