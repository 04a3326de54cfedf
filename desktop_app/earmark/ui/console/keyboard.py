"""Routes keyboard input to the booth during a session."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, QObject
from PySide6.QtGui import QGuiApplication, QKeyEvent, QWindow
from PySide6.QtWidgets import QApplication, QWidget


class KeyForwarder(QObject):
    """Forwards key events from the console, and its menus and dialogs, to the booth.

    Nothing is forwarded while `console_has_keyboard()`. The filter is installed on windows, which
    receive keys before any widget does; on the application it would slow down every event.
    """

    def __init__(
        self, console: QWidget, booth: QWidget, console_has_keyboard: Callable[[], bool]
    ) -> None:
        super().__init__(booth)
        self._booth, self._console_has_keyboard = booth, console_has_keyboard
        console.winId()  # creates the native window, even while hidden
        self._console = console.windowHandle()
        self._install_filter(self._console)
        app = QGuiApplication.instance()
        assert isinstance(app, QGuiApplication)
        app.focusWindowChanged.connect(self._install_filter)

    def _install_filter(self, window: QWindow | None) -> None:
        if window and (window is self._console or self._console.isAncestorOf(window)):
            window.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if not isinstance(event, QKeyEvent) or self._console_has_keyboard():
            return False
        if event.type() == QEvent.Type.ShortcutOverride:
            event.accept()  # prevents a console shortcut from consuming the key
        else:
            QApplication.sendEvent(self._booth.focusWidget() or self._booth, event)
        return True
