"""A button that shows a track's name and toggles its playback."""

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy

from earmark.library.index import Library
from earmark.ui import theme
from earmark.ui.library.preview_player import PreviewPlayer
from earmark.ui.widgets import Button, escape_tooltip


class TrackButton(Button):
    def __init__(self, library: Library, track: int, preview_player: PreviewPlayer) -> None:
        path, metadata = library.get_path(track), library.tracks[track]
        super().__init__("", lambda: preview_player.toggle_track(library, track), "quiet")
        self._path, self._preview_player = path, preview_player
        self._name = " · ".join(filter(None, (metadata.name, metadata.artist)))
        self.setAccessibleName(f"Play {self._name}")
        self.setToolTip(escape_tooltip(metadata.file))
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        preview_player.changed.connect(self._on_playback_changed)

    def minimumSizeHint(self) -> QSize:
        return QSize(60, self.sizeHint().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        is_playing, palette = self._preview_player.current_path == self._path, theme.get_colours()
        text_rect = self.rect().adjusted(24, 0, -4, 0)
        name = self.fontMetrics().elidedText(
            self._name, Qt.TextElideMode.ElideRight, text_rect.width()
        )
        alignment = Qt.AlignmentFlag.AlignVCenter
        with QPainter(self) as painter:
            painter.setPen(QColor(palette.highlight if is_playing else palette.accent))
            painter.drawText(
                self.rect().adjusted(6, 0, 0, 0), alignment, "■" if is_playing else "▶"
            )
            painter.setPen(QColor(palette.highlight if is_playing else palette.text))
            painter.drawText(text_rect, alignment, name)

    def _on_playback_changed(self) -> None:
        self.update()
