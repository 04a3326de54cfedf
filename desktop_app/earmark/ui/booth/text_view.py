"""Shows a study's rich text. It loads no resources other than the images passed to it."""

import math
from collections.abc import Mapping
from typing import Any

from PySide6.QtCore import QSize, Qt, QUrl
from PySide6.QtGui import QImage, QResizeEvent
from PySide6.QtWidgets import QAbstractSlider, QFrame, QSizePolicy, QTextBrowser

from earmark.ui import theme

_Scroll = QAbstractSlider.SliderAction
_SCROLL_ACTIONS: dict[int, QAbstractSlider.SliderAction] = {
    Qt.Key.Key_Down: _Scroll.SliderSingleStepAdd,
    Qt.Key.Key_Up: _Scroll.SliderSingleStepSub,
    Qt.Key.Key_PageDown: _Scroll.SliderPageStepAdd,
    Qt.Key.Key_PageUp: _Scroll.SliderPageStepSub,
    Qt.Key.Key_Space: _Scroll.SliderPageStepAdd,
}
_MAX_LINE_EMS = 36
_MAX_BRIEF_LENGTH = 200  # characters


class RichTextView(QTextBrowser):
    """Takes the height of its text, and scrolls if needed. A single short paragraph is centred."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        super().__init__()
        self._html = options["html"]
        self._images = {name: QImage(path) for name, path in options["pictures"].items()}
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setTextInteractionFlags(Qt.TextInteractionFlag.NoTextInteraction)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)
        self.setStyleSheet("QTextBrowser { background: transparent; }")
        self.document().setDefaultStyleSheet(
            "p, li { line-height: 125%; } h1 { font-size: x-large; } h2, h3 { font-size: large; }"
            "td, th { padding: 4px 12px; }"
        )
        self.setHtml(self._html)
        document = self.document()
        paragraph = document.blockCount() == 1 and not document.firstBlock().textList()
        self.is_brief = (
            paragraph and not self._images and document.characterCount() <= _MAX_BRIEF_LENGTH
        )
        if self.is_brief:
            self.setAlignment(Qt.AlignmentFlag.AlignHCenter)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Maximum)
        document.documentLayout().documentSizeChanged.connect(self.updateGeometry)

    def sizeHint(self) -> QSize:
        return QSize(10 * theme.get_em(self), math.ceil(self.document().size().height()))

    def minimumSizeHint(self) -> QSize:
        return QSize(theme.get_em(self), theme.get_em(self))

    def handle_key(self, key: int) -> bool:
        if key in _SCROLL_ACTIONS:
            self.verticalScrollBar().triggerAction(_SCROLL_ACTIONS[key])
        return key in _SCROLL_ACTIONS

    def loadResource(self, kind: int, name: QUrl | str) -> QImage:
        image = self._images.get(QUrl(name).toString(), QImage())
        max_width = min(self.width(), _MAX_LINE_EMS * theme.get_em(self)) - 2 * theme.get_em(self)
        if 0 < max_width < image.width():
            return image.scaledToWidth(max_width, Qt.TransformationMode.SmoothTransformation)
        return image

    def resizeEvent(self, event: QResizeEvent) -> None:
        margin = max(0, (self.width() - _MAX_LINE_EMS * theme.get_em(self)) // 2)
        if margin != self.viewportMargins().left():
            self.setViewportMargins(margin, 0, margin, 0)
        super().resizeEvent(event)
        if self._images and event.size().width() != event.oldSize().width():
            self.setHtml(self._html)  # the document caches images at their previous size
