"""Non-blocking dialogs. Each is modal to its parent window only, so the booth keeps running."""

from collections.abc import Callable, Mapping
from pathlib import Path

from PySide6.QtCore import QEvent, QSize, Qt, QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QDialog, QFileDialog, QWidget

from earmark.ui.widgets import Button, Label, make_column, make_row, make_scroll_area

STUDY_FILTER = "Studies (*.yaml *.yml)"
_MAX_UNSCROLLED_LENGTH = 700  # characters


class Dialog(QDialog):
    """A window-modal dialog that deletes itself when closed. Show it with `open()`."""

    def __init__(self, parent: QWidget, title: str) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setMinimumWidth(480)
        self.body = make_column(Label(title, "heading"), spacing=12)
        self.body.setContentsMargins(22, 20, 22, 18)
        self.setLayout(self.body)

    def event(self, event: QEvent) -> bool:
        handled = super().event(event)
        if event.type() == QEvent.Type.LayoutRequest:  # grow when an error label appears
            self.resize(self.width(), max(self.height(), self.heightForWidth(self.width())))
        return handled

    def sizeHint(self) -> QSize:
        # Qt computes the wrapped text's height from this width, so it must be the actual width.
        return super().sizeHint().expandedTo(QSize(self.minimumWidth(), 0))


def _make_message_dialog(parent: QWidget, title: str, text: str) -> Dialog:
    dialog = Dialog(parent, title)
    label = Label(text)
    label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    dialog.body.addWidget(make_scroll_area(label) if len(text) > _MAX_UNSCROLLED_LENGTH else label)
    return dialog


def show_message(parent: QWidget, title: str, text: str) -> Dialog:
    dialog = _make_message_dialog(parent, title, text)
    close = Button("Close", dialog.reject, "primary")
    close.setDefault(True)
    dialog.body.addLayout(make_row(None, close))
    dialog.open()
    return dialog


def ask_confirmation(
    parent: QWidget,
    title: str,
    text: str,
    confirm_label: str,
    on_confirm: Callable[[], object],
    cancel_label: str = "Cancel",
) -> Dialog:
    """Call `on_confirm` if the `confirm_label` button is clicked. It is not the default button."""
    return ask_choice(parent, title, text, {confirm_label: on_confirm}, cancel_label)


def ask_choice(
    parent: QWidget,
    title: str,
    text: str,
    actions: Mapping[str, Callable[[], object]],
    cancel_label: str = "Cancel",
) -> Dialog:
    """Show a cancel button and one button per entry of `actions`, the last styled as primary."""
    dialog = _make_message_dialog(parent, title, text)
    buttons = [Button(label, dialog.accept) for label in actions]
    for button, action in zip(buttons, actions.values(), strict=True):
        button.clicked.connect(lambda *_, action=action: action())
    buttons[-1].setProperty("role", "primary")
    dialog.body.addLayout(make_row(None, Button(cancel_label, dialog.reject), *buttons))
    dialog.open()
    return dialog


def choose_directory(
    parent: QWidget, title: str, start_directory: Path, on_selected: Callable[[Path], object]
) -> None:
    existing = next(filter(Path.is_dir, (start_directory, *start_directory.parents)), Path.home())
    dialog = QFileDialog(parent, title, str(existing))
    dialog.setFileMode(QFileDialog.FileMode.Directory)
    _open_file_dialog(dialog, on_selected)


def choose_file(
    parent: QWidget,
    title: str,
    start_directory: Path,
    name_filter: str,
    on_selected: Callable[[Path], object],
) -> None:
    dialog = QFileDialog(parent, title, str(start_directory), name_filter)
    dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
    _open_file_dialog(dialog, on_selected)


def choose_save_path(
    parent: QWidget, title: str, default_path: Path, on_selected: Callable[[Path], object]
) -> None:
    dialog = QFileDialog(parent, title, str(default_path.parent), f"*{default_path.suffix}")
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(default_path.suffix)
    dialog.selectFile(default_path.name)
    _open_file_dialog(dialog, on_selected)


def _open_file_dialog(dialog: QFileDialog, on_selected: Callable[[Path], object]) -> None:
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.fileSelected.connect(lambda selected: on_selected(Path(selected)))
    dialog.open()


def open_in_desktop(path: Path) -> None:
    """Open a file or directory with the desktop's default application."""
    QDesktopServices.openUrl(QUrl.fromLocalFile(path))
