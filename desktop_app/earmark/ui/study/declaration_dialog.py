"""The dialog that declares two questions, stimuli or studies to be the same."""

from collections.abc import Callable, Mapping, Sequence

from PySide6.QtWidgets import QComboBox, QFormLayout, QWidget

from earmark.session.store.declarations import DeclarationKind
from earmark.ui import dialogs
from earmark.ui.jobs import run_job
from earmark.ui.widgets import Button, Label, make_row

_KIND_LABELS: dict[DeclarationKind, str] = {
    "question": "Two questions",
    "stimulus": "Two stimuli",
    "study": "Two studies",
}
_EXPLANATION = (
    "Results keep apart what differs in wording or audio. If two things are the same for your "
    "purpose, their answers can be pooled. You can undo this."
)


class DeclarationDialog(dialogs.Dialog):
    def __init__(
        self,
        parent: QWidget,
        names: Mapping[DeclarationKind, Sequence[str]],
        declare: Callable[[DeclarationKind, str, str], object],
    ) -> None:
        super().__init__(parent, "Pool results")
        self._names, self._declare = names, declare
        self.kind, self.first, self.second = QComboBox(), QComboBox(), QComboBox()
        self.kind.addItems(list(_KIND_LABELS.values()))
        self.kind.currentIndexChanged.connect(self._list_names)
        form = QFormLayout(horizontalSpacing=14, verticalSpacing=10)
        form.addRow("Pool", self.kind)
        form.addRow("First", self.first)
        form.addRow("Second", self.second)
        self.error_label = Label("", "error")
        self.confirm_button = Button("They are the same", self._save_declaration, "primary")
        self.second.setPlaceholderText("Choose")
        self.second.currentIndexChanged.connect(self._update_button)
        self.body.addWidget(Label(_EXPLANATION, "muted"))
        self.body.addLayout(form)
        self.body.addWidget(self.error_label)
        self.body.addLayout(make_row(None, Button("Cancel", self.reject), self.confirm_button))
        self._list_names()

    def _get_kind(self) -> DeclarationKind:
        return list(_KIND_LABELS)[self.kind.currentIndex()]

    def _list_names(self) -> None:
        names = self._names[self._get_kind()]
        for menu in (self.first, self.second):
            menu.clear()
            menu.addItems(names)
        self.second.setCurrentIndex(-1)  # pooling must be a deliberate choice
        self._update_button()
        self.error_label.hide()

    def _update_button(self) -> None:
        self.confirm_button.setEnabled(self.second.currentIndex() >= 0)

    def _save_declaration(self) -> None:
        arguments = self._get_kind(), self.first.currentText(), self.second.currentText()
        run_job(
            self,
            "Saving",
            lambda _: self._declare(*arguments),
            lambda _: self.accept(),
            self.error_label.show_text,
        )
