"""The page of the panel's result so far, and its states before there is one."""

from collections.abc import Sequence

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QStackedWidget, QTabWidget

from earmark.ui.widgets import Card, Label, make_column, make_scroll_area
lazy from earmark.analysis.panel.result import PanelResult
lazy from earmark.analysis.report.document import Section
lazy from earmark.ui.results.section import SectionView
lazy from earmark.ui.study.panel_view import PanelView

_NO_RESULT = "No step has a result yet."


class PanelPage(QStackedWidget):
    """Creates its charts when it is first shown, because their libraries are slow to import."""

    def __init__(self) -> None:
        super().__init__()
        self.result: PanelResult | None = None
        self.view: PanelView | None = None
        self.tabs = QTabWidget(tabBarAutoHide=True)  # the scores, then each other procedure
        self._study_id = ""
        self._shown_procedures: Sequence[Section] = ()
        self._message = Label("", "muted", centred=True)
        self._message.setMargin(120)
        self.addWidget(Card(make_column(self._message)))
        self.addWidget(self.tabs)

    def show_message(self, text: str) -> None:
        self.result = None
        self._message.setText(text)
        self.setCurrentIndex(0)

    def show_result(self, study_id: str, result: PanelResult) -> None:
        if not (result.scores or result.procedures):
            self.show_message(_NO_RESULT)
        self._study_id, self.result = study_id, result
        self._update_views()

    def showEvent(self, event: QShowEvent) -> None:
        self._update_views()

    def _update_views(self) -> None:
        result = self.result
        if not (result and (result.scores or result.procedures) and self.isVisible()):
            return
        if result.scores:
            if self.view is None:
                self.view = PanelView()
                self.tabs.insertTab(0, self.view, "Scores")
            self.view.show_result(self._study_id, result)
        if self.view:
            self.tabs.setTabVisible(0, bool(result.scores))
        if result.procedures is not self._shown_procedures:
            self._show_procedures(result.procedures)
        self.setCurrentWidget(self.tabs)

    def _show_procedures(self, sections: Sequence[Section]) -> None:
        self._shown_procedures, current_index = sections, self.tabs.currentIndex()
        first_index = int(self.view is not None)
        while old_view := self.tabs.widget(first_index):
            self.tabs.removeTab(first_index)
            old_view.deleteLater()
        for section in sections:
            view = make_scroll_area(SectionView(section))
            view.setViewportMargins(0, 10, 0, 0)
            self.tabs.addTab(view, section.title.replace("&", "&&"))
        self.tabs.setCurrentIndex(current_index)
