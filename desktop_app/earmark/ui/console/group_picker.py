"""The console's choice of the subject's group."""

from collections.abc import Mapping, Sequence

from PySide6.QtWidgets import QButtonGroup, QGridLayout, QRadioButton, QWidget

_COLUMN_COUNT = 3


class GroupPicker(QWidget):
    """One radio button per group, with its number of subjects. Hidden if there are no groups."""

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Group")
        self.setToolTip("Needed at a subject's first visit. Later visits keep their group.")
        self._buttons: dict[str, QRadioButton] = {}
        self._button_group = QButtonGroup(self)
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 2, 0, 0)
        self._grid.setHorizontalSpacing(20)
        self._grid.setColumnStretch(_COLUMN_COUNT, 1)
        self.hide()

    @property
    def selected_group(self) -> str:
        return next((name for name, button in self._buttons.items() if button.isChecked()), "")

    def show_groups(self, groups: Sequence[str]) -> None:
        for button in self._buttons.values():
            button.deleteLater()
        self._buttons = {name: QRadioButton() for name in groups}
        for index, (name, button) in enumerate(self._buttons.items()):
            button.setAccessibleName(name)
            self._button_group.addButton(button)
            self._grid.addWidget(button, *divmod(index, _COLUMN_COUNT))
        self.show_subject_counts({})
        self.setVisible(bool(groups))

    def show_subject_counts(self, counts: Mapping[str, int]) -> None:
        for name, button in self._buttons.items():
            suffix = f" ({counts.get(name, 0)} so far)" if counts else ""
            button.setText(name.replace("&", "&&") + suffix)

    def select_group(self, group: str) -> None:
        """Select `group`, or none if there is no such group."""
        self._button_group.setExclusive(False)
        for name, button in self._buttons.items():
            button.setChecked(name == group)
        self._button_group.setExclusive(True)
