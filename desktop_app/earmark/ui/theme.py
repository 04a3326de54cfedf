"""The light and dark themes.

Widgets select a style with their `role` property. Custom-painted widgets call `get_colours`,
`get_accent` and `get_em` on every paint, so they follow the system theme and the booth's size.
"""

from dataclasses import dataclass

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QFont, QPalette, QPen
from PySide6.QtWidgets import QApplication, QWidget

from earmark.storage.directories import get_resources_directory

DEFAULT_FONT_PX = 13  # the booth derives its own from its window size
SERIES_COUNT = 6


@dataclass(frozen=True, kw_only=True)
class Colours:
    window: str
    surface: str
    border: str
    text: str
    muted: str
    on_accent: str
    error: str
    # Okabe-Ito colour-blind-safe palette, darkened or lightened for contrast as text.
    series: tuple[str, ...]

    @property
    def accent(self) -> str:
        return self.series[0]

    @property
    def highlight(self) -> str:
        """The colour that marks the stimuli of the current trial."""
        return self.series[1]

    @property
    def success(self) -> str:
        return self.series[2]

    def get_series_colour(self, index: int) -> str:
        return self.series[index % len(self.series)]


LIGHT = Colours(
    window="#f3f4f6",
    surface="#ffffff",
    border="#d3d8df",
    text="#1a1f27",
    muted="#59636f",
    on_accent="#ffffff",
    error="#b3261e",
    series=("#0b66a8", "#b44d00", "#00755a", "#9e437b", "#75650a", "#4a5568"),
)
DARK = Colours(
    window="#14171c",
    surface="#1e232a",
    border="#39424e",
    text="#e9ecf0",
    muted="#9ba6b4",
    on_accent="#0d1117",
    error="#ff8f80",
    series=("#5cb6ea", "#eba53a", "#45c9a2", "#e29bc4", "#e3d95c", "#b6c0cf"),
)


def get_colours() -> Colours:
    return DARK if QApplication.palette().window().color().lightness() < 128 else LIGHT


def get_accent(widget: QWidget) -> QColor:
    """Return the colour of the nearest `series` around `widget`, or else its window's accent."""
    ancestor: QWidget | None = widget
    while ancestor:
        if (series_index := ancestor.property("series")) is not None:
            return QColor(get_colours().get_series_colour(series_index))
        ancestor = ancestor.parentWidget()
    return QColor(widget.window().property("accent") or get_colours().accent)


def get_em(widget: QWidget) -> int:
    """Return the layout unit: the pixel size of `widget`'s font."""
    return widget.fontInfo().pixelSize()


def make_font(widget: QWidget, scale: float = 1.0, *, bold: bool = False) -> QFont:
    scaled = QFont(widget.font())
    scaled.setPixelSize(max(1, round(get_em(widget) * scale)))
    scaled.setBold(bold)
    return scaled


def apply_alpha(colour: QColor | str, opacity: float) -> QColor:
    result = QColor(colour)
    result.setAlphaF(opacity)
    return result


def make_pen(colour: QColor | str, width: float = 1.0) -> QPen:
    solid, cap, join = Qt.PenStyle.SolidLine, Qt.PenCapStyle.RoundCap, Qt.PenJoinStyle.RoundJoin
    return QPen(QColor(colour), width, solid, cap, join)


def apply_system_theme(app: QApplication) -> None:
    app.setStyle("Fusion")
    hints = app.styleHints()

    def apply_colour_scheme() -> None:
        apply_theme(app, DARK if hints.colorScheme() == Qt.ColorScheme.Dark else LIGHT)

    hints.colorSchemeChanged.connect(apply_colour_scheme)
    apply_colour_scheme()


def apply_theme(app: QApplication, colours: Colours) -> None:
    role = QPalette.ColorRole
    palette = QPalette(QColor(colours.surface), QColor(colours.window))
    for colour, roles in (
        (colours.surface, (role.Base, role.Button, role.ToolTipBase)),
        (colours.window, (role.Window, role.AlternateBase)),
        (colours.text, (role.Text, role.WindowText, role.ButtonText, role.ToolTipText)),
        (colours.muted, (role.PlaceholderText,)),
        (colours.accent, (role.Highlight, role.Link, role.Accent)),
        (colours.on_accent, (role.HighlightedText,)),
    ):
        for colour_role in roles:
            palette.setColor(colour_role, QColor(colour))
    for colour_role in (role.Text, role.WindowText, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, colour_role, apply_alpha(colours.muted, 0.6))
    app.setPalette(palette)
    app.setStyleSheet(build_style_sheet(colours, DEFAULT_FONT_PX, colours.accent))


def build_style_sheet(colours: Colours, font_px: int, accent: str) -> str:
    """Return the Qt style sheet for a base font of `font_px` pixels and the colour `accent`."""

    def px(ems: float) -> str:
        return f"{max(1, round(font_px * ems))}px"

    def rgba(colour: str, opacity: float) -> str:
        return apply_alpha(colour, opacity).name(QColor.NameFormat.HexArgb)

    def icon(name: str, ems: float = 0.85) -> str:
        icon_path = (get_resources_directory() / "icons" / f"{name}.svg").as_posix()
        return f'image: url("{icon_path}"); width: {px(ems)}; height: {px(ems)};'

    border = f"{px(0.07)} solid"
    series_rules = "".join(
        f"""
    QFrame[series="{index}"] {{ border-left: {px(0.3)} solid {colour}; }}
    QFrame[series="{index}"][state=active] {{
        border-color: {colour}; background: {colours.surface}; }}
    QFrame[series="{index}"] QLabel[role=prompt], QPushButton[series="{index}"] {{
        color: {colour}; }}
    QFrame[series="{index}"] QPushButton:hover {{ border-color: {colour}; }}
    QFrame[series="{index}"] QPushButton:checked, QPushButton[series="{index}"]:checked {{
        background: {colour}; border-color: {colour}; color: {colours.on_accent}; }}"""
        for index, colour in enumerate(colours.series)
    )
    return f"""
    QWidget {{ font-size: {px(1)}; }}
    QLabel[role=display] {{ font-size: {px(2.1)}; font-weight: 600; }}
    QLabel[role=title] {{ font-size: {px(1.55)}; font-weight: 600; }}
    QLabel[role=heading] {{ font-weight: 600; }}
    QLabel[role=section] {{ font-size: {px(1.15)}; font-weight: 600; }}
    QLabel[role=question] {{ font-size: {px(1.55)}; font-weight: 600; color: {accent}; }}
    QLabel[role=prompt] {{ font-size: {px(1.2)}; font-weight: 600; color: {accent}; }}
    QLabel[role=muted] {{ color: {colours.muted}; }}
    QLabel[role=small] {{ color: {colours.muted}; font-size: {px(0.85)}; }}
    QLabel[role=good] {{ color: {colours.success}; font-weight: 600; }}
    QLabel[role=bad] {{ color: {colours.error}; font-weight: 600; }}
    QLabel[tone=good] {{ color: {colours.success}; }}
    QLabel[tone=bad] {{ color: {colours.error}; }}
    QLabel[tone=accent] {{
        background: {accent}; color: {colours.on_accent};
        padding: {px(2)} {px(1)}; border-radius: {px(0.7)}; }}
    QLabel[role=error], QLabel[role=note] {{
        padding: {px(0.6)} {px(0.9)}; border-radius: {px(0.4)}; }}
    QLabel[role=error] {{
        background: {rgba(colours.error, 0.12)}; border: {border} {colours.error}; }}
    QLabel[role=note] {{
        background: {rgba(accent, 0.12)}; border: {border} {rgba(accent, 0.5)}; }}
    QFrame[role=card] {{
        background: {colours.surface}; border: {border} {colours.border};
        border-radius: {px(0.6)}; }}
    QPushButton {{
        background: {colours.surface}; color: {colours.text}; border: {border} {colours.border};
        border-radius: {px(0.4)}; padding: {px(0.45)} {px(0.95)}; outline: 0; }}
    QPushButton:hover, QPushButton:focus {{ border-color: {accent}; }}
    QPushButton:focus, QPushButton:pressed {{ background: {rgba(accent, 0.12)}; }}
    QPushButton[role=primary], QPushButton:checked {{
        background: {accent}; border-color: {accent}; color: {colours.on_accent}; }}
    QPushButton[role=primary] {{ font-weight: 600; padding: {px(0.45)} {px(1.5)}; }}
    QPushButton[role=primary]:focus {{ border-color: {colours.text}; }}
    QPushButton[role=tile] {{ border-radius: {px(0.6)}; }}
    QPushButton[role=choice] {{ padding: {px(0.8)} {px(0.5)}; }}
    QPushButton[role=quiet] {{
        background: transparent; border-color: transparent; color: {accent};
        padding: {px(0.15)} {px(0.45)}; }}
    QPushButton[role=quiet]:hover, QPushButton[role=quiet]:focus,
    QPushButton[role=quiet]:checked {{ background: {rgba(accent, 0.14)}; }}
    QPushButton:disabled {{
        background: transparent; border-color: {colours.border};
        color: {rgba(colours.muted, 0.7)}; }}
    QPushButton[role=primary]:disabled {{
        background: {rgba(colours.border, 0.6)}; border-color: transparent;
        color: {colours.muted}; }}
    QPushButton[role=quiet]:disabled {{ border-color: transparent; }}
    QFrame[role=panel] {{
        border: {border} {colours.border}; padding: {px(0.6)};
        border-top-right-radius: {px(0.4)}; border-bottom-right-radius: {px(0.4)}; }}
    {series_rules}
    QPushButton::menu-indicator {{ width: 0; }}
    QLineEdit, QPlainTextEdit, QComboBox, QSpinBox {{
        background: {colours.surface}; border: {border} {colours.border}; border-radius: {px(0.4)};
        padding: {px(0.4)} {px(0.5)}; }}
    QLineEdit:focus, QPlainTextEdit:focus, QComboBox:focus, QSpinBox:focus {{
        border-color: {accent}; }}
    QComboBox {{ combobox-popup: 0; padding-left: {px(0.65)}; }}
    QComboBox::drop-down, QSpinBox::up-button, QSpinBox::down-button {{
        border: 0; width: {px(1.8)}; }}
    QComboBox::down-arrow, QSpinBox::down-arrow {{ {icon("down")} }}
    QSpinBox::up-arrow {{ {icon("up")} }}
    QCheckBox::indicator, QTableView::indicator, QRadioButton::indicator {{
        background: {colours.surface}; border: {border} {colours.muted}; border-radius: {px(0.15)};
        width: {px(0.92)}; height: {px(0.92)}; }}
    QRadioButton::indicator {{ border-radius: {px(0.5)}; }}
    QCheckBox::indicator:checked, QTableView::indicator:checked, QRadioButton::indicator:checked {{
        background: {LIGHT.accent}; border-color: {colours.accent}; {icon("check", 0.92)} }}
    QCheckBox::indicator:focus, QRadioButton::indicator:focus {{ border-color: {colours.text}; }}
    QCheckBox::indicator:unchecked:focus, QRadioButton::indicator:unchecked:focus {{
        background: {rgba(accent, 0.2)}; }}
    QProgressBar {{
        background: {colours.border}; border: 0; border-radius: {px(0.15)};
        min-height: {px(0.35)}; max-height: {px(0.35)}; }}
    QProgressBar::chunk {{ background: {accent}; border-radius: {px(0.15)}; }}
    QTableView, QTreeView, QListView {{ background: {colours.surface}; border: 0; }}
    QListView[role=contents] {{ outline: 0; }}
    QListView[role=contents]::item {{ padding: {px(0.5)}; border-radius: {px(0.45)}; }}
    QListView[role=contents]::item:selected {{
        background: {rgba(accent, 0.14)}; color: {colours.text}; }}
    QComboBox QListView {{ border: {border} {colours.border}; }}
    QComboBox QListView::item {{ padding: {px(0.3)} {px(0.5)}; }}
    QHeaderView::section {{
        background: {colours.surface}; color: {colours.muted}; border: 0;
        border-bottom: {border} {colours.border}; padding: {px(0.25)}; }}
    QScrollArea {{ border: 0; }}
    QScrollBar {{ background: transparent; }}
    QScrollBar:vertical {{ width: {px(0.7)}; }}
    QScrollBar:horizontal {{ height: {px(0.7)}; }}
    QScrollBar::handle {{
        background: {colours.border}; border-radius: {px(0.25)}; margin: {px(0.07)};
        min-height: {px(2)}; min-width: {px(0.5)}; }}
    QScrollBar::add-line, QScrollBar::sub-line {{ width: 0; height: 0; }}
    QScrollBar::add-page, QScrollBar::sub-page {{ background: transparent; }}
    QSplitter::handle {{ background: transparent; }}
    QTabWidget::pane {{ border: 0; }}
    QTabBar::tab {{
        color: {colours.muted}; padding: {px(0.4)} {px(0.9)};
        border-bottom: 2px solid transparent; }}
    QTabBar::tab:selected {{ color: {colours.text}; border-color: {accent}; }}
    QMenu {{
        background: {colours.surface}; border: {border} {colours.border}; padding: {px(0.3)}; }}
    QMenu::item {{ padding: {px(0.4)} {px(1)}; border-radius: {px(0.3)}; }}
    QMenu::item:selected {{ background: {rgba(accent, 0.14)}; color: {colours.text}; }}
    QMenu::item:disabled {{ color: {rgba(colours.muted, 0.6)}; }}
    QToolTip {{
        background: {colours.surface}; color: {colours.text}; border: {border} {colours.border}; }}
    """
