"""A block diagram of the open step's playback chain."""

from collections.abc import Sequence

from PySide6.QtWidgets import QWidget

from earmark.study.editor.chain_summary import ChainStage
from earmark.ui.widgets import (
    Card,
    ElidedLabel,
    Label,
    escape_tooltip,
    make_column,
    make_row,
    replace_widget,
    wrap_layout,
)


class ChainDiagram(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.stages: Sequence[ChainStage] = []
        self._blocks = QWidget()
        self._layout = make_column(
            Label("What the subject hears", "muted"), self._blocks, spacing=4
        )
        self.setLayout(self._layout)
        self.setAccessibleName("Playback chain")
        self.hide()

    def show_stages(self, stages: Sequence[ChainStage]) -> None:
        if stages == self.stages:
            return
        self.stages, row = stages, make_row(spacing=3)
        for index, stage in enumerate(stages):
            if index:
                row.addWidget(Label("→", "muted", wrap=False))
            row.addWidget(
                _make_block(stage), len(max([stage.title, *stage.lines], key=len)[:18]) + 4
            )
        self._blocks = replace_widget(self._layout, self._blocks, wrap_layout(row))
        self.setVisible(bool(stages))


def _make_block(stage: ChainStage) -> Card:
    lines = stage.lines or ("none",)
    title = ElidedLabel(stage.title) if stage.lines else ElidedLabel(stage.title, "muted")
    block = Card(
        make_column(title, *(ElidedLabel(line, "small") for line in lines), None, spacing=0), 6
    )
    block.setToolTip(escape_tooltip(f"{stage.title}: {', '.join(lines)}"))
    return block
