"""Rendering of a `Plot` to SVG, PDF or PNG in the common figure style."""

import io
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal

import matplotlib
from matplotlib import font_manager
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from earmark.analysis.report.document import Plot

type Format = Literal["svg", "pdf", "png"]

# Tried in turn for characters that matplotlib's own font lacks.
_FALLBACK_FONTS = ("Noto Sans CJK JP", "Noto Sans CJK SC", "Microsoft YaHei", "Arial Unicode MS")
_style_lock = threading.Lock()  # matplotlib's settings are global


@dataclass(frozen=True)
class FigureTheme:
    text: str = "#1a1f27"
    background: str = "#ffffff"
    grid: str = "#d3d8df"
    # Colour-blind-safe palette, after Okabe and Ito.
    series: Sequence[str] = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#b8860b", "#56b4e9")


def render_plot(
    plot: Plot, formats: Sequence[Format], theme: FigureTheme | None = None
) -> list[bytes]:
    with _apply_style(plot, theme or FigureTheme()):
        figure = Figure(layout="constrained")
        plot.draw(figure)
        # Compute the layout once; otherwise each format would be drawn an extra time for it.
        FigureCanvasAgg(figure)
        if engine := figure.get_layout_engine():
            engine.execute(figure)
        figure.set_layout_engine(None)
        files = []
        for file_format in formats:
            file = io.BytesIO()
            metadata = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}[
                file_format
            ]
            figure.savefig(file, format=file_format, dpi=220, metadata=metadata)
            files.append(file.getvalue())
        return files


@contextmanager
def _apply_style(plot: Plot, theme: FigureTheme) -> Iterator[None]:
    installed = set(font_manager.get_font_names())
    style: dict[Any, Any] = {
        "font.family": ["DejaVu Sans", *(name for name in _FALLBACK_FONTS if name in installed)],
        "figure.autolayout": False,
        "figure.constrained_layout.use": False,
        "font.size": 8,
        "axes.titlesize": 8.5,
        "text.parse_math": False,  # an item may be named "$1 to $2"
        "text.usetex": False,
        "svg.fonttype": "none",  # keeps text searchable and editable
        "svg.hashsalt": plot.name,
        "pdf.fonttype": 42,  # journals refuse Type 3
        "axes.prop_cycle": cycler(color=list(theme.series)),
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.axisbelow": True,
        "axes.linewidth": 0.6,
        "grid.color": theme.grid,
        "grid.linewidth": 0.5,
        "legend.frameon": False,
        "lines.linewidth": 1.3,
        "lines.markersize": 4.5,
        "xtick.major.width": 0.6,
        "ytick.major.width": 0.6,
        **dict.fromkeys(
            ("figure.facecolor", "axes.facecolor", "savefig.facecolor"), theme.background
        ),
        **dict.fromkeys(
            ("text.color", "axes.edgecolor", "axes.labelcolor", "xtick.color", "ytick.color"),
            theme.text,
        ),
    }
    with _style_lock, matplotlib.rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield
