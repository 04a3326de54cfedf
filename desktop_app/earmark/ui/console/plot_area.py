"""The console's tabs of live plots. The plotting modules are imported off the GUI thread."""

from typing import Any

from PySide6.QtCore import QTimer
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QTabWidget, QWidget

from earmark.session.plot_data import SessionSnapshot
from earmark.ui.jobs import Job
from earmark.ui.widgets import Label, make_column
lazy from earmark.ui.plots.chart import ChartGroup
lazy from earmark.ui.plots.registry import CHART_GROUP_LOADERS

_YIELD_MS = 40


class PlotArea(QWidget):
    """One tab per type in `SessionSnapshot.plots`. Does no work while hidden."""

    def __init__(self) -> None:
        super().__init__()
        self.groups: dict[type, ChartGroup[Any]] = {}
        self._snapshot: SessionSnapshot | None = None
        self._drawn_plots: tuple[object, ...] = ()
        self._loading = False
        self._tabs = QTabWidget(tabBarAutoHide=True)
        self._tabs.hide()
        self._placeholder = Label(
            "Plots appear here as the answers come in.", "muted", centred=True
        )
        self.setLayout(make_column(self._placeholder, self._tabs))
        # With a zero interval, the plots would be drawn before the booth is painted.
        self._draw_timer = QTimer(self, singleShot=True, interval=3)
        self._draw_timer.timeout.connect(self._draw_plots)

    def show_snapshot(self, snapshot: SessionSnapshot) -> None:
        self._snapshot = snapshot
        self._draw_timer.start()

    def showEvent(self, event: QShowEvent) -> None:
        self._draw_timer.start()

    def _draw_plots(self) -> None:
        if not (self.isVisible() and self._snapshot):
            return
        plots = self._snapshot.plots
        for plot_type in dict.fromkeys(map(type, plots)):
            if group := self.groups.get(plot_type):
                matching = [plot for plot in plots if type(plot) is plot_type]
                group.update_plots(matching, self._snapshot.trial)
            elif not self._loading:  # one at a time, so that tabs are in step order
                self._load_charts(plot_type)
        changed_plots = [
            plot for plot in plots if all(plot is not old for old in self._drawn_plots)
        ]
        if changed_plots and (latest := self.groups.get(type(changed_plots[-1]))):
            self._tabs.setCurrentWidget(latest)
        self._drawn_plots = plots

    def _load_charts(self, plot_type: type) -> None:
        """Import, build, show and draw in stages, so that key events are handled in between."""

        def build_group(group_class: type[ChartGroup[Any]]) -> None:
            group = group_class()
            self._tabs.addTab(group, group.title)
            QTimer.singleShot(_YIELD_MS, self, lambda: show_group(group))

        def show_group(group: ChartGroup[Any]) -> None:
            self._tabs.setCurrentWidget(group)
            self._placeholder.hide()
            self._tabs.show()
            QTimer.singleShot(_YIELD_MS, self, lambda: draw_group(group))

        def draw_group(group: ChartGroup[Any]) -> None:
            self.groups[plot_type], self._loading = group, False
            self._draw_plots()

        self._loading = True
        Job(
            self,
            lambda _: CHART_GROUP_LOADERS[plot_type](),
            build_group,
            self._placeholder.show_text,
        )
