"""Assigns the console and the booth to screens."""

from PySide6.QtGui import QGuiApplication, QScreen
from PySide6.QtWidgets import QWidget

from earmark.ui.booth.keys import format_console_shortcut
from earmark.ui.booth.window import BoothWindow
from earmark.ui.widgets import WINDOW_FRAME_MARGINS

_CONSOLE_WIDTH_PROPORTION = 0.6


def _list_other_screens(console: QWidget) -> list[QScreen]:
    """Return the screens that do not mirror the console's, starting with the next one."""
    console_screen, screens = console.screen(), QGuiApplication.screens()
    index = screens.index(console_screen)
    rotated = screens[index:] + screens[:index]
    return [
        screen for screen in rotated if not screen.geometry().intersects(console_screen.geometry())
    ]


def describe_placement(console: QWidget, *, side_by_side: bool) -> str:
    """Describe where the booth will open, for display before the session starts."""
    if others := _list_other_screens(console):
        return f"The booth opens on {others[0].name() if others[1:] else 'the other screen'}."
    if side_by_side:
        return "The booth opens beside this window."
    return f"The booth will fill this screen. {format_console_shortcut()} returns here."


def position_windows(console: QWidget, booth: BoothWindow, *, side_by_side: bool) -> bool:
    """Show the booth, and return whether the console had to be hidden from the subject."""
    console_screen, others = console.screen(), _list_other_screens(console)
    hidden = not others and not side_by_side
    if others or hidden:
        suitable = others or [console_screen]
        if not (booth.isVisible() and booth.isFullScreen() and booth.screen() in suitable):
            screen = suitable[0]
            booth.hide_window()  # a full-screen window cannot be moved
            booth.setScreen(screen)
            booth.setGeometry(screen.geometry())  # setScreen alone does not move the window
            booth.showFullScreen()
    elif not booth.isVisible():
        left, right = console_screen.availableGeometry(), console_screen.availableGeometry()
        left.setWidth(round(_CONSOLE_WIDTH_PROPORTION * left.width()))
        right.setLeft(left.right() + 1)
        console.showNormal()  # a maximised window would keep its size
        console.setGeometry(left.marginsRemoved(WINDOW_FRAME_MARGINS))
        booth.setGeometry(right.marginsRemoved(WINDOW_FRAME_MARGINS))
        booth.showNormal()
    console.setVisible(not hidden)
    booth.raise_()
    booth.activateWindow()
    return hidden
